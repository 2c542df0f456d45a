// Telling a stack overflow from other faults.
#include "sched/overflow.hpp"

#include <ucontext.h>

#include "os/memory.hpp"
#include "os/signal.hpp"
#include "sched/census.hpp"

namespace weft::sched {
namespace {

constexpr std::size_t signal_stack_bytes = std::size_t{256} << 10U;

os::shared_signal faults;

// When the frame of some other signal does not fit on the stack, the kernel sends a fault with no address.
bool has_no_room_for_signal(const fiber::stack& stack, const siginfo_t& info, const ucontext_t& context) noexcept {
#if defined(__x86_64__)
  const auto pointer = static_cast<std::uintptr_t>(context.uc_mcontext.gregs[REG_RSP]);
#else
  const std::uintptr_t pointer = context.uc_mcontext.sp;
#endif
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
        has_no_room_for_signal(*stack, *info, *static_cast<ucontext_t*>(context)))) {
    return faults.pass_on(info, context);
  }
  os::message text;
  describe(text << "stack overflow in ", *self)
      << ": it has used all of its " << stack->size / 1024 << " KiB stack (" << stack->size
      << " bytes); unless it recurses without end, start it with more, as in weft::go({.stack_size = "
      << std::min(4 * stack->size, fiber::largest_stack) << "}, f)";
  text.print();
  faults.die();
}

}  // namespace

void watch_for_overflow() noexcept { faults.install(SIGSEGV, on_fault); }

signal_stack::signal_stack(machine& m) noexcept {
  // It stays with the record, for the next thread that has that.
  if (m.signal_stack == nullptr) {
    const os::region guard{os::map(os::page_size() + signal_stack_bytes, "a signal stack"), os::page_size()};
    os::install_guards({&guard, 1});
    m.signal_stack = guard.start + guard.bytes;
  }
  own_ = {.ss_sp = m.signal_stack, .ss_flags = 0, .ss_size = signal_stack_bytes};
  sigaltstack(&own_, &previous_);
}

signal_stack::~signal_stack() {
  sigaltstack(&previous_, nullptr);
  os::discard(own_.ss_sp, own_.ss_size);
}

}  // namespace weft::sched
