// weft as it ships, compiled for the checker, and stand-ins for what no scenario is about: memory, making threads
// and /proc. The switch is the portable one, whose orderings matter on weakly ordered processors.
//
// What no scenario reaches is left undefined. If one crashes on such a call, add its source or a stand-in here.
#include "modelled.hpp"

#include "kernel.hpp"
#include "runtime.hpp"

// NOLINTBEGIN(bugprone-suspicious-include)
#define real_atomics shipped_atomics
#include "os/futex.cpp"
#undef real_atomics

// The one store that is not made through a std::atomic; and the test for a real ThreadSanitizer.
#define __atomic_store_n(address, value, order) \
  (reinterpret_cast<std::atomic<void*>*>(address)->store(value, static_cast<std::memory_order>(order)))
#define __tsan_init weft_absent_sanitizer
#include "fiber/context.cpp"
#undef __tsan_init
#undef __atomic_store_n

#include "os/block_pool.cpp"
#include "os/clock.cpp"
#include "os/error.cpp"
#include "os/log.cpp"
#include "os/solo.cpp"
#include "poll/descriptor.cpp"
#include "poll/poller.cpp"
#include "poll/registry.cpp"
#include "preempt/retake.cpp"
#include "preempt/solo_watch.cpp"
#include "preempt/suspend.cpp"
#include "sched/dispatch.cpp"
#include "sched/events.cpp"
#include "sched/group.cpp"
#include "sched/group_life.cpp"
#include "sched/machine.cpp"
#include "sched/park.cpp"
#include "sched/polling.cpp"
#include "sched/priorities.cpp"
#include "sched/procs.cpp"
#include "sched/queues.cpp"
#include "sched/resting.cpp"
#include "sched/simulation.cpp"
#include "sched/spawn.cpp"
#include "sched/steal.cpp"
#include "sched/thread_lock.cpp"
#include "sched/timers.cpp"
#include "sched/worker.cpp"
#include "sync/channel.cpp"
#include "sync/condition_variable.cpp"
#include "sync/context.cpp"
#include "sync/future.cpp"
#include "sync/mutex.cpp"
#include "sync/select.cpp"
#include "sync/selection.cpp"
#include "sync/semaphore.cpp"
#include "sync/shared_mutex.cpp"
#include "sync/timer.cpp"
#include "sync/wait_group.cpp"
#include "timer/wheel.cpp"
// NOLINTEND(bugprone-suspicious-include)

namespace weft {
namespace {

namespace kernel = models::kernel;

constinit os::block_pool unused_goroutines;
constinit os::block_pool unused_stacks;

fiber::stack& stack_in(std::byte* slot) noexcept {
  return *::new (slot + fiber::default_stack - sizeof(fiber::stack))
      fiber::stack{slot, fiber::default_stack, nullptr, nullptr, nullptr, {}};
}

}  // namespace

std::byte* os::map(std::size_t bytes, const char* /*purpose*/) noexcept { return kernel::allocate(bytes); }
bool os::unmap(void* /*start*/, std::size_t /*bytes*/) noexcept { return true; }
void os::use_huge_pages(void* /*start*/, std::size_t /*bytes*/, bool /*wanted*/) noexcept {}
void os::set_urgent(pid_t /*thread*/, bool /*urgent*/) noexcept {}
void os::set_timer(int /*timer*/, nanos /*delay*/, nanos /*period*/) noexcept {}
os::cpu_place os::current_place() noexcept { return {}; }

// A thread's id is its index in the checker.
os::activity os::activity_of(pid_t thread) noexcept {
  models::shim::full_fence();
  if (kernel::awaits_flag(static_cast<unsigned>(thread))) return activity::in_futex;
  return models::choose(2) == 0 ? activity::runnable : activity::unknown;
}

std::byte* fiber::stack::bottom() const noexcept { return slot; }
fiber::stack& fiber::stack_cache::take() noexcept { return stack_in(slots_.take()); }
os::block_pool& fiber::stack_cache::source::pool() noexcept { return unused_stacks; }
void fiber::free_stack(stack& unused) noexcept { unused_stacks.give({&unused.slot, 1}); }

std::size_t fiber::stack_cache::source::create(std::span<std::byte*> slots) noexcept {
  slots[0] = kernel::reserve(default_stack);
  return 1;
}

os::block_pool& sched::record_source::pool() noexcept { return unused_goroutines; }

std::size_t sched::record_source::create(std::span<std::byte*> records) noexcept {
  records[0] = kernel::allocate(sizeof(goroutine));
  return 1;
}

void* detail::room_of(void* storage, std::size_t bytes) noexcept {
  void*& room = *static_cast<void**>(storage);
  if (goroutine::of_storage(storage).kind == sched::g_kind::unstarted) room = kernel::allocate(bytes);
  return room;
}

// A scenario has all its threads from the start, and never exits.
void sched::services::request_workers(processor_group& /*group*/, std::uint32_t /*count*/) noexcept {}
void sched::services::wake_monitor_by(os::nanos /*deadline*/) noexcept {}
void sched::ensure_started() noexcept {}
void sched::stop_if_exiting() noexcept {}
void sched::drop_extras(goroutine& /*owner*/) noexcept {}
void sched::destroy_locals(goroutine& /*owner*/) noexcept {}
void sched::claim_cpus(processor_group& /*group*/, const os::cpu_mask& /*cpus*/) noexcept {}

sched::g_extras& sched::extras_of(goroutine& owner) {
  if (owner.own_extras() == nullptr) {
    owner.extras.store(reinterpret_cast<std::uintptr_t>(new g_extras), std::memory_order_relaxed);
  }
  return *owner.own_extras();
}

bool os::shared_signal::is_installed() const noexcept { return true; }
bool sched::services::take_sample(const siginfo_t& /*info*/, const void* /*context*/) noexcept { return false; }

void models::take_suspension_signal() noexcept {
  if (!sched::machine::of(*detail::this_thread()).cpu_timer_armed.load(std::memory_order_relaxed)) return;
  siginfo_t info{};
  info.si_code = SI_TIMER;
  info.si_value.sival_ptr = &preempt::cookie;
  static ucontext_t interrupted;
  preempt::on_signal(SIGURG, &info, &interrupted);
}

}  // namespace weft
