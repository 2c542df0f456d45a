// The records of threads.
#include "sched/machine.hpp"

#include <pthread.h>
#include <unistd.h>

#include "os/log.hpp"
#include "os/memory.hpp"
#include "sched/group.hpp"
#include "sched/lifetime.hpp"

extern "C" {
[[gnu::tls_model("initial-exec"), gnu::used]] __thread weft::detail::thread_state* weft_this_thread = nullptr;
}

namespace weft::sched {
namespace {

constinit os::lock records_lock;  // guards unused_records and growth of the list of all
constinit machine_list unused_records;
constinit std::atomic<machine*> newest_record{nullptr};

machine& take_record() noexcept {
  const os::locked guard{records_lock};
  if (machine* const unused = unused_records.back()) {
    unused_records.remove(*unused);
    return *unused;
  }
  auto& made = os::make_immortal<machine>("a thread's record");
  fiber::add_leak_root(&made, sizeof made);
  made.older_record = newest_machine();
  made.number = made.older_record != nullptr ? made.older_record->number + 1 : 1;
  made.own.kind = g_kind::plain_thread;
  machine::of_stand_in(made.own) = &made;
  made.random.seed(static_cast<std::uint64_t>(os::now()) * made.number);
  newest_record.store(&made);  // sequentially consistent, against the start of exit
  return made;
}

// A key's destructor runs after those of the thread's thread_locals, which may call weft.
void detach_plain_thread(void* record) noexcept {
  if (detail::this_thread() == nullptr) return;  // in the child of a fork
  machine& m = *static_cast<machine*>(record);
  destroy_locals(m.own);
  drop_extras(m.own);
  const detail::race::hidden hidden;
  unregister_thread(m);
}

pthread_key_t make_detach_key() noexcept {
  pthread_key_t key{};
  WEFT_CHECK(pthread_key_create(&key, detach_plain_thread) == 0, "the process has used up its pthread keys");
  watch_for_fork();
  return key;
}

}  // namespace

machine& register_thread(m_role role, processor_group& home) noexcept {
  machine& m = take_record();
  m.in_runtime.store(role != m_role::plain, std::memory_order_relaxed);
  // A stale freeze is left for its owner to end.
  m.clear(static_cast<std::uint8_t>(~detail::request::frozen));
  if (role == m_role::worker && !detail::real_atomics::has_heavy_fence()) m.ask(detail::request::fence);
  m.slots = fiber::thread_slots::of_this_thread();
  m.sanitized = fiber::is_sanitized();
  m.retiring = false;
  m.last_p = nullptr;
  home.take_in(m);
  m.pinned.store(false);
  m.thread_locks.store(0, std::memory_order_relaxed);
  m.thread_id = gettid();
  pthread_getcpuclockid(pthread_self(), &m.cpu_clock);
  m.role.store(role);
  weft_this_thread = &m;
  report({.kind = event_kind::thread_started, .m = &m});
  return m;
}

void unregister_thread(machine& m) noexcept {
  report({.kind = event_kind::thread_ended, .m = &m});
  weft_this_thread = nullptr;
  m.records.flush();
  m.role.store(m_role::unused);
  const os::locked guard{records_lock};
  unused_records.push_back(m);
}

machine* newest_machine() noexcept { return newest_record.load(); }
const void* newest_machine_address() noexcept { return &newest_record; }

std::uint64_t total(counter machine::* which) noexcept {
  std::uint64_t sum = 0;
  for (const machine* m = newest_machine(); m != nullptr; m = m->older_record) sum += (m->*which).read();
  return sum;
}

}  // namespace weft::sched

namespace weft::detail {

thread_state* attach_thread() noexcept {
  const os::errno_keeper keeper;
  sched::check_not_forked();
  static const pthread_key_t detach_key = sched::make_detach_key();
  sched::machine& m = sched::register_thread(sched::m_role::plain);
  pthread_setspecific(detach_key, &m);
  return &m;
}

#ifndef WEFT_NATIVE_SWITCH
[[gnu::noinline]] thread_state* this_thread() noexcept {
  __asm__ __volatile__("" : : : "memory");  // so that no optimiser takes this function to be pure
  return weft_this_thread;
}
#endif

}  // namespace weft::detail
