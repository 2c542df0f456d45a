// Deterministic tests: virtual time, seeded schedules with exact replay, checks for leaks and deadlocks, and
// connections in memory. It needs no test framework.
#pragma once

#include <chrono>
#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

#include <weft/context.hpp>
#include <weft/detail/count.hpp>
#include <weft/error.hpp>
#include <weft/net/stream.hpp>
#include <weft/time_limit.hpp>

namespace weft::testing {

// What weft::now() gives when a body starts.
inline constexpr time_point start_time{std::chrono::seconds{1}};

struct options {
  // The first seed. If the environment variable WEFT_TEST_SEED is set, only the seed that it names is run.
  std::uint64_t seed = 1;
  // How many seeds in a row are tried.
  detail::byte_count seeds = 1000;
  // Whether another goroutine may run at every weft call. If not, only where one parks or yields. That finds fewer
  // bugs, but suits code that calls weft while it holds a lock of the standard library's, or uses a thread_local.
  bool switch_in_calls = true;
  // A run fails after this many weft calls and timers: it may never end.
  detail::byte_count step_limit = 10'000'000;
  // The process ends, with a message and the seed, if a goroutine keeps the test's thread for this long, in real time,
  // without a weft call.
  time_limit stall_limit = std::chrono::seconds{10};
  // How long to wait, in real time, for a plain thread or a real socket, each time before the clock jumps or a
  // deadlock is reported.
  time_limit outside_wait = std::chrono::seconds{0};
  // Asked after each run, for a framework whose checks do not throw. GoogleTest is asked in any case.
  std::function<bool()> has_failed{};
};

enum class failure_kind : std::uint8_t {
  exception,     // one escaped the body or another goroutine
  failed_check,  // the test framework has recorded a failure
  deadlock,      // the body is parked, and nothing can wake it
  leak,          // the body has returned, and other goroutines are parked
  step_limit,    // it does not end: some goroutines are deadlocked while others go on, or one polls for ever
};

// what() gives the seed, how to replay it, the cause, and the stacks of the goroutines that were left.
class failure : public std::runtime_error {
 public:
  failure(failure_kind kind, std::uint64_t seed, const std::string& report)
      : std::runtime_error(report), kind_(kind), seed_(seed) {}

  [[nodiscard]] failure_kind kind() const noexcept { return kind_; }
  [[nodiscard]] std::uint64_t seed() const noexcept { return seed_; }

 private:
  failure_kind kind_;
  std::uint64_t seed_;
};

// Refers to a callable that takes no arguments, for the length of one call of the functions below.
class test_body {
 public:
  template <class F>
    requires(!std::same_as<std::remove_cvref_t<F>, test_body> && std::invocable<F&>)
  // NOLINTNEXTLINE(bugprone-forwarding-reference-overload): the constraint excludes copies
  test_body(F&& callable) : call_([&callable] { static_cast<void>(callable()); }) {}

  void operator()() const { call_(); }

 private:
  std::function<void()> call_;
};

// Runs `body` as a goroutine once for each seed, and returns the first failure. It and all that it starts run one at a
// time, in an order that the seed decides, on a clock that jumps whenever all are parked and stops when `body` returns.
// Goroutines that a failure leaves behind never run again. Waits; tests that are started at once take turns.
// Throws usage_error inside a test, during exit, and if `seeds`, `step_limit` or `stall_limit` is 0.
[[nodiscard]] std::optional<failure> find_failure(const options& settings, const test_body& body);
[[nodiscard]] inline std::optional<failure> find_failure(const test_body& body) { return find_failure({}, body); }

// The same, but it prints the seed of a failure on standard error and throws it.
void explore(const options& settings, const test_body& body);
inline void explore(const test_body& body) { explore({}, body); }

// As explore(), with the first seed only.
void run(options settings, const test_body& body);
inline void run(const test_body& body) { run({}, body); }

// Waits until every other goroutine of the test is parked and no timer is due. No time passes, and the caller sees all
// that they have done. Throws usage_error outside a test.
void wait_idle();
[[nodiscard]] result<void> wait_idle(const context& ctx);

// The seed of this run, from which a body can make its random data. Does not wait. Throws usage_error outside a test.
[[nodiscard]] std::uint64_t seed();

// Two connected ends in memory, with no address and no network between them. What is written to one can be read from
// the other at once, so they work in virtual time and replay exactly; they work outside tests too. A write waits while
// about `buffer_size` bytes are unread, or sooner after many short ones; the least is some 4 KiB, and the most is the
// kernel's. Does not wait. Each end takes a descriptor; throws std::system_error if there is none.
[[nodiscard]] std::pair<net::tcp_conn, net::tcp_conn> pipe(detail::byte_count buffer_size = 64 << 10);

}  // namespace weft::testing
