// Mutexes, condition variables, semaphores and once.
#pragma once

#include <weft/condition_variable.hpp>
#include <weft/mutex.hpp>
#include <weft/once.hpp>
#include <weft/semaphore.hpp>
#include <weft/shared_mutex.hpp>

#include "operations/operation.hpp"

namespace bench::operations {

template <class Lock, template <class> class Guard>
int64_t lock_alone(int64_t n) {
  Lock lock;
  return repeat(n, [&] { const Guard<Lock> guard{lock}; });
}

template <class Lock, template <class> class Guard>
int64_t try_lock(int64_t n) {
  Lock lock;
  return repeat(n, [&] { return Guard<Lock>{lock, std::try_to_lock}.owns_lock(); });
}

// A goroutine counts under the lock, and the caller reads the count under a Guard.
template <class Lock, template <class> class Guard>
int64_t lock_beside_writer(int64_t n) {
  Lock lock;
  int64_t count = 0;
  const auto write = [&] {
    const std::lock_guard guard{lock};
    ++count;
  };
  const int64_t reads = repeat_beside(n, write, [&] {
    const Guard<Lock> guard{lock};
    return count <= n;
  });
  return count == n ? reads : 0;
}

inline int64_t two_readers(int64_t n) {
  weft::shared_mutex lock;
  const auto read = [&] { const std::shared_lock guard{lock}; };
  return repeat_beside(n, read, read);
}

inline int64_t lock_context(int64_t n) {
  weft::mutex lock;
  return repeat(n, [&, ctx = live_context()] {
    lock.lock(ctx).value();
    lock.unlock();
  });
}

inline int64_t notify_nobody(int64_t n) {
  weft::condition_variable changed;
  return repeat(n, [&] {
    changed.notify_one();
    changed.notify_all();
  });
}

// The caller and a goroutine take turns.
template <std::same_as<weft::context>... Context>
int64_t take_turns(int64_t n, const Context&... ctx) {
  weft::mutex lock;
  weft::condition_variable changed;
  bool callers_turn = true;
  const auto play = [&](bool is_caller) {
    std::unique_lock guard{lock};
    static_cast<void>(changed.wait(ctx..., guard, [&] { return callers_turn == is_caller; }));
    callers_turn = !is_caller;
    changed.notify_one();
  };
  return repeat_beside(n, [&] { play(false); }, [&] { play(true); });
}

// Starts Crowd waiters, and notifies them all.
template <int64_t Crowd>
int64_t notify_crowd(int64_t n) {
  return repeat_batches(n, Crowd, [] {
    weft::mutex lock;
    weft::condition_variable changed;
    bool is_open = false;
    weft::wait_group started;
    weft::wait_group woken;
    started.add(Crowd);
    repeat(Crowd, [&] {
      woken.go([&] {
        std::unique_lock guard{lock};
        started.done();
        changed.wait(guard, [&] { return is_open; });
      });
    });
    started.wait();
    lock.lock();
    is_open = true;
    lock.unlock();
    changed.notify_all();
    woken.wait();
  });
}

template <std::same_as<weft::context>... Context>
int64_t permit_alone(int64_t n, const Context&... ctx) {
  weft::semaphore permits{1};
  return repeat(n, [&] {
    static_cast<void>(permits.acquire(ctx...));
    permits.release();
  });
}

inline int64_t try_permit(int64_t n) {
  weft::semaphore permits{0};
  return repeat(n, [&] {
    permits.release();
    return permits.try_acquire();
  });
}

inline int64_t permit_round_trip(int64_t n) {
  weft::semaphore there{0};
  weft::semaphore back{0};
  const auto answer = [&] {
    there.acquire();
    back.release();
  };
  return repeat_beside(n, answer, [&] {
    there.release();
    back.acquire();
  });
}

inline bool calls(weft::once& only) {
  bool called = false;
  only.call([&] { called = true; });
  return called;
}

inline int64_t once_first(int64_t n) {
  return repeat(n, [] {
    weft::once only;
    return calls(only);
  });
}

inline int64_t once_done(int64_t n) {
  weft::once only;
  calls(only);
  return repeat(n, [&] { return !calls(only); });
}

constexpr auto lock_operations = std::to_array<operation>({
    {"mutex/alone", lock_alone<weft::mutex, std::lock_guard>},
    {"mutex/try", try_lock<weft::mutex, std::unique_lock>},
    {"mutex/context", lock_context},
    {"mutex/contended", lock_beside_writer<weft::mutex, std::lock_guard>},
    {"recursive_mutex", lock_alone<weft::recursive_mutex, std::lock_guard>},
    {"shared_mutex/write", lock_alone<weft::shared_mutex, std::lock_guard>},
    {"shared_mutex/read", lock_alone<weft::shared_mutex, std::shared_lock>},
    {"shared_mutex/try-write", try_lock<weft::shared_mutex, std::unique_lock>},
    {"shared_mutex/try-read", try_lock<weft::shared_mutex, std::shared_lock>},
    {"shared_mutex/two-readers", two_readers},
    {"shared_mutex/read-beside-writer", lock_beside_writer<weft::shared_mutex, std::shared_lock>},
    {"condition_variable/notify-nobody", notify_nobody},
    {"condition_variable/turns", take_turns<>},
    {"condition_variable/context", [](int64_t n) { return take_turns(n, live_context()); }},
    {"condition_variable/notify-1k", notify_crowd<1'000>, 1'000},
    {"semaphore/alone", permit_alone<>},
    {"semaphore/context", [](int64_t n) { return permit_alone(n, live_context()); }},
    {"semaphore/try", try_permit},
    {"semaphore/round-trip", permit_round_trip},
    {"once/first", once_first},
    {"once/done", once_done},
});

}  // namespace bench::operations
