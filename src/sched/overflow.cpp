// Telling a stack overflow from other faults.
#include "sched/overflow.hpp"

#include "os/signal.hpp"
#include "os/thread.hpp"
#include "sched/census.hpp"
#include "sched/machine.hpp"
#include "sched/services.hpp"

namespace weft::sched {
namespace {

constexpr std::size_t signal_stack_bytes = std::size_t{256} << 10U;

os::shared_signal faults;

// When the frame of some other signal does not fit on the stack, the kernel sends a fault with no address.
bool has_no_room_for_signal(const fiber::stack& stack, const siginfo_t& info, std::uintptr_t pointer) noexcept {
  constexpr std::uintptr_t largest_frame = 12 << 10;
  return info.si_code == SI_KERNEL && pointer >= reinterpret_cast<std::uintptr_t>(stack.slot) &&
         pointer < reinterpret_cast<std::uintptr_t>(stack.bottom()) + largest_frame;
}

void on_fault(int /*number*/, siginfo_t* info, void* context) noexcept {
  detail::thread_state* const thread = detail::this_thread();
  const goroutine* const self = thread != nullptr ? &machine::of(*thread).running() : nullptr;
  const fiber::stack* const stack = self != nullptr ? self->stack : nullptr;
  if (stack == nullptr || info->si_code <= 0 ||
      !(stack->guard_covers(info->si_addr) ||
        has_no_room_for_signal(*stack, *info, fiber::position::interrupted(context).sp))) {
    if (faults.is_fatal(*info)) services::report_crash(*info, context);
    return faults.pass_on(info, context);
  }
  os::message text;
  describe(text << "stack overflow in ", *self)
      << ": it has used all of its " << stack->size / 1024 << " KiB stack (" << stack->size
      << " bytes); unless it recurses without end, start it with more, as in weft::go({.stack_size = "
      << std::min(4 * stack->size, fiber::largest_stack) << "}, f)";
  text.print();
  services::report_crash(*info, context);
  os::die_of(SIGSEGV, os::is_fault(*info));
}

}  // namespace

void watch_for_overflow() noexcept { faults.install(SIGSEGV, on_fault); }

// The scheduling loop needs little of the thread's own stack, so a stretch further down serves, above the same guard.
signal_stack::signal_stack() noexcept {
  static_assert(2 * signal_stack_bytes <= os::least_thread_stack / 2);
  auto* const frame = static_cast<std::byte*>(__builtin_frame_address(0));
  const stack_t own{.ss_sp = frame - 2 * signal_stack_bytes, .ss_flags = 0, .ss_size = signal_stack_bytes};
  sigaltstack(&own, &previous_);
}

signal_stack::~signal_stack() { sigaltstack(&previous_, nullptr); }

}  // namespace weft::sched
