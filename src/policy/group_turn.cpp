// The lock over changes to groups, and the check of CPUs.
#include "policy/group_turn.hpp"

#include <string>

#include "os/immortal.hpp"
#include "sched/placement.hpp"

namespace weft::policy {

std::unique_lock<mutex> take_turn_with_groups() noexcept {
  static os::immortal<mutex> turns;
  return std::unique_lock{turns.instance};
}

sched::processor_group& group_at(std::uint32_t number) noexcept {
  const detail::race::hidden hidden;
  return *sched::groups()[number];
}

std::optional<std::uint32_t> movable_callers_group() noexcept {
  const detail::scope entered{detail::call::stays};
  const sched::machine& m = sched::machine::of(entered.thread());
  if (!m.runs_goroutine() || m.running().kind == sched::g_kind::locked) return std::nullopt;
  if (m.group().kind == sched::group_kind::exclusive) return std::nullopt;
  return m.group().index;
}

void check_group_name(std::string_view name) {
  if (name.empty() || name == "main") {
    detail::throw_usage_error("weft: a group or an exclusive thread needs a name, and it cannot be \"main\"");
  }
}

os::cpu_mask free_cpus_named(std::span<const int> cpus) {
  const os::cpu_mask allowed = sched::process_cpus();
  const os::cpu_mask claimed = sched::claimed_cpus();
  os::cpu_mask named;
  for (const int cpu : cpus) {
    if (!allowed.has(cpu)) {
      throw usage_error{"weft: CPU " + std::to_string(cpu) + " is not in the process's affinity mask"};
    }
    if (claimed.has(cpu)) {
      throw usage_error{"weft: CPU " + std::to_string(cpu) + " belongs to another group or exclusive thread"};
    }
    named = named.with(os::cpu_mask::only(cpu));
  }
  return named;
}

}  // namespace weft::policy
