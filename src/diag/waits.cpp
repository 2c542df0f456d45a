// Wait attribution. Each goroutine has a ledger in its annex; when it ends, that is added to its name's sums.
//
// A ledger's spin lock guards it: the goroutine's own events never overlap, but its thread's may come from the monitor,
// and a report from anywhere. It is held only inside a scope. Lock order: `control`; a ledger; a shard or the names.
//
// A report counts each goroutine once. It marks every ledger that it has counted, and a goroutine that ends with the
// mark of the current report goes to the `late` sums, which only the next report takes in.
#include <weft/debug/waits.hpp>

#include <algorithm>
#include <array>
#include <mutex>
#include <optional>
#include <utility>

#include <weft/debug/diagnosis.hpp>

#include "diag/annex.hpp"
#include "diag/fast_clock.hpp"
#include "diag/load.hpp"
#include "diag/name_table.hpp"
#include "diag/sleep_meter.hpp"
#include "sched/group.hpp"

namespace weft::diag {
namespace {

using os::nanos;
using sched::event_kind;
using sched::goroutine;
using sched::machine;

// The first seven are those of wait_times, in its order.
enum class activity : std::uint8_t { running, runnable, syscall, network, channel, lock, asleep, suspended, ended };

struct time_split {
  [[nodiscard]] nanos& operator[](activity which) noexcept {
    return parts[std::to_underlying(which == activity::suspended ? activity::runnable : which)];
  }
  void add(const time_split& more) noexcept { std::ranges::transform(parts, more.parts, parts.begin(), std::plus{}); }

  [[nodiscard]] debug::wait_times to_times() const noexcept {
    return std::apply([](auto... each) { return debug::wait_times{std::chrono::nanoseconds{each}...}; }, parts);
  }

  std::array<nanos, 7> parts;
};

struct ledger {
  void change(activity next, nanos now, nanos slept = 0) noexcept {
    times[doing] += std::max<nanos>(now - since, 0) - slept;
    times[activity::syscall] += slept;
    doing = next;
    since = now;
    cpu_at_start = 0;
  }
  [[nodiscard]] thread_usage usage_at_start() const noexcept { return {cpu_at_start, sleeps_at_start}; }
  [[nodiscard]] bool has_thread() const noexcept {
    return doing == activity::running || doing == activity::syscall || doing == activity::suspended;
  }

  std::atomic<bool> busy;
  activity doing;
  name_table::index name;
  std::uint32_t session;  // the rest means nothing unless this is the current one
  std::uint32_t counted_in;
  std::uint32_t sleeps_at_start;
  nanos cpu_at_start;
  nanos since;
  time_split times;
};

class held_ledger {
 public:
  explicit held_ledger(goroutine& any) noexcept : held_(annex_part<ledger, waits_annex>(any)) {
    // Acquire: pairs with the destructor.
    for (unsigned round = 0; held_.busy.exchange(true, std::memory_order_acquire); ++round) {
      detail::real_atomics::back_off(round);
    }
  }
  held_ledger(const held_ledger&) = delete;
  held_ledger& operator=(const held_ledger&) = delete;
  // Release: publishes the ledger to its next holder.
  ~held_ledger() { held_.busy.store(false, std::memory_order_release); }

  ledger& operator*() const noexcept { return held_; }
  ledger* operator->() const noexcept { return &held_; }

 private:
  ledger& held_;
};

activity waiting_for(detail::wait_reason reason) noexcept {
  using enum detail::wait_reason;
  switch (reason) {
    case sleep: return activity::asleep;
    case io: return activity::network;
    case semaphore:
    case mutex:
    case write_lock:
    case read_lock:
    case condition:
    case wait_group: return activity::lock;
    default: return activity::channel;
  }
}

// Relaxed, here and below: in an event these are the reporter's own stores, and otherwise an event follows a change.
activity activity_in(const goroutine& subject, sched::g_status status) noexcept {
  switch (status) {
    case sched::g_status::running: return activity::running;
    case sched::g_status::runnable: return activity::runnable;
    case sched::g_status::waiting: return waiting_for(subject.reason.load(std::memory_order_relaxed));
    default: return activity::ended;
  }
}

activity activity_on(const machine& thread) noexcept {
  switch (thread.state.load(std::memory_order_relaxed)) {
    case sched::m_state::blocked: return activity::syscall;
    case sched::m_state::suspended: return activity::suspended;
    default: return activity::running;
  }
}

struct sum {
  void add(const sum& more) noexcept {
    goroutines += more.goroutines;
    times.add(more.times);
  }

  std::uint64_t goroutines;
  time_split times;
};

// The sums of ended goroutines, spread so that threads seldom meet.
struct alignas(64) shard {
  os::lock lock;
  std::uint32_t report;
  std::array<sum, name_table::capacity> settled;
  std::array<sum, name_table::capacity> late;
};

// Those have no names, and must not be added to the program's that have none.
bool is_debug_servers(const goroutine& one) noexcept {
  return sched::groups()[sched::group_index_of(one.lane())]->title() == debug::server_group;
}

class session {
 public:
  explicit session(std::uint32_t number) noexcept : number_(number) {}

  void on_goroutine(const machine& reporter, event_kind kind, goroutine& subject) noexcept {
    const nanos now = fast_now();
    const held_ledger own{subject};
    if (kind == event_kind::created || own->session != number_) {
      open(*own, is_debug_servers(subject) ? names_.intern(debug::server_group) : names_.intern(subject), now);
    }
    const bool ran_here = own->doing == activity::running && &reporter.running() == &subject;
    own->change(activity_in(subject, sched::status_after(kind)), now,
                ran_here ? own_sleep(own->usage_at_start(), now - own->since) : 0);
    if (kind == event_kind::resumed) note_usage(*own, now);
    if (kind == event_kind::ended) settle(*own, shards_[reporter.number % shards_.size()]);
  }

  // A goroutine that keeps its thread has no events of its own when that blocks, is suspended or goes on.
  void on_thread(const machine& reporter, const machine& thread) noexcept {
    goroutine& subject = thread.running();
    if (&subject == &thread.own) return;
    const held_ledger own{subject};
    const activity next = activity_on(thread);
    if (own->session != number_ || !own->has_thread() || own->doing == next) return;
    const nanos now = fast_now();
    nanos slept = 0;
    if (own->doing == activity::running && &reporter == &thread) {
      slept = own_sleep(own->usage_at_start(), now - own->since);
    } else if (own->doing == activity::running && next == activity::syscall) {
      slept = sleep_of(thread, own->usage_at_start(), now - own->since);
    }
    own->change(next, now, slept);
    if (next == activity::running && &reporter == &thread) note_usage(*own, now);
  }

  // Opens the ledgers of the goroutines that have had no event since the session began.
  void take_in_everyone() {
    sched::for_each_record([&](goroutine& each) {
      if (!is_alive(status_of(each))) return;
      const std::string name = sched::name_of(each);
      const detail::scope entered{detail::call::stays};
      const held_ledger own{each};
      if (own->session == number_) return;
      open(*own, names_.intern(is_debug_servers(each) ? debug::server_group : name), fast_now());
      own->doing = activity_in(each, status_of(each));
    });
    const detail::scope entered{detail::call::stays};
    for_each_worker([&](const machine& each) { on_thread(machine::of(entered.thread()), each); });
  }

  [[nodiscard]] debug::wait_report report() {
    ++reports_;
    for_each_shard([&](shard& each) {
      each.report = reports_;
      for (std::size_t name = 0, known = names_.size(); name != known; ++name) {
        if (each.late[name].goroutines != 0) each.settled[name].add(std::exchange(each.late[name], {}));
      }
    });
    debug::wait_report made;
    std::vector<sum> alive(name_table::capacity);
    std::vector<sum> ended(name_table::capacity);
    sched::for_each_record([&](goroutine& each) {
      const std::optional<sighting> seen = count(each);
      if (!seen) return;
      (seen->is_alive ? alive : ended)[seen->name].add({1, seen->times});
      if (seen->is_alive) made.goroutines.push_back({seen->id, sched::name_of(each), seen->times.to_times()});
      // It has ended meanwhile, and the name is its successor's or is gone.
      if (seen->is_alive && (id_of(each) != seen->id || made.goroutines.back().name.empty())) {
        made.goroutines.back().name = names_[seen->name];
      }
    });
    for_each_shard([&](const shard& each) {
      for (std::size_t name = 0, known = names_.size(); name != known; ++name) ended[name].add(each.settled[name]);
    });
    for (name_table::index name = 0; name != names_.size(); ++name) {
      if (alive[name].goroutines + ended[name].goroutines == 0) continue;
      alive[name].times.add(ended[name].times);
      made.names.push_back(
          {std::string{names_[name]}, alive[name].goroutines, ended[name].goroutines, alive[name].times.to_times()});
    }
    made.length = std::chrono::nanoseconds{fast_now() - began_};
    return made;
  }

 private:
  struct sighting {
    std::uint64_t id;
    bool is_alive;  // not if it has handed over its result, and has only its last event to come
    name_table::index name;
    time_split times;
  };

  void open(ledger& fresh, name_table::index name, nanos now) const noexcept {
    fresh.session = number_;
    fresh.doing = activity::runnable;
    fresh.name = name;
    fresh.counted_in = 0;
    fresh.since = now;
    fresh.cpu_at_start = 0;
    fresh.times = {};
  }

  static void note_usage(ledger& running, nanos now) noexcept {
    const thread_usage usage = usage_at(now);
    running.cpu_at_start = usage.cpu;
    running.sleeps_at_start = usage.sleeps;
  }

  static void settle(const ledger& closed, shard& into) noexcept {
    const os::locked guard{into.lock};
    const bool counted = closed.counted_in != 0 && closed.counted_in == into.report;
    (counted ? into.late : into.settled)[closed.name].add({1, closed.times});
  }

  [[nodiscard]] std::optional<sighting> count(goroutine& any) const noexcept {
    if (status_of(any) == sched::g_status::idle) return std::nullopt;
    const detail::scope entered{detail::call::stays};
    const held_ledger own{any};
    if (own->session != number_ || own->doing == activity::ended) return std::nullopt;
    own->counted_in = reports_;
    sighting seen{id_of(any), is_alive(status_of(any)), own->name, own->times};
    seen.times[own->doing] += std::max<nanos>(fast_now() - own->since, 0);
    return seen;
  }

  template <std::invocable<shard&> Visit>
  void for_each_shard(Visit visit) noexcept {
    for (std::size_t index = 0; index != shards_.size(); ++index) {
      const detail::scope entered{detail::call::stays};
      const os::locked guard{shards_[index].lock};
      visit(shards_[index]);
    }
  }

  std::uint32_t number_;
  std::uint32_t reports_ = 0;
  nanos began_ = fast_now();
  name_table names_;
  os::mapped_array<shard> shards_{16, "wait times"};
};

constinit std::mutex control;  // guards the three below; `current` changes only while nothing observes
constinit std::size_t recorders = 0;
constinit std::uint32_t sessions = 0;
constinit session* current = nullptr;

void time_waits(machine& reporter, const sched::event& happened) noexcept {
  if (happened.g != nullptr) return current->on_goroutine(reporter, happened.kind, *happened.g);
  if (happened.kind == event_kind::thread_changed || happened.kind == event_kind::attached) {
    current->on_thread(reporter, *happened.m);
  }
}

void end_session() noexcept {
  sched::unsubscribe(time_waits);
  delete std::exchange(current, nullptr);
}

void begin_session() {
  current = new session{++sessions};
  sched::subscribe(time_waits);
  try {
    current->take_in_everyone();
  } catch (...) {
    end_session();
    throw;
  }
}

}  // namespace
}  // namespace weft::diag

namespace weft::debug {

wait_recorder::wait_recorder() {
  diag::calibrate_fast_clock();
  const std::lock_guard guard{diag::control};
  const detail::race::hidden hidden;
  if (diag::recorders == 0) diag::begin_session();
  ++diag::recorders;
}

wait_recorder::~wait_recorder() {
  const std::lock_guard guard{diag::control};
  const detail::race::hidden hidden;
  if (--diag::recorders == 0) diag::end_session();
}

wait_report wait_recorder::report() const {
  const std::lock_guard guard{diag::control};
  const detail::race::hidden hidden;
  wait_report made = diag::current->report();
  std::ranges::sort(made.goroutines, {}, &goroutine_waits::id);
  std::ranges::sort(made.names, std::greater{}, [](const named_waits& each) { return each.times.total(); });
  return made;
}

}  // namespace weft::debug
