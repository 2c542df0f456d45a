// Twelve programs, each with a kind of bug that is common in real Go code and with its correction. Every bug needs an
// unlucky schedule. None is a data race, so the sanitizers pass them all.
#include <array>
#include <shared_mutex>

#include "support/simulation.hpp"

namespace weft_test {
namespace {

using enum sim::failure_kind;

void require(bool holds, const char* what) {
  if (!holds) throw test_error{what};
}

void concurrently(std::invocable auto first, std::invocable auto second) {
  weft::wait_group both;
  both.go(first);
  both.go(second);
  both.wait();
}

// Blocking bugs

// The caller gives up at the very moment of the reply, and nobody is left to receive it.
void reply_after_timeout(bool fixed) {
  const weft::chan<int> reply{fixed ? 1 : 0};
  weft::go([reply] {
    weft::sleep_for(5s);
    reply.send(42);
  });
  weft::select(weft::on_recv(reply), weft::on_timeout(5s));
  sim::wait_idle();
}

// Two transfers take the same two locks in opposite orders.
void opposite_lock_orders(bool fixed) {
  std::array<weft::mutex, 2> accounts;
  const auto transfer = [&](std::size_t from, std::size_t to) {
    const std::lock_guard first{accounts[fixed ? std::min(from, to) : from]};
    const std::lock_guard second{accounts[fixed ? std::max(from, to) : to]};
  };
  concurrently([&] { transfer(0, 1); }, [&] { transfer(1, 0); });
}

// A reader takes its lock twice. A writer that comes in between keeps it out, and waits for it.
void read_lock_taken_twice(bool fixed) {
  weft::shared_mutex table;
  const auto size = [&] { const std::shared_lock reading{table}; };
  const auto describe = [&] {
    std::shared_lock reading{table};
    if (fixed) reading.unlock();
    size();
  };
  concurrently(describe, [&] { const std::lock_guard writing{table}; });
}

// An event is sent under the lock that its receiver takes between events.
void send_under_lock(bool fixed) {
  weft::mutex state;
  const weft::chan<int> events{1};
  const auto publish = [&] {
    for (int event = 0; event != 3; ++event) {
      std::unique_lock guard{state};
      if (fixed) guard.unlock();
      events.send(event);
    }
    events.close();
  };
  concurrently(publish, [&] {
    while (events.recv()) const std::lock_guard guard{state};
  });
}

// The flag is set without the lock, so the notification can fall between the test and the wait.
void lost_notification(bool fixed) {
  weft::mutex lock;
  weft::condition_variable changed;
  std::atomic<bool> stopped = false;
  const auto await_stop = [&] {
    std::unique_lock guard{lock};
    while (!stopped) changed.wait(guard);
  };
  concurrently(await_stop, [&] {
    const auto guard = fixed ? std::unique_lock{lock} : std::unique_lock<weft::mutex>{};
    stopped = true;
    changed.notify_all();
  });
}

// The way out for a session that has just been closed forgets to unlock.
void unlock_missed_on_rare_path(bool fixed) {
  weft::mutex lock;
  bool closed = false;
  const auto write = [&] {
    lock.lock();
    if (closed && !fixed) return;
    lock.unlock();
  };
  concurrently(write, [&] {
    const std::lock_guard guard{lock};
    closed = true;
  });
  const std::lock_guard cleaning_up{lock};
}

// The worker obeys the context, and its feeder does not: it is left with a job that nobody will take.
void feeder_ignores_cancellation(bool fixed) {
  const weft::context serving = weft::with_cancel({});
  const weft::chan<int> jobs;
  weft::go([=] {
    for (int job = 0; job != 3 && !serving.err(); ++job) {
      static_cast<void>(jobs.send(fixed ? serving : weft::context{}, job));
    }
  });
  const auto work = [&] {
    while (jobs.recv(serving)) {
    }
  };
  concurrently(work, [&] { serving.cancel(); });
}

// Bugs that block nothing

// Each task counts itself in, so the wait can end before one has begun.
void add_after_wait(bool fixed) {
  const auto tasks = std::make_shared<weft::wait_group>();
  const auto finished = std::make_shared<std::atomic<int>>();
  for (int task = 0; task != 3; ++task) {
    if (fixed) tasks->add();
    weft::go([=] {
      if (!fixed) tasks->add();
      ++*finished;
      tasks->done();
    });
  }
  tasks->wait();
  require(*finished == 3, "the wait ended early");
}

// Both callers find the channel open.
void close_checked_twice(bool fixed) {
  const weft::chan<bool> stopping;
  weft::once only;
  const auto stop = [&] {
    if (fixed) return only.call([&] { stopping.close(); });
    if (!stopping.closed()) stopping.close();
  };
  concurrently(stop, stop);
}

// The subscriber leaves between the publisher's look at the list and its send.
void send_to_closed_subscriber(bool fixed) {
  weft::mutex lock;
  bool subscribed = true;
  const weft::chan<int> updates{1};
  const auto publish = [&] {
    std::unique_lock guard{lock};
    if (!subscribed) return;
    if (!fixed) guard.unlock();
    updates.try_send(1);
  };
  concurrently(publish, [&] {
    const std::lock_guard guard{lock};
    subscribed = false;
    updates.close();
  });
}

// When a tick and the stop are both ready, select may take the tick.
void tick_after_stop(bool fixed) {
  const weft::context running = weft::with_timeout({}, 25s);
  const weft::ticker every{10s};
  while (weft::select(weft::on_done(running), weft::on_recv(every.channel())) != 0) {
    if (fixed && running.err()) break;
    require(!running.err(), "a round began after the stop");
    weft::sleep_for(12s);
  }
}

// Readiness is announced before the last of the state is there.
void ready_before_initialised(bool fixed) {
  const weft::chan<bool> ready;
  std::atomic<int> port = 0;
  const auto start = [&] {
    if (fixed) port = 8080;
    ready.close();
    port = 8080;
  };
  concurrently(start, [&] {
    ready.recv();
    require(port != 0, "the port is not known yet");
  });
}

struct bug {
  const char* name;
  void (*program)(bool fixed);
  sim::failure_kind kind;
  const char* symptom;
};

const std::array bugs{
    bug{"reply_after_timeout", reply_after_timeout, leak, "[chan send"},
    bug{"opposite_lock_orders", opposite_lock_orders, deadlock, "[sync.Mutex.Lock"},
    bug{"read_lock_taken_twice", read_lock_taken_twice, deadlock, "[sync.RWMutex.RLock"},
    bug{"send_under_lock", send_under_lock, deadlock, "[chan send"},
    bug{"lost_notification", lost_notification, deadlock, "[sync.Cond.Wait"},
    bug{"unlock_missed_on_rare_path", unlock_missed_on_rare_path, deadlock, "[sync.Mutex.Lock"},
    bug{"feeder_ignores_cancellation", feeder_ignores_cancellation, leak, "[chan send"},
    bug{"add_after_wait", add_after_wait, exception, "the wait ended early"},
    bug{"close_checked_twice", close_checked_twice, exception, "close of a closed channel"},
    bug{"send_to_closed_subscriber", send_to_closed_subscriber, exception, "closed channel"},
    bug{"tick_after_stop", tick_after_stop, exception, "a round began after the stop"},
    bug{"ready_before_initialised", ready_before_initialised, exception, "the port is not known yet"},
};

class bugs_solo : public simulated_test, public testing::WithParamInterface<std::size_t> {
 protected:
  [[nodiscard]] static const bug& subject() { return bugs[GetParam()]; }
  static void faulty() { subject().program(false); }
};

TEST_P(bugs_solo, is_found_within_1000_seeds_and_replays) {
  const std::optional<sim::failure> found = sim::find_failure({.seeds = 1000}, faulty);
  ASSERT_TRUE(found);
  EXPECT_EQ(found->kind(), subject().kind);
  EXPECT_THAT(found->what(), HasSubstr(subject().symptom));
  RecordProperty("seed", std::to_string(found->seed()));
  for (int replay = 0; replay != 3; ++replay) {
    const std::optional<sim::failure> again = sim::find_failure({.seed = found->seed(), .seeds = 1}, faulty);
    ASSERT_TRUE(again);
    EXPECT_EQ(again->kind(), found->kind());
  }
}

TEST_P(bugs_solo, needs_an_unlucky_schedule) {
  std::uint64_t seed = 1;
  while (seed != 100 && sim::find_failure({.seed = seed, .seeds = 1}, faulty)) ++seed;
  EXPECT_LT(seed, 100);
}

TEST_P(bugs_solo, passes_once_corrected) {
  sim::explore({.seeds = scaled(1000, 200, 20)}, [] { subject().program(true); });
}

INSTANTIATE_TEST_SUITE_P(, bugs_solo, testing::Range(std::size_t{0}, bugs.size()),
                         [](const auto& each) { return bugs[each.param].name; });

}  // namespace
}  // namespace weft_test
