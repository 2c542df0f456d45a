// The observer that all logs share. `control` guards changes to the list of logs, which the observer walks unlocked.
#include "profiling/event_log.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

#include "diag/fast_clock.hpp"
#include "diag/load.hpp"
#include "sched/group.hpp"

namespace weft::profiling {
namespace {

using sched::event_kind;
using sched::machine;

constinit std::mutex control;
constinit std::atomic<event_log*> first_log{nullptr};

phase phase_of(const machine& worker, bool has_processor) noexcept {
  return static_cast<phase>(std::to_underlying(diag::state_of(worker, has_processor)) + 1);
}

phase phase_after(event_kind kind, const machine& worker) noexcept {
  switch (kind) {
    case event_kind::thread_started: return phase::created;
    case event_kind::thread_ended: return phase::retired;
    case event_kind::attached: return phase_of(worker, true);
    case event_kind::detached: return phase_of(worker, false);
    default: return phase_of(worker, worker.p() != nullptr);
  }
}

std::uint16_t number_of(const sched::processor* p) noexcept {
  return p != nullptr ? static_cast<std::uint16_t>(p->number) : logged_event::no_processor;
}

logged_event event_on(const machine& thread, event_kind kind, os::nanos time) noexcept {
  // Relaxed: it was stored before the thread's first event.
  const bool works = thread.role.load(std::memory_order_relaxed) == sched::m_role::worker;
  logged_event entry{};
  entry.time = time;
  entry.thread_id = thread.thread_id;
  entry.worker = works && thread.number < event_ring::most_writers ? static_cast<std::uint16_t>(thread.number) : 0;
  entry.processor = number_of(thread.p());
  entry.kind = kind;
  return entry;
}

logged_event thread_event(const machine& thread, event_kind kind, os::nanos time) noexcept {
  logged_event entry = event_on(thread, kind, time);
  const sched::goroutine& current = thread.running();
  if (diag::status_of(current) == sched::g_status::running) entry.goroutine = diag::id_of(current);
  entry.after = phase_after(kind, thread);
  return entry;
}

logged_event describe(const machine& reporter, const sched::event& happened) noexcept {
  if (happened.g != nullptr) {
    logged_event entry = event_on(reporter, happened.kind, diag::fast_now());
    entry.goroutine = diag::id_of(*happened.g);
    entry.count = std::to_underlying(happened.g->reason.load(std::memory_order_relaxed));  // its events are ordered
    return entry;
  }
  logged_event entry = thread_event(*happened.m, happened.kind, diag::fast_now());
  if (happened.p != nullptr) entry.processor = number_of(happened.p);
  entry.victim = number_of(happened.victim);
  entry.count = static_cast<std::uint8_t>(happened.count);
  return entry;
}

// A goroutine that has been on its thread since before the recording began has no event that gives its name.
void add_names_of_those_running(recording& into) {
  diag::for_each_worker([&](const machine& each) {
    if (!each.runs_goroutine()) return;
    sched::goroutine& current = each.running();
    const std::uint64_t id = diag::id_of(current);
    std::string name = sched::name_of(current);
    if (!name.empty() && diag::id_of(current) == id) into.last_names.emplace_back(id, std::move(name));
  });
}

}  // namespace

event_log::event_log(std::size_t bytes, os::nanos keep) : keep_(keep), ring_(bytes, keep) {
  diag::calibrate_fast_clock();
  const std::lock_guard guard{control};
  const detail::race::hidden hidden;
  next_.store(first_log.load());
  first_log.store(this);
  if (next_.load() == nullptr) sched::subscribe(observe);
  diag::for_each_worker([&](const machine& each) {
    const logged_event now = thread_event(each, event_kind::thread_changed, 0);
    phase none = phase::unknown;
    phases_[now.worker].last.compare_exchange_strong(none, now.after);
  });
  began_ = diag::fast_now();
}

event_log::~event_log() {
  const std::lock_guard guard{control};
  const detail::race::hidden hidden;
  std::atomic<event_log*>* link = &first_log;
  while (link->load() != this) link = &link->load()->next_;
  link->store(next_.load());
  if (first_log.load() == nullptr) {
    sched::unsubscribe(observe);
  } else {
    sched::await_observers();
  }
}

void event_log::observe(machine& reporter, const sched::event& happened) noexcept {
  // One that waits for a descriptor before it first runs is parked by its creator.
  if (happened.kind == event_kind::parked && happened.g != &reporter.running()) return;
  const logged_event entry = describe(reporter, happened);
  for (event_log* log = first_log.load(); log != nullptr; log = log->next_.load()) log->add(reporter, happened, entry);
}

void event_log::add(const machine& reporter, const sched::event& happened, logged_event entry) noexcept {
  if (happened.g != nullptr) {
    if (happened.kind != event_kind::readied) entry.name = names_.intern(*happened.g);
    return ring_.append(reporter.number, entry);
  }
  if (entry.worker != 0) {
    std::atomic<phase>& last = phases_[entry.worker].last;
    entry.before = last.load(std::memory_order_relaxed);
    last.store(entry.after, std::memory_order_relaxed);
    if (happened.kind != event_kind::thread_changed || entry.before != entry.after) {
      ring_.append(reporter.number, entry);
    }
  }
  if (happened.kind == event_kind::thread_ended) ring_.retire(reporter.number);
}

recording event_log::read() {
  const detail::race::hidden hidden;
  recording made;
  std::vector<logged_event> last_states;
  diag::for_each_worker([&](const machine& each) {
    logged_event& last = last_states.emplace_back(thread_event(each, event_kind::thread_changed, 0));
    last.before = last.after;
  });
  made.end = diag::fast_now();
  add_names_of_those_running(made);
  const os::nanos wanted = made.end - std::min(keep_, made.end - began_);
  auto [events, lost_until] = ring_.read(wanted, made.end);
  made.begin = std::clamp(lost_until, wanted, made.end);
  made.cut_short = lost_until > wanted;
  made.events = std::move(events);
  made.last_states = std::move(last_states);

  for (diag::name_table::index name = 0; name != names_.size(); ++name) {
    made.names.emplace_back(name != diag::name_table::overflow ? names_[name] : "");
  }
  for (const sched::processor_group* const group : sched::groups()) {
    for (const sched::processor* const p : group->processors()) {
      if (p->index < group->procs()) made.processors.push_back(number_of(p));
      made.groups.emplace(number_of(p), group->name);
    }
  }
  return made;
}

}  // namespace weft::profiling
