// The rules, and their words. Each asks for several signs together, since any one of them is also seen in health.
#include "diag/diagnosis_rules.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <concepts>

namespace weft::diag {
namespace {

using debug::finding;
using debug::problem;
using std::string;
using verdict = std::optional<finding>;

constexpr std::size_t most_leaks = 5;

string whole(double value) { return std::to_string(std::llround(value)); }
string whole(std::integral auto value) { return std::to_string(value); }
string percent(double share) { return whole(100 * share) + "%"; }

string decimal(double value) {
  const long long tenths = std::llround(10 * value);
  return whole(tenths / 10) + (tenths % 10 != 0 ? "." + whole(tenths % 10) : "");
}

string processors_of(const group_activity& group) {
  return whole(group.procs) + (group.procs == 1 ? " processor" : " processors") +
         (group.name == "main" ? "" : " of the group \"" + group.name + "\"");
}

string example_of(const crowd& place) {
  const debug::goroutine_info& first = place.first;
  string text = "One is goroutine " + whole(first.id) + (first.name.empty() ? "" : " \"" + first.name + "\"");
  if (!first.creator) return text + ".";
  text += ", started by " + first.creator->function;
  return text +
         (first.creator->file.empty() ? "." : " at " + first.creator->file + ":" + whole(first.creator->line) + ".");
}

// Goroutines have come all through the time since `then` and stayed, and others have not left to make up for them.
// A pool of workers has no newcomers, a burst is not spread out, and slow requests at a steady rate do not add up.
bool has_leaked_since(const past_count& then, const crowd& place, double between_censuses) {
  constexpr std::size_t fewest = 20;
  const double span = then.ago - between_censuses;
  std::array<std::size_t, 3> by_third{};
  std::size_t newcomers = 0;
  for (const double age : place.settled_ages) {
    if (age < between_censuses || age >= then.ago) continue;
    ++by_third[std::min<std::size_t>(static_cast<std::size_t>(3 * (age - between_censuses) / span), 2)];
    ++newcomers;
  }
  return newcomers >= fewest && 10 * std::ranges::min(by_third) >= newcomers &&
         4 * place.count >= 4 * then.count + 3 * newcomers;
}

verdict leak_at(const crowd& place, double between_censuses) {
  if (!place.first.waiting) return {};
  const auto then = std::ranges::find_if(
      place.earlier, [&](const past_count& each) { return has_leaked_since(each, place, between_censuses); });
  if (then == place.earlier.end()) return {};
  return finding{
      .kind = problem::goroutine_leak,
      .summary = "Goroutine leak: ever more goroutines are parked at one place, in " + string{place.first.state} + ".",
      .evidence = {"Their number grew from " + whole(then->count) + " to " + whole(place.count) + " in " +
                       decimal(then->ago) + " s, and those that came have stayed.",
                   example_of(place)},
      .remedy =
          "Make sure that this wait ends when nobody needs its outcome any more: give it a context that is cancelled "
          "or has a deadline, close the channel, or give the channel room for the value. If the program is only "
          "taking on more clients, the growth will stop by itself.",
      .stack = place.first.stack};
}

verdict exhaustion_in(const group_activity& group, const observation& seen) {
  const bool is_at_limit = seen.threads >= seen.max_threads && group.queued >= 1;
  const bool are_many = group.blocked >= std::max(32.0, 4 * group.procs) && group.busy < group.procs / 2;
  const auto is_blocked = [&](const crowd& each) {
    return each.first.state == "syscall" && each.first.group == group.name;
  };
  const auto place = std::ranges::find_if(seen.crowds, is_blocked);
  // At the limit, a blocked thread may have nobody to pass its processor to.
  if (!are_many && !(is_at_limit && place != seen.crowds.end() && group.cpu < group.busy / 2 + 0.1)) return {};
  finding found{
      .kind = problem::thread_exhaustion,
      .summary = "Thread exhaustion: goroutines block their threads in the kernel, and processors stand idle.",
      .evidence = {whole(group.blocked) + " of " + whole(seen.threads) + " threads were blocked, while " +
                   processors_of(group) + " used " + decimal(group.cpu) + " CPUs."},
      .remedy =
          "Each such call holds a thread. Use weft's sockets, locks and timers, which park only the "
          "goroutine, or wait with weft::wait_readable. For a library that must block, bound the calls with "
          "a weft::blocking_pool or a semaphore."};
  if (is_at_limit) {
    found.evidence.push_back("That is the limit of weft::set_max_threads, and " + whole(group.queued) +
                             " goroutines were waiting for a thread.");
  }
  if (place != seen.crowds.end()) {
    found.evidence.push_back(whole(place->count) + " block at the place below. " + example_of(*place));
    found.stack = place->first.stack;
  }
  return found;
}

bool waits_for_lock(const debug::goroutine_info& one) {
  return one.state.starts_with("sync.Mutex") || one.state.starts_with("sync.RWMutex");
}

// A lock that is held over a wait, or for good, has a queue too; but then no processor is kept busy by it.
verdict hot_lock_in(const group_activity& group, const observation& seen) {
  const bool is_narrowed = group.narrowed >= 0.5;
  if (group.procs < 2 || group.busy < 0.5 || (group.queued >= group.procs && !is_narrowed)) return {};
  const auto place = std::ranges::find_if(seen.crowds, [&](const crowd& each) {
    return waits_for_lock(each.first) && each.first.group == group.name && each.first.waited.count() == 0 &&
           static_cast<double>(std::min(each.count, each.count_before)) >= (is_narrowed ? 1 : 2) * group.procs;
  });
  if (place == seen.crowds.end()) return {};
  return finding{
      .kind = problem::hot_lock,
      .summary = "Too many processors for one hot lock: the work goes through it one goroutine at a time.",
      .evidence = {whole(place->count) + " goroutines queue for the lock at the place below. " + example_of(*place),
                   is_narrowed ? "For " + percent(group.narrowed) + " of the time the scheduler rested some of the " +
                                     processors_of(group) + ", because fewer got more done."
                               : "The " + processors_of(group) + " had little else to run: " + decimal(group.queued) +
                                     " goroutines were runnable."},
      .remedy =
          "More processors cannot help. Do less under the lock, split it by key, or give each goroutine its own state "
          "and merge at the end. The mutex profile shows who holds it. Until then, a lower WEFT_MAXPROCS saves CPU.",
      .stack = place->first.stack};
}

// Stealing alone is how a healthy program spreads its work. It is a fault when it leaves the load as uneven as it was.
verdict skew_in(const group_activity& group) {
  constexpr double heavy_rate = 2000;  // for each CPU second of the busiest thread
  if (group.procs < 2 || group.busiest < 0.8 || group.busiest_cpu <= 0) return {};
  const double others = std::max(group.cpu - group.busiest_cpu - group.spinning, 0.0);
  const bool is_heavy = group.stolen >= heavy_rate * group.busiest_cpu && 3 * group.stolen >= group.switches;
  if (!is_heavy || group.busiest_cpu < 4 * others) return {};
  return finding{
      .kind = problem::skewed_load,
      .summary = "Skewed load and heavy stealing: one processor makes the work, and the others steal crumbs from it.",
      .evidence = {"Of " + processors_of(group) + ", one was busy for " + percent(group.busiest) +
                       " of the time. All the others did " + percent(others / group.busiest_cpu) + " as much work.",
                   whole(group.stolen) + " goroutines a second were stolen, and " + whole(group.switches) + " ran."},
      .remedy =
          "The goroutine that hands out the work is the bottleneck; the CPU profile shows it. Move its work into the "
          "goroutines that it starts, hand out larger pieces, or run several producers."};
}

verdict spinning_in(const group_activity& group) {
  if (group.spinning < 0.4 || group.spinning < 0.6 * group.busy) return {};
  return finding{
      .kind = problem::spinning,
      .summary = "All threads are spinning: they spend their time looking for work, not doing it.",
      .evidence = {percent(std::min(group.spinning / group.busy, 1.0)) + " of the busy time of " +
                       processors_of(group) + " went on looking for work: " + decimal(group.spinning) +
                       " s in each second.",
                   whole(group.switches) + " goroutines ran each second, each so briefly that the next had not come."},
      .remedy =
          "Work comes in tiny pieces, too often for a thread to go to sleep. Look for a loop that polls with a very "
          "short sleep, and wait on a channel or a condition instead; or pass work on in batches."};
}

// The default is never below 2, so that one goroutine cannot hold up all others.
verdict quota_of(const observation& seen) {
  if (!seen.cpu_quota || seen.throttled < 0.2) return {};
  const double enough = std::max(2.0, std::ceil(*seen.cpu_quota));
  if (seen.max_procs <= enough) return {};
  return finding{
      .kind = problem::over_quota,
      .summary = "Too many processors for the CPU quota: they use it up early, and the kernel stops the whole process.",
      .evidence = {whole(seen.max_procs) + " processors share a quota of " + decimal(*seen.cpu_quota) + " CPUs.",
                   "The process was throttled in " + percent(seen.throttled) + " of the quota's periods."},
      .remedy = "Unset WEFT_MAXPROCS and GOMAXPROCS, or call weft::reset_max_procs(), and weft will use " +
                whole(enough) + ". Or raise the quota."};
}

}  // namespace

std::vector<finding> judge(const observation& seen) {
  std::vector<finding> all;
  const auto note = [&all](verdict found) {
    if (found) all.push_back(std::move(*found));
    return found.has_value();
  };
  for (const crowd& place : seen.crowds) {
    if (all.size() < most_leaks) note(leak_at(place, seen.between_censuses));
  }
  note(quota_of(seen));
  for (const group_activity& group : seen.groups) {
    if (note(exhaustion_in(group, seen)) || note(hot_lock_in(group, seen)) || note(skew_in(group))) continue;
    note(spinning_in(group));
  }
  return all;
}

}  // namespace weft::diag
