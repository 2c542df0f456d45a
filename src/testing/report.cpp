// The text of failures, crashes and stalls.
#include "testing/report.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <csignal>
#include <cstdlib>
#include <memory>
#include <unordered_set>

#include <weft/debug/stacks.hpp>

#include "os/signal.hpp"

namespace weft::testing {
namespace {

constexpr std::array crash_signals{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP};
std::array<os::shared_signal, crash_signals.size()> crash_handlers;

void on_crash(int number, siginfo_t* info, void* context) noexcept {
  if (const simulator* const running = simulator::current()) seed_line(running->seed()).print();
  const auto position = std::ranges::find(crash_signals, number) - crash_signals.begin();
  crash_handlers[static_cast<std::size_t>(position)].pass_on(info, context);
}

// In the largest unit that is exact.
std::string duration_text(os::nanos length) {
  if (length % os::second == 0) return std::to_string(length / os::second) + " s";
  if (length % os::millisecond == 0) return std::to_string(length / os::millisecond) + " ms";
  return std::to_string(length) + " ns";
}

std::string cause_of(const verdict& found) {
  const std::string outside_hint =
      " The test does not wait for plain threads or real sockets, unless options::outside_wait is set.";
  switch (found.kind) {
    case failure_kind::exception: return found.exception;
    case failure_kind::failed_check: return "a check of the test framework failed";
    case failure_kind::deadlock: return "deadlock: all of the test's goroutines are parked for good." + outside_hint;
    case failure_kind::leak:
      return "leak: the body has returned, which stops the clock, and left " + std::to_string(found.leftovers.size()) +
             " goroutine(s) parked: they wait for what will not come, or are in a deadlock";
    case failure_kind::step_limit: break;
  }
  return "the test has not ended within options::step_limit: some goroutines are in a deadlock while others go on, "
         "or one polls without parking, which keeps the clock still";
}

// Without the frames that lead up to the body.
std::string text_of(debug::goroutine_info shown) {
  debug::stack_trace stack = *shown.stack;
  const auto is_own = [](const debug::frame& each) { return each.function.contains("weft::testing::test_body::"); };
  auto first = std::ranges::find_if(stack.frames, is_own);
  // With no debugging information, that frame may stand for a body that was inlined.
  if (first != stack.frames.end() && first->file.empty()) ++first;
  stack.frames.erase(first, stack.frames.end());
  shown.stack = std::make_shared<const debug::stack_trace>(std::move(stack));
  return debug::to_string(shown);
}

// Goroutines with the same stack are shown once.
std::string stacks_of(std::span<const debug::goroutine_info> chosen) {
  constexpr std::size_t most_shown = 50;
  std::vector<debug::stack_group> groups = debug::group_by_stack(chosen);
  std::ranges::sort(groups, {}, [](const debug::stack_group& each) { return each.first.id; });
  std::string text;
  for (const debug::stack_group& each : std::span{groups}.first(std::min(groups.size(), most_shown))) {
    text += '\n' + text_of(each.first);
    if (each.ids.size() > 1) text += "... and " + std::to_string(each.ids.size() - 1) + " more with this stack\n";
  }
  if (groups.size() > most_shown) text += "\n... and " + std::to_string(groups.size() - most_shown) + " more stacks\n";
  return text;
}

// Empty if `picks` takes none of the leftovers.
std::string section(std::string_view title, const verdict& found, std::vector<debug::goroutine_info> all,
                    std::predicate<verdict::leftover> auto picks) {
  std::unordered_set<std::uint64_t> ids;
  for (const verdict::leftover& each : found.leftovers) {
    if (picks(each)) ids.insert(each.record->id.load());
  }
  std::erase_if(all, [&](const debug::goroutine_info& each) { return !ids.contains(each.id); });
  return all.empty() ? std::string{} : std::string{title} + stacks_of(all);
}

std::string leftovers_of(const verdict& found) {
  // After these two the cause is known, and the goroutines were only cut short.
  if (found.kind == failure_kind::exception || found.kind == failure_kind::failed_check) return {};
  const std::vector<debug::goroutine_info> all = debug::goroutines();
  if (found.kind != failure_kind::step_limit) return section("", found, all, [](auto /*any*/) { return true; });
  return section("\nThese have not run in the second half of the test:\n", found, all,
                 [](verdict::leftover each) { return each.is_stuck; }) +
         section("\nThese go on:\n", found, all, [](verdict::leftover each) { return !each.is_stuck; });
}

}  // namespace

os::message seed_line(std::uint64_t seed) noexcept {
  std::array<char, 20> space{};  // a message takes numbers as signed
  const std::string_view digits{space.data(), std::to_chars(space.begin(), space.end(), seed).ptr};
  os::message text;
  text << "the test failed with seed " << digits << "; replay it with " << seed_variable << "=" << digits;
  return text;
}

failure describe(const verdict& found) {
  std::string text{seed_line(found.seed).text()};
  text += "\nAfter " + duration_text(found.elapsed) + " of virtual time and " + std::to_string(found.steps) +
          " steps: " + cause_of(found) + '\n';
  if (found.was_woken_from_outside) text += "A goroutine was woken from outside the test, so a replay may differ.\n";
  return {found.kind, found.seed, text + leftovers_of(found)};
}

void name_seed_in_crashes() noexcept {
  const detail::race::hidden hidden;
  for (std::size_t index = 0; index != crash_signals.size(); ++index) {
    crash_handlers[index].install(crash_signals[index], on_crash);
  }
}

// The thread cannot be stopped, and may yet go on and use what the body refers to. So the test cannot just fail.
void die_of_stall(std::uint64_t seed, os::nanos limit) {
  seed_line(seed).print();
  (os::message{} << "a goroutine has kept the test's one thread for " << duration_text(limit)
                 << " (options::stall_limit) without a weft call. It may spin, or block on a std::mutex or a static's "
                    "initialiser that a parked goroutine holds: use weft::mutex or weft::once there, or turn "
                    "options::switch_in_calls off")
      .print();
  os::write_error(stacks_of(debug::goroutines()));
  std::abort();
}

}  // namespace weft::testing
