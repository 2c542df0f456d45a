// The number of processors. It changes without stopping the world: a surplus P dies when its M next lets go of it.
#include "sched/procs.hpp"

#include <unistd.h>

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
#include "sched/group.hpp"
#include "sched/lifetime.hpp"

namespace weft::sched {
namespace {

constinit std::atomic<bool> automatic{true};  // changes under the group's lock
constinit std::atomic<os::nanos> refreshed_at{0};

std::uint32_t default_procs() {
  const os::errno_keeper keeper;
  refreshed_at.store(detail::clock_now());
  const int cpus = std::max(process_cpus().count(), 1);
  os::set_spinning_pays(cpus > 1);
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
void expect_thieves(const machine& caller) noexcept {
  processor& first = *group.processors().front();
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

enum class setting : std::uint8_t { fixed, follow, refresh };

// Returns the old number.
std::uint32_t resize(std::uint32_t procs, setting kind) noexcept {
  const detail::scope entered{detail::call::stays};
  if (procs > 1 && group.processors().size() == 1) expect_thieves(machine::of(entered.thread()));
  reassignment moves;
  const std::uint32_t before = group.procs();
  if (kind == setting::refresh && (!automatic.load() || procs == before)) return before;
  automatic.store(kind != setting::fixed);
  for (auto index = static_cast<std::uint32_t>(group.processors().size()); index < procs; ++index) {
    group.all[index] = &os::make_immortal<processor>("a processor");
    group.all[index]->index = index;
    group.all[index]->ring.set_alone(procs == 1 && detail::real_atomics::has_heavy_fence());
    group.made.store(index + 1, std::memory_order_release);  // pairs with processors()
  }
  moves.resize(procs);
  return before;
}

void start_runtime() noexcept {
  const detail::scope entered{detail::call::stays};
  ensure_started();
}

bool surplus_runs() noexcept {
  const detail::race::hidden hidden;
  return std::ranges::any_of(group.processors(), [](const processor* p) {
    return p->index >= group.procs() && p->status.load(std::memory_order_relaxed) == p_status::running;
  });
}

int change_procs(std::uint32_t procs, setting kind) noexcept {
  start_runtime();
  const std::uint32_t before = resize(procs, kind);
  while (surplus_runs() && !group.exiting.load()) weft::sleep_for(std::chrono::microseconds{50});
  return static_cast<int>(before);
}

}  // namespace

void start_processors() {
  const std::uint32_t fallback = default_procs();
  const std::optional<std::uint32_t> asked = procs_from_environment(fallback);
  resize(asked.value_or(fallback), asked ? setting::fixed : setting::follow);
}

void refresh_procs() { resize(default_procs(), setting::refresh); }

bool follows_machine() noexcept { return automatic.load(); }

os::cpu_mask process_cpus() noexcept {
  const detail::race::hidden hidden;
  const pid_t main_thread = getpid();
  const os::cpu_mask now = os::cpu_mask::of(main_thread);
  for (const machine* m = newest_machine(); m != nullptr; m = m->older_record) {
    if (m->pinned.load() && m->thread_id == main_thread) return m->mask_before_pin;
  }
  return now;
}

}  // namespace weft::sched

namespace weft {

int max_procs() {
  sched::start_runtime();
  // An idle runtime does not look for changes, so that it can sleep.
  if (sched::follows_machine() && detail::clock_now() - sched::refreshed_at.load() > os::second) sched::refresh_procs();
  return static_cast<int>(sched::group.procs());
}

int set_max_procs(int count) {
  if (count <= 0) return max_procs();
  if (count > static_cast<int>(sched::most_procs)) detail::throw_usage_error("weft: max_procs cannot exceed 1024");
  return sched::change_procs(static_cast<std::uint32_t>(count), sched::setting::fixed);
}

void reset_max_procs() { sched::change_procs(sched::default_procs(), sched::setting::follow); }

}  // namespace weft
