// Scenarios about how a process ends: exit, fatal errors and deadlock.
#include <climits>
#include <memory>
#include <stdexcept>

#include "programs/scenario.hpp"

namespace weft_test {
namespace {

// Made before the runtime starts, and so destroyed after anything that the runtime might register for exit.
struct exit_witness {
  ~exit_witness() {
    wake.close();
    weft::go([] { say("a goroutine started during exit"); });
    std::this_thread::sleep_for(50ms);
    say("statics destroyed");
  }
  weft::chan<int> wake;
};

void start_goroutines_in_every_state() {
  static const exit_witness witness;
  const weft::chan<int> started;
  const auto start = [&](const auto& body) {
    weft::go([=] {
      const std::shared_ptr<void> guard{nullptr, [](void* /*nothing*/) { say("a goroutine was unwound"); }};
      started.send(1);
      body();
      say("a wait returned during exit");
    });
    started.recv();
  };
  start([wake = witness.wake] { wake.recv(); });
  require(eventually([] { return weft::debug::goroutine_dump().contains("[chan receive]"); }), "it parks");
  start([] { weft::sleep_for(1h); });
  start([] { std::this_thread::sleep_for(1h); });
  start([] { spin_for(1h); });
  start([] {
    weft::lock_os_thread();
    while (true) weft::sleep_for(100us);
  });
  start([] {
    while (true) weft::yield();
  });
}

SCENARIO(return_from_main) {
  start_goroutines_in_every_state();
  main_status = 7;
}

SCENARIO(exit_from_goroutine) {
  start_goroutines_in_every_state();
  weft::run([] { std::exit(9); });  // NOLINT(concurrency-mt-unsafe): that it is safe is the point.
}

void run_announced(const weft::go_options& options, void (*body)()) {
  weft::go(options, [body] {
    say(std::to_string(weft::goroutine_id()));
    body();
  });
  weft::sleep_for(patience);
}

SCENARIO(escaped_exception) {
  run_announced({.name = "thrower"}, [] { throw std::out_of_range{"no such shelf"}; });
}

SCENARIO(overflow_in_a_crowd) {
  park_crowd(scaled(100'000, 5000, 500), weft::chan<int>{});
  run_announced({.name = "diver"}, [] { descend(INT_MAX, [] {}); });
}

SCENARIO(overflow_by_one_frame) {
  const weft::chan<int> gate;
  for (int i = 0; i < 100; ++i) weft::go({.stack_size = 64 << 10}, [gate] { gate.recv(); });
  run_announced({.name = "leaper", .stack_size = 64 << 10}, [] {
    const volatile std::size_t size = 1'000'000;
    *static_cast<volatile char*>(__builtin_alloca(size)) = 1;
  });
}

SCENARIO(throwing_move) {
  struct brittle {
    brittle() = default;
    // NOLINTNEXTLINE(performance-noexcept-move-constructor,bugprone-exception-escape): it is meant to throw.
    brittle(brittle&& /*other*/) { throw std::runtime_error{"cannot move"}; }
  };
  weft::run([] { weft::chan<brittle>{1}.send(brittle{}); });
}

SCENARIO(uncollected_error) {
  weft::task_group group;
  group.go([] { throw std::runtime_error{"nobody asked"}; });
}

SCENARIO(deadlock) {
  weft::run([] {
    const weft::chan<int> nil{nullptr};
    weft::go({.name = "reader"}, [nil] { nil.recv(); });
    weft::go({.name = "writer"}, [nil] { nil.send(1); });
    weft::go({.name = "chooser"}, [] { weft::select(); });
    weft::async({.name = "locked"}, [] {
      weft::lock_os_thread();
      weft::chan<int>{}.recv();
    }).get();
  });
}

SCENARIO(late_deadlock) {
  weft::run([] {
    weft::after_func(1h, [] {}).stop();
    weft::go([] { weft::sleep_for(20ms); });
    weft::go([] { std::this_thread::sleep_for(40ms); });
    std::thread{[] { std::this_thread::sleep_for(60ms); }}.detach();
    std::thread{[] { weft::chan<int>{}.recv(); }}.detach();
    weft::chan<int>{}.recv();
  });
}

SCENARIO(no_deadlock) {
  constexpr auto pause = 100ms;
  const weft::chan<int> channel;
  const auto send = [channel] { channel.send(1); };
  const auto block_then_send = [=] {
    std::this_thread::sleep_for(pause);
    send();
  };
  const auto receive = [&] { require(weft::run([&] { return channel.recv(); }) == 1, "the value arrives"); };
  const std::jthread stranger{block_then_send};
  receive();
  weft::go(block_then_send);
  receive();
  std::ignore = weft::after_func(pause, send);
  receive();
  require(weft::with_timeout(weft::context::background(), pause).wait() == std::errc::timed_out, "the time-out comes");
}

// Each reply comes late, so that every read has to wait.
SCENARIO(talk_during_exit) {
  static const struct talker {
    ~talker() {
      for (int round = 0; round < 3; ++round) {
        auto listener = weft::net::listen("127.0.0.1:0");
        auto client = weft::net::dial("127.0.0.1:" + std::to_string(listener->port()));
        auto server = listener->accept();
        const std::jthread peer{[&] {
          std::this_thread::sleep_for(20ms);
          require(server->write("x").has_value(), "the reply is sent");
        }};
        std::array<char, 1> reply{};
        require(client->read(reply) == 1U, "the reply arrives");
        std::fputc(reply[0], stdout);
      }
    }
  } at_exit;
  weft::run([] {});
}

// With the mutex held across a sleep at first, its waiters starve, and it is then handed from one to the next.
SCENARIO(lock_during_exit) {
  static weft::mutex mutex;
  static const struct flusher {
    ~flusher() {
      const std::lock_guard lock{mutex};
      std::fputs("flushed", stdout);
    }
  } at_exit;
  weft::run([] {
    mutex.lock();
    for (int i = 0; i < 200; ++i) {
      weft::go([] {
        for (;;) {
          const std::lock_guard lock{mutex};
          for (const auto until = weft::now() + 100us; weft::now() < until;) {
          }
        }
      });
    }
    weft::sleep_for(20ms);
    mutex.unlock();
    weft::sleep_for(20ms);
  });
}

[[gnu::noinline]] void first_racer(volatile int& shared) { shared = 1; }
[[gnu::noinline]] void second_racer(volatile int& shared) { shared = 2; }

// Nothing but the scheduler comes between the two writes.
SCENARIO(data_race) {
  static volatile int shared = 0;
  weft::run([] {
    for (const auto racer : {first_racer, second_racer}) {
      weft::go([racer] {
        racer(shared);
        weft::sleep_for(1h);
      });
    }
    weft::sleep_for(300ms);
  });
}

}  // namespace
}  // namespace weft_test
