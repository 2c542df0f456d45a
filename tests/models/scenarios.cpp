// What the checker runs. Plain variables need no marking: a data race on any, the runtime's too, is a failure.
// So is a thread or a goroutine that never finishes.
#include "modelled.hpp"

#include <weft/chan.hpp>
#include <weft/condition_variable.hpp>
#include <weft/context.hpp>
#include <weft/detail/event.hpp>
#include <weft/goroutine.hpp>
#include <weft/mutex.hpp>
#include <weft/once.hpp>
#include <weft/select.hpp>
#include <weft/semaphore.hpp>
#include <weft/shared_mutex.hpp>
#include <weft/thread.hpp>
#include <weft/timer.hpp>
#include <weft/wait_group.hpp>

#include "kernel.hpp"
#include "preempt/retake.hpp"
#include "preempt/solo_watch.hpp"
#include "runtime.hpp"
#include "sched/double_buffer.hpp"
#include "sched/group_life.hpp"
#include "sched/worker.hpp"

namespace weft::models {
namespace {

using sched::m_role;
using sched::machine;

// It lasts as long as the execution.
template <class T, class... Arguments>
T& make(Arguments&&... arguments) {
  return *::new (kernel::allocate(sizeof(T))) T{std::forward<Arguments>(arguments)...};
}

template <std::invocable Body>
void start_thread(const Body& body, machine* record) {
  record->random.seed(choose(UINT32_MAX));  // for the order of cases and of victims
  add_thread([](void* stored) { (*static_cast<Body*>(stored))(); }, &make<Body>(body), record);
}

template <std::invocable Body>
auto as_task(const Body& body) {
  kernel::begin_task();
  return [body] {
    body();
    kernel::end_task();
  };
}

template <std::invocable Body>
void plain_thread(const Body& body) {
  start_thread(as_task(body), &sched::register_thread(m_role::plain));
}

template <std::invocable Body>
void start(const Body& body) {
  weft::go(as_task(body));
}

// Workers come first, so that a thread's id is its index.
void add_workers(int count, sched::processor_group& home = sched::main_group) {
  for (; count != 0; --count) {
    machine& m = sched::register_thread(m_role::worker, home);
    m.thread_id = static_cast<pid_t>(m.number) - 2;
    start_thread([&m] { sched::run_worker(m); }, &m);
  }
}

void start_runtime(int procs, int workers) {
  static_cast<void>(sched::register_thread(m_role::plain));
  require(sched::main_group.poller.open(1) == 0, "the poller did not open");
  os::set_usable_cpus(1 + choose(2));
  set_max_procs(procs);
  for (sched::processor* const p : sched::main_group.processors()) p->sharing_credit.store(choose(2) == 0 ? 0 : 8);
  add_workers(workers);
}

// So that what comes next may fall anywhere in the other threads' work.
void dawdle() {
  for (unsigned left = choose(2) == 0 ? choose(8) : choose(128); left != 0; --left) let_others_run();
}

std::chrono::microseconds short_time() { return std::chrono::microseconds{20U << choose(5)}; }

priority any_priority() { return choose(2) == 0 ? priority::normal : sched::all_priorities[choose(3)]; }

// Single pieces.

// Every item is taken once, with what the owner wrote in it, while the ring wraps.
void ring() {
  constexpr std::uint32_t capacity = 4;
  auto& queue = make<sched::basic_run_ring<detail::real_atomics, int, capacity>>();
  const auto consume = [](int* item) {
    require(item != nullptr && std::exchange(*item, 0) == 1, "an item was taken twice, or never queued");
    kernel::end_task();
  };
  plain_thread([&queue, consume] {
    for (int& item : make<std::array<int, 7>>()) {
      if (queue.size() == capacity || choose(4) == 0) {
        if (int* const taken = queue.pop()) consume(taken);
      }
      while (queue.size() == capacity) let_others_run();
      kernel::begin_task();
      item = 1;
      queue.push(&item);
    }
    while (int* const taken = queue.pop()) consume(taken);
  });
  for (int thief = 0; thief != 2; ++thief) {
    plain_thread([&queue, consume] {
      for (int visit = 0; visit != 3; ++visit) {
        require(static_cast<std::int32_t>(queue.size()) >= 0, "the head was seen past the tail");
        std::array<int*, capacity / 2> taken{};
        std::ranges::for_each(std::span{taken}.first(queue.take_half(taken)), consume);
      }
    });
  }
}

// A thief's reads come before the owner's reuse of the slots. Relacy never lets a load see a later store, so a plain
// variable stands for the slots.
void ring_reuse() {
  auto& queue = make<sched::basic_run_ring<detail::real_atomics, int, 2>>();
  int& slot = make<int>();
  queue.push(&slot);
  plain_thread([&] {
    while (queue.size() != 0) let_others_run();
    slot = 1;
  });
  plain_thread([&] {
    std::array<int*, 1> taken{};
    require(slot == 0 && queue.take_half(taken) == 1, "the slot was reused early");
  });
}

void doze_by_chance(detail::thread_state& self) {
  if (choose(4) != 0) return;
  const detail::sleeping sleeps{self};
  for (unsigned left = choose(8); left != 0; --left) let_others_run();
}

// The bias comes with the second turn in a row. Threads hold one lock, or the second inside the first.
void biased_lock() {
  struct guarded {
    detail::basic_biased_lock<0, 1> lock;
    int count = 0;
  };
  auto& locks = make<std::array<guarded, 2>>();
  for (unsigned left = 2 + choose(2); left != 0; --left) {
    plain_thread([&locks] {
      detail::thread_state& self = *detail::this_thread();
      for (int turn = 0; turn != 6; ++turn) {
        const unsigned first = choose(2);
        const auto held = std::span{locks}.subspan(first, 1 + choose(2 - first));
        for (guarded& each : held) each.lock.lock(self);
        for (guarded& each : held) ++each.count;
        for (guarded& each : held) each.lock.unlock(self);
        doze_by_chance(self);
      }
    });
  }
}

// Solos begin and end while threads take a lock that never gets a bias.
void solos() {
  auto& lock = make<detail::biased_lock>();
  int& count = make<int>();
  auto& takers = make<std::array<machine*, 3>>();
  for (machine*& each : takers) {
    each = &sched::register_thread(m_role::plain);
    const auto take_turns = [&lock, &count, each] {
      for (int turn = 0; turn != 3; ++turn) {
        for (unsigned left = choose(8); left != 0; --left) let_others_run();
        lock.lock(*each);
        ++count;
        lock.unlock(*each);
        doze_by_chance(*each);
      }
    };
    start_thread(as_task(take_turns), each);
  }
  if (choose(2) == 0) preempt::begin_solo(*takers[0]);
  plain_thread([&takers] {
    for (int left = 4; left != 0; --left) {
      if (!detail::solo.is_on()) preempt::begin_solo(*takers[choose(3)]);
      for (unsigned pause = choose(8); pause != 0; --pause) let_others_run();
    }
  });
}

void futex_lock() {
  os::set_usable_cpus(1 + choose(2));
  auto& lock = make<os::lock>();
  int& count = make<int>();
  for (int left = 3; left != 0; --left) {
    plain_thread([&] {
      for (int turn = 0; turn != 2; ++turn) {
        const os::locked guard{lock};
        ++count;
      }
    });
  }
}

// Two threads take turns. A wait may time out, but no ring is lost.
void bell() {
  auto& bells = make<std::array<os::bell, 2>>();
  int& turns = make<int>();
  bells[0].ring();
  for (const unsigned own : {0U, 1U}) {
    plain_thread([&, own] {
      for (int turn = 0; turn != 2; ++turn) {
        if (!bells[own].wait(os::now() + 50 * os::microsecond, 10 * os::microsecond)) bells[own].wait();
        require(turns++ == 2 * turn + static_cast<int>(own), "a bell rang by itself");
        bells[1 - own].ring();
      }
    });
  }
}

// A thread works on its P inside its scopes, and two others whenever they have frozen it.
void freezing() {
  set_membarrier(choose(3) == 0 ? membarrier::refused : membarrier::paired);
  int& processor = make<int>();
  machine& owner = sched::register_thread(m_role::worker);
  owner.in_runtime.store(false);
  const auto come_and_go = [&processor] {
    for (int turn = 0; turn != 3; ++turn) {
      const detail::scope entered{detail::call::stays};
      ++processor;
    }
  };
  start_thread(as_task(come_and_go), &owner);
  for (int left = 2; left != 0; --left) {
    plain_thread([&] {
      if (!sched::freeze(owner)) return;
      ++processor;
      sched::thaw(owner);
    });
  }
}

// A reader never passes off a torn value.
void double_buffer() {
  using pair = std::array<std::uint64_t, 2>;
  auto& shared = make<sched::double_buffer<detail::real_atomics, pair>>();
  plain_thread([&shared] {
    for (std::uint64_t version = 1; version != 4; ++version) shared.publish({version, version});
  });
  plain_thread([&shared] {
    require(shared.read([](const pair& value) { return value[0] == value[1]; }), "a torn value passed for whole");
  });
}

// The whole scheduler.

// Work from a plain thread meets workers that are on their way to sleep.
void dispatching() {
  const int procs = 1 + static_cast<int>(choose(2));
  start_runtime(procs, procs);
  plain_thread([] {
    for (int left = 2; left != 0; --left) {
      dawdle();
      int& given = make<int>(1);
      weft::go({.priority = any_priority()}, as_task([&given] { require(given-- == 1, "a goroutine ran twice"); }));
    }
  });
}

// The first of two goroutines waits for the second, so the spinner that finds work must call another.
void spreading() {
  start_runtime(2, 2);
  plain_thread([] {
    auto& second_ran = make<kernel::flag>();
    dawdle();
    start([&second_ran] { second_ran.await(); });
    start([&second_ran] { second_ran.raise(); });
  });
}

// Queues a goroutine and blocks its thread, so that one runs only if a thief is called.
void block_on_children(int generations) {
  if (generations == 0) return;
  auto& done = make<kernel::flag>();
  dawdle();
  start([&done, generations] {
    block_on_children(generations - 1);
    done.raise();
  });
  start([] {});  // nobody is called for the one in run_next
  done.await();
}

void stealing() {
  const int procs = 2 + static_cast<int>(choose(2));
  start_runtime(procs, procs);
  start([procs] { block_on_children(procs - 1); });
}

// Several timers fire at once, and a thief meets their P at the prompt ring.
void waking_together() {
  start_runtime(2, 2);
  const auto deadline = weft::now() + std::chrono::milliseconds{2};
  start([deadline] {
    for (int left = 3; left != 0; --left) after_func(deadline - weft::now(), as_task([] {}));
  });
}

// A goroutine may be woken, and stolen, before it has left its stack.
void parking() {
  start_runtime(2, 2);
  const chan<int*> there;
  const chan<int*> back{choose(2)};
  const auto ask = [=] {
    for (int value = 0; value != 2;) {
      there.send(&value);
      require(back.recv() == &value, "the wrong value came back");
    }
    there.close();
  };
  const bool locked = choose(4) == 0;
  start([=] {
    if (locked) lock_os_thread();
    for (int* const value : there) {
      ++*value;
      back.send(value);
    }
    if (locked) unlock_os_thread();
  });
  choose(2) == 0 ? start(ask) : plain_thread(ask);
}

// Two senders and a time limit compete for one select. A sender destroys its channel as soon as it can.
void selecting() {
  start_runtime(2, 2);
  auto& channels = make<std::array<chan<int>, 2>>();
  const auto receive = [&channels] {
    std::array<chan<int>, 2> open = channels;
    int sum = 0;
    const auto add = [&sum](std::optional<int> value) { sum += *value; };
    for (bool hurried = choose(2) == 0; open[0] || open[1]; hurried = false) {
      const std::size_t chosen = hurried
                                     ? select(on_recv(open[0], add), on_recv(open[1], add), on_timeout(short_time()))
                                     : select(on_recv(open[0], add), on_recv(open[1], add));
      if (chosen != 2) open[chosen] = chan<int>{nullptr};
    }
    require(sum == 3, "a value was lost, or received twice");
  };
  choose(3) == 0 ? plain_thread(receive) : start(receive);
  start([&channels] { select(on_send(channels[0], 1)); });
  plain_thread([&channels] {
    dawdle();
    channels[1].send(2);
  });
}

// Whoever ends a select through one channel may destroy the other.
void select_then_destroy() {
  start_runtime(1, 1);
  const chan<int> used;
  auto& unused = make<chan<int>>();
  start([used, &unused] { select(on_recv(used), on_recv(unused)); });
  plain_thread([used, &unused] {
    while (!used.try_send(1)) let_others_run();
    unused = chan<int>{nullptr};
  });
}

void locking() {
  start_runtime(2, 2);
  auto& lock = make<mutex>();
  int& count = make<int>();
  const auto take_turns = [&] {
    for (int turn = 0; turn != 2; ++turn) {
      if (choose(2) == 0 || !lock.try_lock_for(short_time())) lock.lock();
      ++count;
      if (choose(4) == 0) kernel::pass_time(2 * os::millisecond);  // the waiters starve
      if (choose(2) == 0) yield();
      lock.unlock();
    }
  };
  start(take_turns);
  start(take_turns);
  plain_thread(take_turns);
}

// The other ways to wait, each around a count of its own. The last waiter destroys them at once.
void coordinating() {
  struct objects {
    semaphore permit{1};
    shared_mutex table;
    mutex lock;
    condition_variable changed;
    wait_group finished;
    std::array<int, 3> counts{};
  };
  start_runtime(2, 2);
  auto* const shared = new objects;
  const auto take_part = [shared] {
    auto& [permit, table, lock, changed, finished, counts] = *shared;
    permit.acquire();
    ++counts[0];
    permit.release();
    {
      const std::lock_guard writing{table};
      ++counts[1];
    }
    {
      const std::shared_lock reading{table};
      require(counts[1] != 0, "a reader missed a write");
    }
    {
      std::unique_lock held{lock};
      if (++counts[2] == 2) changed.notify_one();
      while (counts[2] != 2) changed.wait(held);
    }
    finished.done();
  };
  shared->finished.add(2);
  start(take_part);
  plain_thread(take_part);
  start([shared] {
    shared->finished.wait();
    require(shared->counts == std::array{2, 2, 2}, "a wait ended early");
    delete shared;
  });
}

// Readers come and go through the stripes, one of them on another's stripe, while a writer closes those
// and they open again.
void striping() {
  start_runtime(1, 0);
  auto& table = make<shared_mutex>();
  int& value = make<int>();
  const std::array readers{&sched::register_thread(m_role::plain), &sched::register_thread(m_role::plain)};
  for (unsigned turn = 0, turns = 32 - choose(3); turn != turns; ++turn) {
    detail::weft_this_thread = readers[turn % 2];
    const std::shared_lock reading{table};
  }
  const bool inherits = choose(2) == 0;
  if (inherits) table.lock_shared();
  for (machine* const reader : readers) {
    const auto read = [&table, &value, leaves = inherits && reader == readers[0]] {
      if (leaves) table.unlock_shared();
      for (int turn = 0; turn != 12; ++turn) {
        const std::shared_lock reading{table};
        require(value % 2 == 0, "a reader met a writer");
      }
    };
    start_thread(as_task(read), reader);
  }
  plain_thread([&] {
    dawdle();
    const std::lock_guard writing{table};
    value += 2;
  });
  plain_thread([&] {
    for (unsigned left = choose(16); left != 0; --left) dawdle();
    const std::shared_lock reading{table};
    require(value % 2 == 0, "a late reader met a writer");
  });
}

// A channel that holds a value, or is closed, at every instant is never found idle by those who only peek at it.
void peeking() {
  start_runtime(1, 0);
  const chan<int> values{1};
  values.send(1);
  plain_thread([values] {
    values.close();
    values.recv();
  });
  plain_thread([values] {
    dawdle();
    require(detail::chan_access::core(values)->may_receive(), "a peek found a channel neither full nor closed");
    require(select(on_recv(values), otherwise()) == 0, "a select found a channel neither full nor closed");
  });
}

// One thread sends and then reads a flag, the other sets that and then peeks: they cannot both miss the other.
void crossing() {
  start_runtime(1, 0);
  const chan<int> values{1};
  auto& flag = make<std::atomic<bool>>();
  auto& misses = make<std::atomic<int>>();
  const auto count_miss = [&misses] { require(misses.fetch_add(1) == 0, "a peek missed an earlier send"); };
  machine& sender = sched::register_thread(m_role::plain);
  if (choose(2) == 0) preempt::begin_solo(sender);
  start_thread(as_task([=, &flag] {
                 values.send(1);
                 if (!flag.load()) count_miss();
               }),
               &sender);
  plain_thread([=, &flag] {
    for (unsigned left = choose(32); left != 0; --left) let_others_run();
    flag.store(true);
    if (!values.try_recv()) count_miss();
  });
}

// Each of these has a path that takes no lock, and must show what was written before.
void publishing() {
  start_runtime(1, 0);
  auto& first = make<once>();
  auto& happened = make<detail::event>();
  auto& values = make<std::array<int, 3>>();
  const context parent = with_cancel(context::background());
  const context child = with_cancel(parent);
  const auto initialise = [&] {
    first.call([&] { ++values[0]; });
    require(values[0] == 1, "a once ran twice");
  };
  plain_thread([=, &happened, &values] {
    initialise();
    values[1] = 1;
    happened.set();
    values[2] = 1;
    parent.cancel();
  });
  plain_thread([=, &happened, &values] {
    dawdle();
    initialise();
    if (happened.is_set()) require(values[1] == 1, "an event came before its cause");
    if (choose(2) == 0 ? child.err() : child.wait()) require(values[2] == 1, "a context ended before its cause");
  });
}

// When cancel() returns every descendant has ended, even if another cancel did the work, or children come and go.
void cancelling() {
  start_runtime(1, 0);
  const context root = with_cancel(context::background());
  const context leaf = with_cancel(root);
  int& calls = make<int>();
  auto count_call = [&calls] { ++calls; };
  make<std::stop_callback<decltype(count_call)>>(leaf.stop_token(), count_call);
  for (int left = 2; left != 0; --left) {
    plain_thread([=, &calls] {
      dawdle();
      root.cancel();
      require(calls == 1 && leaf.err(), "a descendant, or its callback, outlived cancel()");
    });
  }
  plain_thread([=] {
    const context late = with_cancel(root);
    if (choose(2) == 0) static_cast<void>(late.wait());
  });
}

// The last handle to go frees the channel.
void sharing() {
  start_runtime(1, 0);
  const chan<int> first{1};
  auto& handles = make<std::array<chan<int>, 2>>(first, first);
  for (chan<int>& own : handles) {
    plain_thread([&own] {
      require(own.capacity() == 1, "the channel has been freed");
      own = chan<int>{nullptr};
    });
  }
}

// Timers are armed while the watcher comes and goes, and by a goroutine that then blocks its thread.
void timing() {
  start_runtime(2, 2);
  // With a descriptor registered, the running Ps poll too, and may use up the watcher's alarm.
  sched::main_group.poller.count(static_cast<int>(choose(2)));
  const auto arm_and_block = [] {
    dawdle();
    auto& fired = make<kernel::flag>();
    after_func(short_time(), [&fired] { fired.raise(); });
    fired.await();
  };
  if (choose(2) == 0) start([] { sleep_for(short_time()); });
  choose(2) == 0 ? start(arm_and_block) : plain_thread(arm_and_block);
}

// The alarm of a timer that has gone rings just as another is armed. The watcher stays, and must not miss that one.
void spent_alarm() {
  start_runtime(1, 1);
  plain_thread([] {
    dawdle();
    sched::main_group.poller.wake_by(os::now());
    for (unsigned left = choose(4); left != 0; --left) let_others_run();
    after_func(short_time(), as_task([] {}));
  });
}

// Each round comes a slice after the last. One of them unblocks whoever waits for the flag.
void add_monitor(bool signals_work, kernel::flag& unblocked) {
  const auto make_rounds = [signals_work, &unblocked] {
    preempt::retaker monitor{machine::of(*detail::this_thread()), sched::main_group, signals_work};
    dawdle();
    for (unsigned round = 0, last_blocked = choose(6); round != 6; ++round) {
      if (round == last_blocked) unblocked.raise();
      preempt::retaker::outcome found;
      kernel::pass_time(11 * os::millisecond);
      monitor.round(os::now(), found);
    }
  };
  start_thread(make_rounds, &sched::register_thread(m_role::helper));
}

// The monitor takes and lends the P of goroutines that go in and out of the runtime, compute, and block.
void retaking() {
  set_membarrier(choose(3) == 0 ? membarrier::refused : membarrier::paired);
  kernel::set_computing(choose(2) == 0);
  start_runtime(1, 2);
  auto& unblocked = make<kernel::flag>();
  const chan<int> values{1};
  start([values, &unblocked] {
    dawdle();
    start([values] { require(values.recv() == 1, "a value was lost"); });
    start([] { sleep_for(short_time()); });
    if (choose(2) == 0) unblocked.await();
    weft::go({.priority = any_priority()}, as_task([] { yield(); }));
    values.send(1);
    yield();
  });
  add_monitor(false, unblocked);
}

// Goroutines that compute are suspended, by the signal or in a call that keeps its thread, and all are resumed.
void suspending() {
  kernel::set_computing(true);
  start_runtime(1 + static_cast<int>(choose(2)), 3);
  const auto compute = [] {
    for (int left = 6; left != 0; --left) {
      dawdle();
      choose(4) == 0 ? static_cast<void>(goroutine_id()) : take_suspension_signal();
    }
    if (choose(2) == 0) sleep_for(short_time());
  };
  for (int left = 3; left != 0; --left) weft::go({.priority = any_priority()}, as_task(compute));
  add_monitor(true, make<kernel::flag>());
}

// What the governor does, with any choice of who rests.
void narrow_to_one() {
  sched::main_group.width.store(1, std::memory_order_relaxed);
  for (sched::processor* const p : sched::main_group.processors()) {
    p->resting.store(choose(4) != 0, std::memory_order_relaxed);
  }
}

// The group narrows to one P at any moment, and stays so: that P must get to all the work and the timers.
void narrowing() {
  start_runtime(2, 2);
  const auto work = [] {
    start([] { yield(); });
    sleep_for(short_time());
  };
  start(work);
  plain_thread([work] {
    dawdle();
    narrow_to_one();
    dawdle();
    weft::go({.priority = any_priority()}, as_task(work));
  });
}

// A P stops with a backlog, while the one that goes on never runs dry, and so never steals.
void resting_backlog() {
  start_runtime(2, 2);
  auto& has_run = make<std::atomic<bool>>();
  start([&has_run] {
    while (!has_run.load(std::memory_order_relaxed)) yield();
  });
  start([&has_run] {
    dawdle();
    start([&has_run] { has_run.store(true, std::memory_order_relaxed); });
    const detail::scope entered{detail::call::stays};
    sched::processor& p = *machine::of(entered.thread()).p();
    // As if the ring had been crowded, the backlog had just had its turn, and the monitor had asked for upkeep.
    p.last_backlog_turn = os::now();
    if (sched::goroutine* const child = p.take_next()) p.unstarted.push(entered.thread(), *child);
    narrow_to_one();
    p.picks_to_upkeep = 0;
  });
}

// The only P takes from its ring with plain stores, until a second one is made.
void second_processor() {
  set_membarrier(membarrier::anywhere);
  start_runtime(1, 2);
  start([] {
    for (int left = 4; left != 0; --left) start([] { yield(); });
  });
  plain_thread([] {
    dawdle();
    set_max_procs(2);
    if (choose(2) == 0) set_max_procs(1);
  });
}

// A group closes while its goroutine is woken by a plain thread, or by a timer.
void closing() {
  start_runtime(2, 1);
  sched::processor_group& group = sched::open_group(sched::group_kind::dedicated, "closing", 1, {});
  add_workers(1, group);
  const chan<int> values;
  start([values, &group] {
    sched::move_caller_to(group);
    if (choose(2) == 0) sleep_for(short_time());
    values.recv();
  });
  plain_thread([values] {
    dawdle();
    values.send(1);
  });
  plain_thread([&group] {
    dawdle();
    sched::close_group(group);
  });
}

// What an observer uses is set up before it is first called, and may go once it has been removed.
void observing() {
  start_runtime(1, 1);
  static bool is_set_up = false;
  static constexpr sched::observer observe = [](machine& /*reporter*/, const sched::event& /*happened*/) noexcept {
    require(is_set_up, "an observer was called too early, or too late");
  };
  start([] {
    for (int left = 4; left != 0; --left) yield();
  });
  plain_thread([] {
    dawdle();
    is_set_up = true;
    sched::subscribe(observe);
    dawdle();
    sched::unsubscribe(observe);
    is_set_up = false;
  });
}

constexpr std::array all{
    scenario{"ring", ring, 6000},
    scenario{"ring_reuse", ring_reuse, 400},
    scenario{"biased_lock", biased_lock, 6000},
    scenario{"solos", solos, 6000},
    scenario{"futex_lock", futex_lock, 2000},
    scenario{"bell", bell, 2000},
    scenario{"freezing", freezing, 4000},
    scenario{"double_buffer", double_buffer, 4000},
    scenario{"dispatching", dispatching, 4000},
    scenario{"stealing", stealing, 4000},
    scenario{"spreading", spreading, 4000},
    scenario{"waking_together", waking_together, 4000},
    scenario{"parking", parking, 4000},
    scenario{"selecting", selecting, 4000},
    scenario{"select_then_destroy", select_then_destroy, 2000},
    scenario{"locking", locking, 2000},
    scenario{"coordinating", coordinating, 2000},
    scenario{"striping", striping, 1000},
    scenario{"peeking", peeking, 2000},
    scenario{"crossing", crossing, 2000},
    scenario{"publishing", publishing, 2000},
    scenario{"cancelling", cancelling, 2000},
    scenario{"sharing", sharing, 400},
    scenario{"timing", timing, 4000},
    scenario{"spent_alarm", spent_alarm, 2000},
    scenario{"retaking", retaking, 4000},
    scenario{"suspending", suspending, 2000},
    scenario{"narrowing", narrowing, 4000},
    scenario{"resting_backlog", resting_backlog, 2000},
    scenario{"second_processor", second_processor, 4000},
    scenario{"closing", closing, 4000},
    scenario{"observing", observing, 2000},
};

}  // namespace

std::span<const scenario> scenarios() noexcept { return all; }

}  // namespace weft::models
