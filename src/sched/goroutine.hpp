// G: the record of a goroutine, and the pool that records come from.
//
// A record belongs to whoever may next run the goroutine: its creator, a run queue, the thread that runs it, or the
// waker that took its waiter. Records are never unmapped, so a dump may read the atomic fields of any at any time.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include <weft/detail/spawn.hpp>
#include <weft/detail/waiter.hpp>

#include "fiber/context.hpp"
#include "fiber/stack.hpp"
#include "os/block_pool.hpp"
#include "os/clock.hpp"
#include "sched/events.hpp"
#include "sched/lane.hpp"

namespace weft::debug {
struct label;
}

namespace weft::sched {

// Go's numbers. A goroutine whose thread is blocked is `running` here; its M tells the difference.
enum class g_status : std::uint8_t { idle = 0, runnable = 1, running = 2, waiting = 4, dead = 6 };

[[nodiscard]] constexpr g_status status_after(event_kind kind) noexcept {
  switch (kind) {
    case event_kind::parked: return g_status::waiting;
    case event_kind::resumed: return g_status::running;
    case event_kind::ended: return g_status::dead;
    default: return g_status::runnable;
  }
}

// Time in steps of 34 s, which wraps after 26 days: enough to say for how many minutes a goroutine has waited.
inline constexpr unsigned epoch_bits = 35;
[[nodiscard]] constexpr std::uint16_t epoch_of(os::nanos time) noexcept {
  return static_cast<std::uint16_t>(time >> epoch_bits);
}

enum class g_kind : std::uint8_t {
  ordinary,
  unstarted,     // it has no stack yet
  locked,        // only its own thread may run it
  plain_thread,  // it stands for a thread that is not weft's, and is never queued
};

struct local_value {
  std::uint64_t key;
  std::uint64_t order;  // of creation
  void* value;
  void (*destroy)(void*) noexcept;
};

// What most goroutines do without. The name and the size never change once it is attached.
struct g_extras {
  std::string name;
  std::size_t stack_size = fiber::default_stack;
  std::vector<local_value> locals;  // by key
  std::uint64_t locals_made = 0;
  bool in_stop_callback = false;
  const std::vector<debug::label>* labels = nullptr;  // a label_scope's; its owner changes it through held_extras
};

}  // namespace weft::sched

// The first cache line is all that a switch touches.
struct alignas(64) weft::detail::goroutine {
  [[nodiscard]] static goroutine& of_storage(void* storage) noexcept {
    return *reinterpret_cast<goroutine*>(static_cast<std::byte*>(storage) - offsetof(goroutine, storage));
  }

  // Relaxed: only dumps read it from outside.
  void set_status(sched::g_status next) noexcept { status.store(next, std::memory_order_relaxed); }

  // Changes its status, and reports that.
  template <sched::event_kind Kind>
  WEFT_INLINE void become() noexcept {
    set_status(sched::status_after(Kind));
    sched::report(Kind, *this);
  }

  // Relaxed: only the record's owner changes it; to others it is a hint.
  [[nodiscard]] sched::lane lane() const noexcept { return queued_in.load(std::memory_order_relaxed); }
  void set_lane(sched::lane next) noexcept { queued_in.store(next, std::memory_order_relaxed); }
  [[nodiscard]] priority level() const noexcept { return sched::priority_of(lane()); }

  void prefetch() const noexcept {
    __builtin_prefetch(this, 1);
    __builtin_prefetch(&id, 1);
  }

  // Until it first switches away, a register's place holds what it is to run.
  void set_body(goroutine_body run) noexcept { context.registers.bx = reinterpret_cast<void*>(run); }
  [[nodiscard]] goroutine_body body() const noexcept { return reinterpret_cast<goroutine_body>(context.registers.bx); }

  // Until it has a stack, whose record then keeps it, the places of other registers hold its origin.
  void set_origin(const fiber::origin& from) noexcept {
    context.registers.ip = const_cast<void*>(from.call);
    context.registers.bp = reinterpret_cast<void*>(from.parent);
    context.caught = reinterpret_cast<void*>(from.born);
  }
  [[nodiscard]] fiber::origin unstarted_origin() const noexcept {
    return {context.registers.ip, reinterpret_cast<std::uint64_t>(context.registers.bp),
            reinterpret_cast<os::nanos>(context.caught)};
  }

  // Release: another thread that reads unstarted_origin(), passes an acquire fence and still sees `unstarted` has read
  // the right one; if it sees another kind, the stack has it.
  void take_stack(fiber::stack& given) noexcept {
    given.user = unstarted_origin();
    stack = &given;
    detail::real_atomics::release_fence();
    kind = sched::g_kind::ordinary;
    detail::real_atomics::release_fence();
  }

  // For the record's owner. Relaxed: a dump only sets and clears the low bit, while it copies the name.
  [[nodiscard]] sched::g_extras* own_extras() const noexcept {
    return reinterpret_cast<sched::g_extras*>(extras.load(std::memory_order_relaxed) & ~std::uintptr_t{1});
  }

  [[no_unique_address]] fiber::context context{};  // the small fields that follow fill its padding
  std::atomic<sched::g_status> status{};
  std::atomic<wait_reason> reason{};
  sched::g_kind kind{};
  std::uint8_t generation : 7 = 0;  // how many spawns deep in its P's backlog
  bool wound_up : 1 = false;        // goroutine_count() leaves it out
  std::atomic<sched::lane> queued_in{sched::main_lane};
  std::atomic<std::uint16_t> parked_at{0};  // an epoch
  fiber::stack* stack = nullptr;
  std::atomic<std::uint64_t> id{0};
  std::atomic<std::uintptr_t> extras{0};
  alignas(callable_alignment) std::array<std::byte, callable_bytes> storage;
};

namespace weft::sched {

using detail::goroutine;

#ifdef WEFT_NATIVE_SWITCH
static_assert(sizeof(goroutine) == 128);
#endif

struct record_source {
  static os::block_pool& pool() noexcept;
  static std::size_t create(std::span<std::byte*> records) noexcept;
};

using record_cache = os::block_cache<record_source, 128>;

// Bytes beside each record, for observers. They cost no memory until they are touched, and keep what an earlier
// goroutine left there, or read as zeros.
inline constexpr std::size_t annex_bytes = 128;
[[nodiscard]] std::byte* annex_of(goroutine& any) noexcept;

// Visits every record that may be in use, while they go on changing.
void for_each_record(const std::function<void(goroutine&)>& visit);

// Where a debugger finds the newest chunk of records: its start, the bytes in use, and the next older chunk.
[[nodiscard]] const void* newest_chunk_address() noexcept;

// Returns to the system the pages whose records were all unneeded since the last call, or are all free.
void release_records(bool all);

// The goroutine's extras, which are attached on first use. For its owner, outside any scope.
[[nodiscard]] g_extras& extras_of(goroutine& owner);
// Destroys the goroutine's locals, latest first. They may wait, and may use other locals.
void destroy_locals(goroutine& owner) noexcept;
void drop_extras(goroutine& owner) noexcept;

// Keeps a goroutine's extras, if it has any, from being dropped or held by another. For any thread, and briefly.
class held_extras {
 public:
  explicit held_extras(goroutine& any) noexcept;
  held_extras(const held_extras&) = delete;
  held_extras& operator=(const held_extras&) = delete;
  ~held_extras();

  [[nodiscard]] g_extras* get() const noexcept { return reinterpret_cast<g_extras*>(held_); }

 private:
  goroutine& owner_;
  std::uintptr_t held_ = 0;
};

// For any thread.
[[nodiscard]] std::string name_of(goroutine& any);

}  // namespace weft::sched
