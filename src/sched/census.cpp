// The words for goroutines, their waits and their exceptions.
#include "sched/census.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <exception>
#include <memory>
#include <typeinfo>

namespace weft::sched {

std::string_view text_of(detail::wait_reason reason) noexcept {
  using enum detail::wait_reason;
  switch (reason) {
    case chan_receive: return "chan receive";
    case chan_send: return "chan send";
    case chan_receive_nil: return "chan receive (nil chan)";
    case chan_send_nil: return "chan send (nil chan)";
    case select: return "select";
    case select_no_cases: return "select (no cases)";
    case sleep: return "sleep";
    case semaphore: return "semacquire";
    case mutex: return "sync.Mutex.Lock";
    case write_lock: return "sync.RWMutex.Lock";
    case read_lock: return "sync.RWMutex.RLock";
    case condition: return "sync.Cond.Wait";
    case wait_group: return "sync.WaitGroup.Wait";
    case future: return "future";
    case context: return "context";
    case io: return "IO wait";
  }
  return "waiting";
}

os::message& describe(os::message& text, const goroutine& self) noexcept {
  text << "goroutine " << self.id.load(std::memory_order_relaxed);
  const g_extras* const extras = self.own_extras();
  return extras != nullptr && !extras->name.empty() ? text << " \"" << os::untrusted{extras->name} << "\"" : text;
}

os::message& describe_escape(os::message& text, const goroutine& self) noexcept {
  return describe_current_exception(describe(text << "an exception escaped ", self) << ": ");
}

os::message& describe_current_exception(os::message& text) noexcept {
  const std::type_info* const type = abi::__cxa_current_exception_type();
  if (type == nullptr) return text << "a forced unwind, as by pthread_exit";
  const std::unique_ptr<char, void (*)(void*)> name{abi::__cxa_demangle(type->name(), nullptr, nullptr, nullptr),
                                                    std::free};
  text << os::untrusted{name ? name.get() : type->name()};
  try {
    throw;
  } catch (const std::exception& error) {
    return text << ": " << os::untrusted{error.what()};
  } catch (...) {
    return text;
  }
}

}  // namespace weft::sched
