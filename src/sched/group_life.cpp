// The life of a group.
#include "sched/group_life.hpp"

#include <algorithm>
#include <string>
#include <system_error>

#include <weft/error.hpp>
#include <weft/goroutine.hpp>
#include <weft/thread.hpp>

#include "os/log.hpp"
#include "os/memory.hpp"
#include "poll/registry.hpp"
#include "sched/lifetime.hpp"
#include "sched/placement.hpp"
#include "sched/procs.hpp"
#include "sched/services.hpp"

namespace weft::sched {
namespace {

[[noreturn]] void refuse_procs(std::uint32_t procs) {
  const detail::race::hidden hidden;
  throw usage_error{"weft: cannot reserve " + std::to_string(procs) + " of the " + std::to_string(max_procs()) +
                    " processors: the main group has " + std::to_string(main_group.procs()) +
                    " left, and must keep one; see weft::set_max_procs"};
}

processor_group& make_record(group_kind kind, std::string_view name, std::uint32_t procs) {
  if (groups().size() == most_groups) {
    detail::throw_usage_error(
        "weft: a process can use 63 names for groups and exclusive threads in its life; use one again");
  }
  poll::poller opened;
  if (const int error = opened.open(procs)) {
    throw std::system_error{error, std::generic_category(), "weft: cannot open a group's descriptors"};
  }
  auto& made = os::make_immortal<processor_group>("a group");
  made.poller.take_over(opened);
  made.kind = kind;
  auto* const text = reinterpret_cast<char*>(os::map(name.size() + 1, "a group's name"));
  made.name = {text, name.copy(text, name.size())};
  made.monitor_asleep = true;  // it may be
  list_group(made);
  return made;
}

processor_group& record_for(group_kind kind, std::string_view name, std::uint32_t procs) {
  const detail::race::hidden hidden;
  processor_group* unused = nullptr;
  for (processor_group* const each : groups().subspan(1)) {
    if (each->name != name) continue;
    if (each->is_closed() && each->kind == kind) unused = each;
    if (!each->is_closed() && kind != group_kind::exclusive) {
      os::message text;
      throw usage_error{
          std::string{(text << "there is a group named \"" << os::untrusted{name} << "\" already").text()}};
    }
  }
  return unused != nullptr ? *unused : make_record(kind, name, procs);
}

}  // namespace

processor_group& open_group(group_kind kind, std::string_view name, std::uint32_t procs, const os::cpu_mask& cpus) {
  static_cast<void>(max_procs());  // starts the runtime
  // Before a record is used up.
  if (const detail::race::hidden hidden; !has_extra_procs(kind) && procs >= main_group.procs()) refuse_procs(procs);
  processor_group& group = record_for(kind, name, procs);
  change_group(group, procs);
  claim_cpus(group, cpus);
  const detail::scope entered{detail::call::stays};
  services::request_workers(group, 1);
  return group;
}

processor_group& open_simulated_group() {
  static_cast<void>(max_procs());  // starts the runtime
  processor_group& group = record_for(group_kind::simulated, "weft::testing", 1);
  add_uncounted_processor(group);
  return group;
}

void change_group(processor_group& group, std::uint32_t procs) {
  if (!resize_group(group, procs)) refuse_procs(procs);
  await_surplus(group);
}

void close_group(processor_group& group) noexcept {
  if (exiting.load()) return;
  static_cast<void>(resize_group(group, 0));
  await_surplus(group);
  claim_cpus(group, {});
  const detail::scope entered{detail::call::stays};
  {
    reassignment moves{group};
    moves.release_suspended();
    moves.recheck_afterwards();
  }
  bequeath_timers(machine::of(entered.thread()), group);
  poll::descriptors.move_all(entered.thread(), group.poller, main_group.poller);
  recheck(main_group);
  group.poller.interrupt();  // its watcher becomes a spare thread, and so retires
}

void move_caller_to(const processor_group& group) noexcept {
  detail::scope entered{detail::call::may_wait};
  machine& m = machine::of(entered.thread());
  if (&m.group() == &group || m.group().is_simulated() || (group.is_closed() && &m.group() == &main_group)) return;
  m.running().set_lane(make_lane(group.index, m.running().level()));
  entered.switch_away(detail::plan_yield(m));
}

}  // namespace weft::sched
