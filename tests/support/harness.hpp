// The fixture, and the means to run a test's body and its peers on goroutines or on plain threads.
// A suite whose name ends in _solo picks its own number of processors, so ctest runs it only once.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <system_error>
#include <utility>
#include <vector>

#include "support/common.hpp"

namespace weft_test {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

// Ends each test with a check for leaked goroutines and descriptors, and restores the number of processors.
class runtime_test : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

 private:
  std::size_t goroutines_ = 0;
  std::ptrdiff_t descriptors_ = 0;
  int procs_ = 0;
};

class one_processor_test : public runtime_test {
 protected:
  void SetUp() override;
};

// Runs a function beside its creator: on a goroutine if the creator is one, else on a plain thread.
class peer {
 public:
  explicit peer(std::move_only_function<void()> body);
  peer(const peer&) = delete;
  peer& operator=(const peer&) = delete;
  ~peer();

  // Waits until the function is parked or blocked, and fails the test if it returns instead.
  void await_parked() const;
  void join();
  [[nodiscard]] bool finished() const { return finished_; }

 private:
  std::atomic<std::uint64_t> goroutine_id_{0};
  std::atomic<pid_t> thread_id_{0};
  std::atomic<bool> finished_{false};
  weft::future<void> goroutine_;
  std::thread thread_;
};

// A peer that has reached its first wait by the time it is constructed.
class parked_peer : public peer {
 public:
  explicit parked_peer(std::move_only_function<void()> body) : peer{std::move(body)} { await_parked(); }
};

// What the dump has between the brackets for this goroutine; empty if it is not listed.
std::string dumped_status(std::uint64_t id);

// The outcome of one of the programs in tests/programs.
struct outcome {
  int status = -1;  // As a shell gives it: the exit code, or 128 plus the signal.
  std::string out;
  std::string err;
};

// Each of `settings` is NAME=VALUE, or NAME alone to unset it. A program that hangs is killed and fails the test.
outcome run_program(std::vector<std::string> command, const std::vector<std::string>& settings = {});
outcome run_scenario(const std::string& name, const std::vector<std::string>& settings = {});

// For scenarios that check themselves: status 0 and nothing on standard error.
testing::AssertionResult clean(const outcome& result);
// Status 0 and exactly one line on standard error, which is weft's and mentions `subject`.
testing::AssertionResult warned_once(const outcome& result, std::string_view subject);
// An end by weft's hand, with a message that has each of `words`.
testing::AssertionResult died_saying(const outcome& result, const std::vector<std::string>& words);

template <class T>
std::error_code error_of(const weft::result<T>& result) {
  return result ? std::error_code{} : result.error();
}

inline weft::context ended_context() {
  auto context = weft::with_cancel(weft::context::background());
  context.cancel();
  return context;
}

inline weft::context live_context() { return weft::with_cancel(weft::context::background()); }
inline weft::context brief_context() { return weft::with_timeout(weft::context::background(), 2ms); }

// Checks that a wait which nothing will satisfy gives up for each way in which a context can end.
void expect_gives_up(const std::function<std::error_code(const weft::context&)>& wait);

// Calls a function when it is destroyed, unless it was moved from.
template <std::invocable Action>
auto on_destruction(Action action) {
  auto call = [](Action* held) { (*std::unique_ptr<Action>{held})(); };
  return std::unique_ptr<Action, decltype(call)>{new Action{std::move(action)}};
}

struct test_error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace weft_test

#define EXPECT_MISUSE(...) EXPECT_THROW(static_cast<void>(__VA_ARGS__), weft::usage_error)

// A test whose body runs on a goroutine.
#define GOROUTINE_TEST(suite, name)                   \
  void suite##_##name();                              \
  TEST_F(suite, name) { weft::run(&suite##_##name); } \
  void suite##_##name()

// Two tests with one body: it and its peers run on goroutines, then on plain threads.
#define ANY_CALLER_TEST(suite, name)                                  \
  void suite##_##name();                                              \
  TEST_F(suite, name##_on_goroutines) { weft::run(&suite##_##name); } \
  TEST_F(suite, name##_on_threads) { suite##_##name(); }              \
  void suite##_##name()
