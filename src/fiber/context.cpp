// Starting a context, switching out of line, and the sanitizers' hooks. ASan's are found at run time, so a program
// may use it without rebuilding weft. TSan must see every access, so there weft has to be built with it.
#include "fiber/context.hpp"

#include <cxxabi.h>
#include <pthread.h>
#include <sys/mman.h>

#include <cstddef>

#include <weft/detail/race.hpp>

#ifndef WEFT_NATIVE_SWITCH
#include <boost/context/detail/fcontext.hpp>
#endif

extern "C" {
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** frames, const void* bottom, std::size_t size);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* frames, const void** old_bottom, std::size_t* old_size);
[[gnu::weak]] void __asan_unpoison_memory_region(const volatile void* start, std::size_t size);
[[gnu::weak]] void* __asan_addr_is_in_fake_stack(void* frames, void* address, void** begin, void** end);
[[gnu::weak]] void __lsan_register_root_region(const void* start, std::size_t size);
[[gnu::weak]] void __tsan_init();
#ifdef WEFT_TSAN
void AnnotateBenignRaceSized(const char* file, int line, const volatile void* start, std::size_t size, const char* why);
#endif
}

// Code that runs while the sanitizers' idea of the current stack is wrong.
#if defined(__clang__)
#define WEFT_UNSANITIZED [[clang::disable_sanitizer_instrumentation]]
#else
#define WEFT_UNSANITIZED [[gnu::no_sanitize_address, gnu::no_sanitize_thread]]
#endif

namespace weft::fiber {
namespace {

bool has_asan() noexcept { return __sanitizer_start_switch_fiber != nullptr; }

std::size_t usable_bytes(stack& space) noexcept { return static_cast<std::size_t>(space.top() - space.bottom()); }

#ifndef WEFT_NATIVE_SWITCH
namespace fcontext = boost::context::detail;

// Boost.Context hands the saved context to the side that is resumed, which therefore publishes it.
WEFT_UNSANITIZED void* publish(fcontext::transfer_t arrival) noexcept {
  auto* const plan = static_cast<detail::switch_plan*>(arrival.data);
  void* const entry = plan->to->ip;
  // On x86-64 Boost.Context has just loaded the modes that it saved, which were already those of the next goroutine.
  static_assert(offsetof(context, registers) == 0);
  const float_modes& own = reinterpret_cast<const context*>(plan->to)->modes;
  own.replace(own);
  // Release: pairs with is_saved().
  __atomic_store_n(reinterpret_cast<void**>(&plan->from->sp), arrival.fctx, __ATOMIC_RELEASE);
  return entry;
}

WEFT_UNSANITIZED void start(fcontext::transfer_t arrival) noexcept { reinterpret_cast<void (*)()>(publish(arrival))(); }
#endif

}  // namespace

bool is_sanitized() noexcept {
  WEFT_CHECK(detail::race::enabled || __tsan_init == nullptr,
             "this program uses ThreadSanitizer but weft was built without it; put -fsanitize=thread in "
             "CMAKE_CXX_FLAGS so that both are");
  return detail::race::enabled || has_asan();
}

thread_slots thread_slots::of_this_thread() noexcept {
  return {&errno, reinterpret_cast<exception_state*>(abi::__cxa_get_globals())};
}

thread_stack thread_stack::of_this_thread() noexcept {
  thread_stack own{};
  if (!is_sanitized()) return own;
  pthread_attr_t attributes;
  void* bottom = nullptr;
  pthread_getattr_np(pthread_self(), &attributes);
  pthread_attr_getstack(&attributes, &bottom, &own.size);
  pthread_attr_destroy(&attributes);
  own.bottom = bottom;
#ifdef WEFT_TSAN
  own.tsan_fiber = __tsan_get_current_fiber();
  // This range includes errno and the other static thread-locals, which the thread's goroutines use in turn.
  AnnotateBenignRaceSized(nullptr, 0, bottom, own.size, "thread-local");
#endif
  return own;
}

void thread_stack::end() const noexcept {
  detail::race::show();
  detail::race::acquire(this);
  detail::race::hide();
}

position context::saved_position() const noexcept {
  const auto value = [](void* const& saved) {
    return reinterpret_cast<std::uintptr_t>(__atomic_load_n(&saved, __ATOMIC_RELAXED));
  };
  // Acquire: as is_saved().
  auto sp = reinterpret_cast<std::uintptr_t>(registers.sp.load(std::memory_order_acquire));
#ifndef WEFT_NATIVE_SWITCH
  if (sp != 0) sp = value(registers.bx);
#endif
  return {.pc = value(registers.ip), .sp = sp, .fp = value(registers.bp)};
}

void context::prepare(stack& space, void (*entry)()) noexcept {
  clear();
  registers.ip = reinterpret_cast<void*>(entry);
#ifdef WEFT_NATIVE_SWITCH
  // A null return address and frame pointer are where unwinders stop.
  void** const return_address = reinterpret_cast<void**>(space.top()) - 1;
  *return_address = nullptr;
  registers.bp = nullptr;
  registers.sp.store(static_cast<void*>(return_address), std::memory_order_relaxed);  // this thread switches to it
#else
  registers.sp.store(fcontext::make_fcontext(space.top(), usable_bytes(space), start), std::memory_order_relaxed);
#endif
#ifdef WEFT_TSAN
  space.tsan_fiber = __tsan_create_fiber(0);
#endif
}

WEFT_UNSANITIZED void jump(context& from, stack* leaving, context& to, stack* entering, const thread_stack& own,
                           bool for_good) noexcept {
  void* own_frames = nullptr;
  void** const frames = leaving != nullptr ? &leaving->asan_frames : &own_frames;
  if (has_asan()) {
    const void* const bottom = entering != nullptr ? entering->bottom() : own.bottom;
    const std::size_t size = entering != nullptr ? usable_bytes(*entering) : own.size;
    __sanitizer_start_switch_fiber(for_good ? nullptr : frames, bottom, size);
  }
  detail::switch_plan plan{&from.registers, &to.registers};
#ifndef WEFT_NATIVE_SWITCH
  void* const target = to.registers.sp.exchange(nullptr, std::memory_order_relaxed);  // is_saved() has acquired
#endif
#ifdef WEFT_TSAN
  if (leaving != nullptr) {
    detail::race::show();
    detail::race::release(&own);  // pairs with thread_stack::end()
    if (!for_good) detail::race::hide();
  }
  __tsan_switch_to_fiber(entering != nullptr ? entering->tsan_fiber : own.tsan_fiber, __tsan_switch_to_fiber_no_sync);
#endif
#ifdef WEFT_NATIVE_SWITCH
  detail::follow(plan);
#else
  // For dumps and debuggers, since what Boost.Context saves differs from one version to the next.
  const position left = position::here();
  from.registers.ip = reinterpret_cast<void*>(left.pc);
  from.registers.bp = reinterpret_cast<void*>(left.fp);
  from.registers.bx = reinterpret_cast<void*>(left.sp);
  publish(fcontext::jump_fcontext(target, &plan));
#endif
  if (has_asan()) __sanitizer_finish_switch_fiber(*frames, nullptr, nullptr);
}

WEFT_UNSANITIZED void arrive() noexcept {
  if (has_asan()) __sanitizer_finish_switch_fiber(nullptr, nullptr, nullptr);
  detail::race::hide();
}

void forget(stack& space) noexcept {
  if (has_asan()) __asan_unpoison_memory_region(space.bottom(), usable_bytes(space));
#ifdef WEFT_TSAN
  __tsan_destroy_fiber(space.tsan_fiber);
  // Mapping it anew is what makes TSan forget who used it.
  const stack record = space;
  const std::size_t bytes = (usable_bytes(space) + os::page_size() - 1) / os::page_size() * os::page_size();
  WEFT_CHECK(mmap(record.bottom(), bytes, PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0) != MAP_FAILED,
             "cannot map a stack anew; raise vm.max_map_count");
  space = record;
#endif
}

void add_leak_root(const void* start, std::size_t bytes) noexcept {
  if (__lsan_register_root_region != nullptr) __lsan_register_root_region(start, bytes);
}

WEFT_UNSANITIZED void add_leak_roots(const context& parked, stack& space) noexcept {
  auto** const end = reinterpret_cast<void**>(space.top());
  auto** word = static_cast<void**>(parked.registers.sp.load(std::memory_order_acquire));
  // One that is running may yet park, at any depth.
  constexpr std::size_t red_zone_words = 16;
  word = word != nullptr ? word - red_zone_words : reinterpret_cast<void**>(space.bottom());
  add_leak_root(static_cast<void*>(word), static_cast<std::size_t>(end - word) * sizeof(void*));
  // To catch uses after return, ASan keeps frames apart from the stack, which then points to them.
  for (; space.asan_frames != nullptr && word != end; ++word) {
    void* begin = nullptr;
    void* past = nullptr;
    if (__asan_addr_is_in_fake_stack(space.asan_frames, *word, &begin, &past) == nullptr) continue;
    add_leak_root(begin, static_cast<std::size_t>(static_cast<char*>(past) - static_cast<char*>(begin)));
  }
}

}  // namespace weft::fiber
