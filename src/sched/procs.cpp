// The number of processors. It changes without stopping the world: a surplus P dies when its M next lets go of it.
//
// Invariant: `sizing` guards the variables below and every group's number of Ps. It is taken before a group's lock.
#include "sched/procs.hpp"

#include <algorithm>
#include <optional>
#include <string_view>

#include <weft/thread.hpp>
#include <weft/timer.hpp>

#include "os/cgroup.hpp"
#include "os/log.hpp"
#include "os/memory.hpp"
#include "os/settings.hpp"
#include "os/text.hpp"
#include "sched/lifetime.hpp"
#include "sched/placement.hpp"

namespace weft::sched {
namespace {

constinit os::lock sizing;
constinit std::atomic<bool> automatic{true};
constinit std::atomic<std::uint32_t> total_procs{0};
constinit std::uint32_t reserved_procs = 0;  // by dedicated and exclusive groups
constinit std::uint32_t procs_made = 0;
constinit std::atomic<os::nanos> refreshed_at{0};

std::uint32_t default_procs() {
  const os::errno_keeper keeper;
  refreshed_at.store(os::now());
  const int cpus = std::max(process_cpus().count(), 1);
  os::set_usable_cpus(static_cast<std::uint32_t>(cpus));
  return std::min(static_cast<std::uint32_t>(os::default_procs(cpus, os::cpu_quota())), most_procs);
}

std::optional<std::uint32_t> procs_from_environment(std::uint32_t fallback) noexcept {
  for (const char* const name : {"WEFT_MAXPROCS", "GOMAXPROCS"}) {
    const std::string_view value = os::trimmed_variable(name);
    if (value.empty()) continue;
    const std::string_view digits = value.substr(value.starts_with('+') ? 1 : 0);
    const std::uint32_t procs = os::whole_number<std::uint32_t>(digits).value_or(0);
    if (procs != 0 && procs <= most_procs) return procs;
    (os::message{} << name << "=\"" << os::untrusted{value} << "\" is not a whole number from 1 to " << most_procs
                   << "; using the default, " << fallback)
        .print();
    break;
  }
  return std::nullopt;
}

// Until a second P is first made, the first has no thieves (yield). This returns when its owner has seen that end.
void expect_thieves(const machine& caller, processor& first) noexcept {
  first.ring.set_alone(false);
  detail::real_atomics::heavy_fence();
  const machine* const owner = first.owner.load();
  if (owner == nullptr || owner == &caller) return;
  const std::uint64_t switches = owner->switches.read();
  for (unsigned round = 0;
       first.owner.load() == owner && owner->in_runtime.load() && owner->switches.read() == switches; ++round) {
    detail::real_atomics::back_off(round);
  }
}

// Under `sizing`, inside a scope.
void make_processors(processor_group& group, std::uint32_t procs) noexcept {
  for (auto index = static_cast<std::uint32_t>(group.processors().size()); index < procs; ++index) {
    auto& made = os::make_immortal<processor>("a processor");
    made.home = &group;
    made.own_lane = group.is_simulated() ? empty_lane : make_lane(group.index, priority::normal);
    made.index = index;
    made.number = procs_made++;
    made.ring.set_alone(procs == 1 && detail::real_atomics::has_heavy_fence());
    group.all[index] = &made;
    group.made.store(index + 1, std::memory_order_release);  // pairs with processors()
    // Urgent and batch goroutines have no other queue to order them, so theirs stay whole.
    group.queue().divide_among(index + 1);
    group.prompt.divide_among(index + 1);
  }
}

// Under `sizing`, inside a scope.
void set_procs(processor_group& group, std::uint32_t procs) noexcept {
  if (procs == group.procs()) return;
  if (procs > 1 && group.processors().size() == 1) expect_thieves(machine::of(*detail::this_thread()), *group.all[0]);
  make_processors(group, procs);
  reassignment{group}.resize(procs);
}

// The main group keeps one P even if the quota has dropped below what is reserved.
void fit_main_group() noexcept {
  set_procs(main_group, std::max(total_procs.load(), reserved_procs + 1) - reserved_procs);
}

enum class setting : std::uint8_t { fixed, follow, refresh };

// Returns the old number, or nothing if a fixed one would leave the main group no P.
std::optional<std::uint32_t> resize(std::uint32_t procs, setting kind) noexcept {
  const detail::scope entered{detail::call::stays};
  const os::locked guard{sizing};
  const std::uint32_t before = total_procs.load();
  if (kind == setting::refresh && !automatic.load()) return before;
  if (kind == setting::fixed && procs <= reserved_procs) return std::nullopt;
  automatic.store(kind != setting::fixed);
  total_procs.store(procs);
  fit_main_group();
  return before;
}

void start_runtime() noexcept {
  const detail::scope entered{detail::call::stays};
  ensure_started();
}

bool surplus_runs(const processor_group& group) noexcept {
  const detail::race::hidden hidden;
  return std::ranges::any_of(group.processors(), [&](const processor* p) {
    return p->index >= group.procs() && p->status.load(std::memory_order_relaxed) == p_status::running;
  });
}

int change_procs(std::uint32_t procs, setting kind) {
  start_runtime();
  const std::optional<std::uint32_t> before = resize(procs, kind);
  if (!before) {
    detail::throw_usage_error("weft: max_procs must exceed the processors that groups and exclusive threads reserve");
  }
  await_surplus(main_group);
  return static_cast<int>(*before);
}

}  // namespace

void start_processors() {
  const std::uint32_t fallback = default_procs();
  const std::optional<std::uint32_t> asked = procs_from_environment(fallback);
  resize(asked.value_or(fallback), asked ? setting::fixed : setting::follow);
}

void refresh_procs() { resize(default_procs(), setting::refresh); }

bool follows_machine() noexcept { return automatic.load(); }

bool resize_group(processor_group& group, std::uint32_t procs) noexcept {
  const detail::scope entered{detail::call::stays};
  const os::locked guard{sizing};
  if (!has_extra_procs(group.kind)) {
    const std::uint32_t reserved = reserved_procs - group.procs() + procs;
    if (procs > group.procs() && reserved >= total_procs.load()) return false;
    reserved_procs = reserved;
  }
  set_procs(group, procs);
  fit_main_group();
  return true;
}

void add_uncounted_processor(processor_group& group) noexcept {
  const detail::scope entered{detail::call::stays};
  const os::locked guard{sizing};
  make_processors(group, 1);
}

void await_surplus(const processor_group& group) noexcept {
  while ((surplus_runs(group) || surplus_runs(main_group)) && !exiting.load()) {
    constexpr os::nanos pause = 50 * os::microsecond;
    if (os::is_time_virtual()) {
      os::sleep(pause);
    } else {
      weft::sleep_for(std::chrono::nanoseconds{pause});
    }
  }
}

}  // namespace weft::sched

namespace weft {

int max_procs() {
  sched::start_runtime();
  // An idle runtime does not look for changes, so that it can sleep. Nor does a test, whose steps must repeat.
  if (sched::follows_machine() && !os::is_time_virtual() && os::now() - sched::refreshed_at.load() > os::second) {
    sched::refresh_procs();
  }
  return static_cast<int>(sched::total_procs.load());
}

int set_max_procs(int count) {
  if (count <= 0) return max_procs();
  if (count > static_cast<int>(sched::most_procs)) detail::throw_usage_error("weft: max_procs cannot exceed 1024");
  return sched::change_procs(static_cast<std::uint32_t>(count), sched::setting::fixed);
}

void reset_max_procs() { sched::change_procs(sched::default_procs(), sched::setting::follow); }

}  // namespace weft
