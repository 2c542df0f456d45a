// Describing goroutines. Nothing is stopped for it: it reads each record's atomic fields as they change.
#include "sched/census.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <exception>
#include <memory>
#include <typeinfo>
#include <vector>

#include "sched/machine.hpp"

namespace weft::sched {
namespace {

struct entry {
  std::uint64_t id;
  std::string_view state;
  bool locked;
  std::string name;
};

// What only a goroutine's thread can tell of it.
struct thread_view {
  const goroutine* running;
  m_state state;
  bool locked;
};

std::vector<thread_view> view_threads() {
  std::vector<thread_view> views;
  for (const machine* m = newest_machine(); m != nullptr; m = m->older_record) {
    if (m->role.load() != m_role::worker) continue;
    views.push_back({&m->running(), m->state.load(), m->thread_locks.load(std::memory_order_relaxed) != 0});
  }
  std::ranges::sort(views, {}, &thread_view::running);
  return views;
}

std::string_view state_of(const goroutine& record, g_status status, m_state thread) noexcept {
  if (status == g_status::waiting) return text_of(record.reason.load(std::memory_order_relaxed));
  if (status == g_status::runnable || thread == m_state::suspended) return "runnable";
  return thread == m_state::blocked ? "syscall" : "running";
}

}  // namespace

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

std::string list_goroutines() {
  const detail::race::hidden hidden;
  const std::vector<thread_view> threads = view_threads();
  std::vector<entry> entries;
  for_each_record([&](goroutine& record) {
    const g_status status = record.status.load(std::memory_order_relaxed);
    if (status == g_status::idle || status == g_status::dead) return;
    const auto found = std::ranges::lower_bound(threads, &record, {}, &thread_view::running);
    const thread_view thread = found != threads.end() && found->running == &record ? *found : thread_view{};
    entry seen{record.id.load(std::memory_order_relaxed), state_of(record, status, thread.state), thread.locked,
               name_of(record)};
    // Otherwise it has ended meanwhile, and the name is its successor's.
    if (seen.id == record.id.load(std::memory_order_relaxed)) entries.push_back(std::move(seen));
  });
  std::ranges::sort(entries, {}, &entry::id);

  std::string text;
  std::array<char, 4> space{};
  for (const entry& each : entries) {
    text.append("goroutine ").append(std::to_string(each.id)).append(" [").append(each.state);
    text.append(each.locked ? ", locked to thread]:" : "]:").append(each.name.empty() ? "" : " ");
    for (const char& character : each.name) text.append(os::printable(character, space));
    text.append("\n\n");
  }
  return text;
}

}  // namespace weft::sched
