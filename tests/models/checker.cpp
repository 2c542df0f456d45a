// The bridge to Relacy. Its atomics and variables are kept in a table by address, and made on first use, so that the
// runtime's own types keep their size and their constant initialisers.
//
// Invariant: nothing here allocates during an execution, since Relacy would report that as a leak.
#include "checker.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csetjmp>
#include <cstdio>
#include <cstring>
#include <memory>

#include "kernel.hpp"
#include "os/random.hpp"

#include <relacy/relacy.hpp>
#undef delete

extern "C" {
extern __thread weft::detail::thread_state* weft_this_thread;
extern char __data_start[], _end[];
}

namespace weft::models {
namespace {

using order = std::memory_order;
using cell = rl::atomic<std::uint64_t>;
using vector_clock = std::array<rl::timestamp_t, most_threads>;

template <class T, std::size_t Capacity>
class bounded_list {
 public:
  T& add(const T& item) noexcept {
    require(size_ != Capacity, "the scenario is too large for the checker's tables");
    return items_[size_++] = item;
  }
  [[nodiscard]] std::span<T> all() noexcept { return {items_.data(), size_}; }
  void clear() noexcept { size_ = 0; }

 private:
  std::array<T, Capacity> items_{};
  std::size_t size_ = 0;
};

struct location {
  const void* address;
  rl::var_data* accesses;
  cell* atomic;
  std::array<const void*, 2> last_callers;  // that read it, and that wrote it
};

struct global_before {
  void* address;
  std::size_t size;
  std::uint64_t value;
};

struct thread_plan {
  void (*body)(void*);
  void* argument;
  detail::thread_state* record;
  std::jmp_buf ending;
};

struct alignas(cell) cell_space {
  std::array<std::byte, sizeof(cell)> bytes;
};

enum class phase : std::uint8_t { outside, setting_up, running };

constexpr std::size_t table_size = 1U << 14U;

const scenario* current;
std::optional<ordering> removed_ordering;
bounded_list<ordering, 256> reached;
bounded_list<std::pair<const char*, unsigned>, 1024> sites_seen;
phase now_in = phase::outside;
bounded_list<thread_plan, most_threads> threads;
std::array<location, table_size> table;
bounded_list<location*, table_size / 2> used;
bounded_list<cell_space, 2048> cells;
bounded_list<global_before, 1U << 16U> globals;
unsigned burst;            // a thread takes about this many steps in a row
os::random_source chance;  // Relacy's own has short patterns
membarrier barrier_kind;
vector_clock at_light_fences;
vector_clock at_heavy_fences;
// The threads share the real one's thread-locals, which in earnest each would have for itself.
const void* const shared_errno = __errno_location();
const auto shared_exceptions = reinterpret_cast<std::uintptr_t>(abi::__cxa_get_globals());

rl::debug_info info_of(site where) noexcept { return {"", where.file_name(), where.line()}; }

std::uint64_t read(word from) noexcept {
  std::uint64_t value = 0;
  std::memcpy(&value, from.address, from.size);
  return value;
}

void remember_global(word changing) noexcept {
  if (changing.address < __data_start || changing.address >= _end) return;
  globals.add({changing.address, changing.size, read(changing)});
}

void write(word to, std::uint64_t value) noexcept {
  if (now_in != phase::outside) remember_global(to);
  std::memcpy(to.address, &value, to.size);
}

location& location_at(const void* address) noexcept {
  std::size_t index = reinterpret_cast<std::uintptr_t>(address) * 0x9e3779b97f4a7c15U >> 40U;
  for (;; ++index) {
    location& each = table[index % table_size];
    if (each.address == address) return each;
    if (each.address == nullptr) return *used.add(&(each = {address, rl::ctx().var_ctor(), nullptr, {}}));
  }
}

location& note_access(const void* address, bool writes, const void* caller) noexcept {
  location& place = location_at(address);
  rl::thread_info_base& self = *rl::ctx().threadx_;
  if (!(writes ? place.accesses->store(self) : place.accesses->load(self))) {
    static std::array<char, 160> text;
    std::snprintf(text.data(), text.size(), "the code at %p %s what %p last read and %p last wrote; see addr2line",
                  caller, writes ? "writes" : "reads", place.last_callers[0], place.last_callers[1]);
    rl::ctx().fail_test(text.data(), rl::test_result_data_race, {});
  }
  place.last_callers[writes ? 1 : 0] = caller;
  if (writes) place.atomic = nullptr;  // whatever was there has a new first value
  return place;
}

void note_plain_access(void* start, std::size_t size, bool writes, const void* caller) noexcept {
  if (now_in == phase::outside || start == shared_errno) return;
  if (reinterpret_cast<std::uintptr_t>(start) - shared_exceptions < 2 * sizeof(void*)) return;
  for (std::size_t done = 0; done < size; done += sizeof(std::uint64_t)) {
    const word part{static_cast<char*>(start) + done, std::min(size - done, sizeof(std::uint64_t))};
    if (writes) remember_global(part);
    if (now_in == phase::running) note_access(part.address, writes, caller);
  }
}

void resume_identity() noexcept { weft_this_thread = threads.all()[thread_index()].record; }

// One indivisible step of a thread, before which others may run.
class step {
 public:
  step() noexcept {
    if (choose(burst) == 0) rl::ctx().sched();
    // Now and then it stalls, as if it had lost its core.
    for (unsigned left = choose(256) == 0 ? 48 : 0; left != 0; --left) rl::ctx().sched();
    resume_identity();
    rl::ctx().disable_preemption();
  }
  step(const step&) = delete;
  step& operator=(const step&) = delete;
  ~step() { rl::ctx().enable_preemption(); }
};

// An access counts as a read of the variable itself, so that one which races with its birth or its death is found.
cell& cell_of(word variable) noexcept {
  location& place = note_access(variable.address, false, __builtin_return_address(0));
  if (place.atomic != nullptr) return *place.atomic;
  place.atomic = std::construct_at(reinterpret_cast<cell*>(&cells.add({})));
  // However far back another thread reads, it must find the first value.
  for (std::size_t copy = 0; copy != rl::atomic_history_size; ++copy) {
    place.atomic->store(read(variable), rl::mo_relaxed, {"(first value)"});
  }
  return *place.atomic;
}

std::optional<ordering> ordering_at(site where, effect kind) noexcept {
  const std::string_view path = where.file_name();
  if (path.contains("tests/models/")) return std::nullopt;
  for (const std::string_view folder : {"/include/weft/", "/src/"}) {
    const std::size_t start = path.rfind(folder);
    if (start != path.npos) return {{path.substr(start + 1), where.line(), kind}};
  }
  return std::nullopt;
}

bool is_kept(site where, effect kind) noexcept {
  if (removed_ordering) return removed_ordering->line != where.line() || ordering_at(where, kind) != removed_ordering;
  const std::pair key{where.file_name(), 4 * where.line() + static_cast<unsigned>(kind)};
  if (std::ranges::find(sites_seen.all(), key) != sites_seen.all().end()) return true;
  sites_seen.add(key);
  const std::optional<ordering> found = ordering_at(where, kind);
  if (found && std::ranges::find(reached.all(), *found) == reached.all().end()) reached.add(*found);
  return true;
}

rl::memory_order order_for(order asked, site where, bool reads, bool writes) noexcept {
  const bool both = asked == order::acq_rel || asked == order::seq_cst;
  const bool acquires = reads && (both || asked == order::acquire) && is_kept(where, effect::acquire);
  const bool releases = writes && (both || asked == order::release) && is_kept(where, effect::release);
  if (asked == order::seq_cst && acquires == reads && releases == writes) return rl::mo_seq_cst;
  if (acquires) return releases ? rl::mo_acq_rel : rl::mo_acquire;
  return releases ? rl::mo_release : rl::mo_relaxed;
}

void merge(rl::timestamp_t* into, const rl::timestamp_t* from) noexcept {
  for (unsigned index = 0; index != most_threads; ++index) into[index] = std::max(into[index], from[index]);
}

bool fence_counts(site where) noexcept { return now_in == phase::running && is_kept(where, effect::fence); }

// After a failure Relacy has freed its objects itself.
void start_afresh() noexcept {
  now_in = phase::outside;
  for (location* const each : used.all()) *each = {};
  for (std::size_t left = globals.all().size(); left != 0; --left) {
    const global_before& each = globals.all()[left - 1];
    write({each.address, each.size}, each.value);
  }
  used.clear();
  cells.clear();
  globals.clear();
  threads.clear();
  at_light_fences = at_heavy_fences = {};
  barrier_kind = membarrier::paired;
}

struct execution : rl::test_suite<execution, most_threads> {
  static void before() {
    start_afresh();
    chance.seed(std::uint64_t{rl::rand(1U << 16U)} << 16U | rl::rand(1U << 16U));
    // Short bursts find races between near neighbours; long ones leave a thread stalled while much happens.
    burst = std::array{1U, 3U, 12U, 48U}[choose(4)];
    now_in = phase::setting_up;
    kernel::boot();
    current->set_up();
    kernel::expect_threads(static_cast<unsigned>(threads.all().size()));
    now_in = phase::running;
  }

  static void thread(unsigned index) {
    if (index >= threads.all().size()) return;
    resume_identity();
    thread_plan& own = threads.all()[index];
    if (_setjmp(own.ending) != 0) return;
    own.body(own.argument);
    kernel::exit_thread();
  }

  static void after() {
    now_in = phase::outside;
    for (location* const each : used.all()) rl::ctx().var_dtor(each->accesses);
    for (cell_space& each : cells.all()) std::destroy_at(reinterpret_cast<cell*>(&each));
  }
};

rl::test_result_e run(rl::test_params& settings, rl::ostringstream& state, bool replays) {
  const rl::test_result_e outcome =
      rl::run_test<execution, rl::random_scheduler<most_threads>>(settings, state, replays);
  start_afresh();
  return outcome;
}

}  // namespace

verdict check(const scenario& checked, std::uint64_t executions, std::optional<ordering> removed) {
  current = &checked;
  removed_ordering = removed;
  reached.clear();
  sites_seen.clear();
  std::ostream silence{nullptr};
  rl::test_params settings;
  settings.iteration_count = executions;
  settings.execution_depth_limit = 100'000;
  settings.output_stream = settings.progress_stream = &silence;
  rl::ostringstream state;
  const rl::test_result_e outcome = run(settings, state, false);
  const verdict found{outcome == rl::test_result_success, settings.stop_iteration, rl::test_result_str(outcome)};
  if (!found.passed && !removed) {
    settings.initial_state = state.str();
    settings.collect_history = true;
    settings.output_stream = &std::cout;
    run(settings, state, true);
  }
  return found;
}

std::span<const ordering> orderings_reached() noexcept { return reached.all(); }

void add_thread(void (*body)(void*), void* argument, detail::thread_state* record) noexcept {
  threads.add({body, argument, record, {}});
}

unsigned thread_index() noexcept { return rl::thread_index(); }
bool is_executing() noexcept { return now_in != phase::outside; }
unsigned choose(unsigned count) noexcept { return chance.below(count); }

void require(bool holds, const char* failure, site where) noexcept {
  if (!holds) rl::ctx().fail_test(failure, rl::test_result_user_assert_failed, info_of(where));
}

void let_others_run(site where) noexcept {
  rl::yield(1, info_of(where));
  resume_identity();
}

void park_thread() noexcept {
  rl::ctx().park_current_thread(false, false, false, {});
  resume_identity();
}

void unpark_thread(unsigned index) noexcept { rl::ctx().unpark_thread(static_cast<rl::thread_id_t>(index), false, {}); }
void end_thread() noexcept { _longjmp(threads.all()[thread_index()].ending, 1); }

void note_construction(word made) noexcept {
  if (now_in == phase::running) note_access(made.address, true, __builtin_return_address(0));
}

void note_destruction(void* start, std::size_t size) noexcept {
  if (now_in != phase::running) return;
  for (std::size_t offset = 0; offset != size; ++offset) {
    note_access(static_cast<char*>(start) + offset, true, __builtin_return_address(0));
  }
}

std::uint64_t load(word from, order asked, site where) noexcept {
  if (now_in != phase::running) return read(from);
  const step taken;
  return cell_of(from).load(order_for(asked, where, true, false), info_of(where));
}

void store(word to, std::uint64_t value, order asked, site where) noexcept {
  if (now_in == phase::running) {
    const step taken;
    cell_of(to).store(value, order_for(asked, where, false, true), info_of(where));
  }
  write(to, value);
}

std::uint64_t modify(word target, change how, std::uint64_t operand, order asked, site where) noexcept {
  std::optional<step> taken;
  cell* atomic = nullptr;
  if (now_in == phase::running) {
    taken.emplace();
    atomic = &cell_of(target);
  }
  const std::uint64_t old = read(target);
  write(target, std::array{operand, old + operand, old & operand, old | operand}[static_cast<std::size_t>(how)]);
  if (atomic != nullptr) atomic->exchange(read(target), order_for(asked, where, true, true), info_of(where));
  return old;
}

bool compare_exchange(word target, comparison& asked, site where) noexcept {
  bool exchanged = false;
  if (now_in == phase::running) {
    const step taken;
    const rl::memory_order success = order_for(asked.success, where, true, true);
    rl::memory_order failure = order_for(asked.failure, where, true, false);
    if (failure == rl::mo_seq_cst && success != rl::mo_seq_cst) failure = rl::mo_acquire;  // Relacy insists
    const rl::debug_info info = info_of(where);
    cell& atomic = cell_of(target);
    exchanged = asked.weak
                    ? atomic.compare_exchange_weak(asked.expected, asked.desired, success, info, failure, info)
                    : atomic.compare_exchange_strong(asked.expected, asked.desired, success, info, failure, info);
  } else {
    exchanged = std::exchange(asked.expected, read(target)) == read(target);
  }
  if (exchanged) write(target, asked.desired);
  return exchanged;
}

void set_membarrier(membarrier kind) noexcept { barrier_kind = kind; }
bool shim::has_heavy_fence() noexcept { return barrier_kind != membarrier::refused; }

void shim::full_fence(site where) noexcept {
  if (!fence_counts(where)) return;
  const step taken;
  rl::atomic_thread_fence(rl::mo_seq_cst, info_of(where));
}

void shim::release_fence(site where) noexcept {
  if (fence_counts(where)) rl::atomic_thread_fence(rl::mo_release, info_of(where));
}

// Of a light fence and a heavy one, what precedes the earlier happens before what follows the later. Two light ones
// order nothing.
void shim::light_fence(site where) noexcept {
  if (!fence_counts(where) || !has_heavy_fence()) return;
  rl::timestamp_t* const own = rl::ctx().threadx_->acq_rel_order_;
  merge(at_light_fences.data(), own);
  merge(own, at_heavy_fences.data());
}

void shim::heavy_fence(site where) noexcept {
  if (!fence_counts(where)) return;
  full_fence(where);
  if (barrier_kind == membarrier::anywhere) rl::systemwide_fence(info_of(where));
  rl::timestamp_t* const own = rl::ctx().threadx_->acq_rel_order_;
  merge(own, at_light_fences.data());
  merge(at_heavy_fences.data(), own);
}

// What -fsanitize=thread makes the compiler call.
#define WEFT_ACCESS(name, size, writes) \
  void __tsan_##name(void* start) { note_plain_access(start, size, writes, __builtin_return_address(0)); }
#define WEFT_ACCESSES(size)                      \
  WEFT_ACCESS(read##size, size, false)           \
  WEFT_ACCESS(write##size, size, true)           \
  WEFT_ACCESS(unaligned_read##size, size, false) \
  WEFT_ACCESS(unaligned_write##size, size, true)

// For atomics that modelled.hpp does not replace, such as the standard library's own. They cannot be weakened.
#define WEFT_ATOMICS(bits)                                                                                          \
  std::uint64_t __tsan_atomic##bits##_load(void* from, order asked) { return load({from, (bits) / 8}, asked, {}); } \
  void __tsan_atomic##bits##_store(void* to, std::uint##bits##_t value, order asked) {                              \
    store({to, (bits) / 8}, value, asked, {});                                                                      \
  }                                                                                                                 \
  std::uint64_t __tsan_atomic##bits##_fetch_add(void* target, std::uint##bits##_t amount, order asked) {            \
    return modify({target, (bits) / 8}, change::add, amount, asked, {});                                            \
  }                                                                                                                 \
  std::uint64_t __tsan_atomic##bits##_fetch_sub(void* target, std::uint##bits##_t amount, order asked) {            \
    return modify({target, (bits) / 8}, change::add, -std::uint64_t{amount}, asked, {});                            \
  }                                                                                                                 \
  int __tsan_atomic##bits##_compare_exchange_weak(void* target, std::uint##bits##_t* expected,                      \
                                                  std::uint##bits##_t desired, order success, order failure) {      \
    comparison asked{*expected, desired, success, failure, true};                                                   \
    const bool exchanged = compare_exchange({target, (bits) / 8}, asked, {});                                       \
    *expected = static_cast<std::uint##bits##_t>(asked.expected);                                                   \
    return exchanged ? 1 : 0;                                                                                       \
  }

extern "C" {
WEFT_ACCESSES(1)
WEFT_ACCESSES(2)
WEFT_ACCESSES(4)
WEFT_ACCESSES(8)
WEFT_ACCESSES(16)
WEFT_ACCESS(vptr_read, sizeof(void*), false)
WEFT_ACCESS(vptr_update, sizeof(void*), true)
void __tsan_read_range(void* start, std::size_t size) {
  note_plain_access(start, size, false, __builtin_return_address(0));
}
void __tsan_write_range(void* start, std::size_t size) {
  note_plain_access(start, size, true, __builtin_return_address(0));
}
WEFT_ATOMICS(8)
WEFT_ATOMICS(32)
WEFT_ATOMICS(64)
void __tsan_init() {}
void __tsan_func_entry(void* /*caller*/) {}
void __tsan_func_exit() {}
}

}  // namespace weft::models
