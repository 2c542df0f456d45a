// The public face of the scheduler's groups.
#include <weft/proc_group.hpp>

#include <algorithm>

#include <weft/error.hpp>
#include <weft/goroutine.hpp>

#include "policy/group_turn.hpp"
#include "sched/group_life.hpp"
#include "sched/lifetime.hpp"

namespace weft {
namespace {

using detail::call;
using detail::scope;
using policy::group_at;
using sched::group_kind;
using sched::machine;
using sched::processor_group;

std::uint32_t checked_procs(int procs) {
  if (procs < 1 || procs > static_cast<int>(sched::most_procs)) {
    detail::throw_usage_error("weft: a group has from 1 to 1024 processors");
  }
  return static_cast<std::uint32_t>(procs);
}

std::uint32_t open(const proc_group_options& options) {
  policy::check_group_name(options.name);
  const std::uint32_t procs = checked_procs(options.procs);
  const std::unique_lock turn = policy::take_turn_with_groups();
  const group_kind ordinary = options.extra ? group_kind::extra : group_kind::dedicated;
  const processor_group& opened = sched::open_group(options.background ? group_kind::background : ordinary,
                                                    options.name, procs, policy::free_cpus_named(options.cpus));
  const detail::race::hidden hidden;
  return opened.index;
}

// Returns where it is now.
std::uint32_t check_caller_can_move() {
  if (const std::optional<std::uint32_t> here = policy::movable_callers_group()) return *here;
  detail::throw_usage_error("weft: a plain, locked or exclusive thread cannot enter a group; start a goroutine there");
}

}  // namespace

proc_group::proc_group(const proc_group_options& options) : number_(open(options)) {}

proc_group::~proc_group() {
  if (number_ == 0 || is_exiting()) return;
  const std::unique_lock turn = policy::take_turn_with_groups();
  sched::close_group(group_at(number_));
}

const proc_group& proc_group::main() noexcept {
  static const proc_group only;
  return only;
}

void proc_group::enter() const {
  check_caller_can_move();
  sched::move_caller_to(group_at(number_));
}

proc_group::visit::visit(const proc_group& group) : came_from_(check_caller_can_move()) {
  sched::move_caller_to(group_at(group.number_));
}

proc_group::visit::~visit() { sched::move_caller_to(group_at(came_from_)); }

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the group, and must not be had of main()
void proc_group::resize(int procs) {
  const std::unique_lock turn = policy::take_turn_with_groups();
  sched::change_group(group_at(number_), checked_procs(procs));
}

int proc_group::most_procs() const noexcept {
  const detail::race::hidden hidden;
  const processor_group& group = group_at(number_);
  if (sched::has_extra_procs(group.kind)) return sched::most_procs;
  return static_cast<int>(group.procs() + (number_ != 0 ? sched::main_group.procs() - 1 : 0));
}

std::string_view proc_group::name() const noexcept {
  const detail::race::hidden hidden;
  return group_at(number_).title();
}

proc_group_load proc_group::load() const noexcept {
  const scope entered{call::stays};
  sched::ensure_started();
  const processor_group& group = group_at(number_);
  proc_group_load seen{.procs = static_cast<int>(group.procs()),
                       .idle_procs = static_cast<int>(std::min(group.idle(), group.procs())),
                       .queued = group.global_size() + group.suspended.size()};
  for (const sched::processor* const p : group.processors()) {
    seen.queued += p->queued();
    seen.busy_time += std::chrono::nanoseconds{p->usage_so_far().busy_time};
  }
  return seen;
}

std::string_view goroutine_group() noexcept {
  const scope entered{call::stays};
  const processor_group& group = machine::of(entered.thread()).group();
  return (group.is_closed() ? sched::main_group : group).title();
}

}  // namespace weft
