// The yardstick on Boost.Fiber, set up for speed: 16 KiB stacks with no guard, the round-robin scheduler on one
// thread, and work stealing with spinning idle workers on more. GOMAXPROCS gives the number of threads.
#include <boost/fiber/algo/work_stealing.hpp>
#include <boost/fiber/buffered_channel.hpp>
#include <boost/fiber/fiber.hpp>
#include <boost/fiber/future.hpp>
#include <boost/fiber/mutex.hpp>
#include <boost/fiber/operations.hpp>
#include <boost/fiber/unbuffered_channel.hpp>

#include <algorithm>
#include <atomic>
#include <bit>
#include <concepts>
#include <cstdlib>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <utility>

#include "common/command_line.hpp"
#include "common/workloads.hpp"

namespace {

namespace fibers = boost::fibers;
using std::int64_t;

template <std::invocable Body>
void start_fiber(fibers::launch policy, Body body) {
  constexpr std::size_t stack_size = std::size_t{16} << 10;
  fibers::fiber{policy, std::allocator_arg, fibers::fixedsize_stack{stack_size}, std::move(body)}.detach();
}

template <std::destructible Channel>
class chan_handle {
 public:
  chan_handle() : channel_{std::make_shared<Channel>()} {}
  // Boost wants a power of two, at least 2, and leaves one slot unused.
  explicit chan_handle(std::size_t capacity)
      : channel_{std::make_shared<Channel>(std::max<std::size_t>(std::bit_ceil(capacity), 2))} {}

  void send(int64_t value) const { channel_->push(value); }
  void close() const { channel_->close(); }

  [[nodiscard]] std::optional<int64_t> recv() const {
    int64_t value = 0;
    if (channel_->pop(value) != fibers::channel_op_status::success) return std::nullopt;
    return value;
  }

 private:
  std::shared_ptr<Channel> channel_;
};

// Boost has no wait group. This one takes no lock until the count reaches zero, and allows one waiter.
class single_wait_group {
 public:
  void add(int64_t n) { count_ += n; }

  void done() {
    if (--count_ == 0) finished_.push(true);
  }

  void wait() {
    if (--count_ != 0) finished_.value_pop();
    count_ = 1;
  }

  template <std::invocable Body>
  void go(Body body) {
    add(1);
    start_fiber(fibers::launch::post, [this, work = std::move(body)] {
      work();
      done();
    });
  }

 private:
  std::atomic<int64_t> count_{1};  // the waiter counts too, so that zero is reached once per wait
  fibers::buffered_channel<bool> finished_{2};
};

struct boost_runtime {
  using unbuffered_chan = chan_handle<fibers::unbuffered_channel<int64_t>>;
  using buffered_chan = chan_handle<fibers::buffered_channel<int64_t>>;
  using wait_group = single_wait_group;
  using mutex = fibers::mutex;

  static void go(std::invocable auto body) { start_fiber(fibers::launch::post, std::move(body)); }
  // The child runs at once, ahead of its parent. Queued, a million fibers would each hold a stack.
  static void go_brief(std::invocable auto body) { start_fiber(fibers::launch::dispatch, std::move(body)); }
  static void yield() { boost::this_fiber::yield(); }
  static void sleep_for(bench::duration length) { boost::this_fiber::sleep_for(length); }
};

unsigned thread_count() {
  const char* const setting = ::secure_getenv("GOMAXPROCS");
  return setting != nullptr ? static_cast<unsigned>(std::stoul(setting)) : std::thread::hardware_concurrency();
}

double launch(bench::workload body, int64_t n) {
  if (const unsigned threads = thread_count(); threads > 1) {
    const auto join_pool = [threads] { fibers::use_scheduling_algorithm<fibers::algo::work_stealing>(threads); };
    for (unsigned i = 1; i < threads; ++i) {
      std::thread{[join_pool] {
        join_pool();
        fibers::promise<void> never;
        never.get_future().wait();
      }}.detach();
    }
    join_pool();
  }
  return fibers::async(body, n).get();
}

}  // namespace

int main(int argc, char** argv) {
  // No destructor may run: the workers go on stealing from this thread's scheduler.
  std::_Exit(bench::run_command({argv, argv + argc}, bench::common_workloads<boost_runtime>(), launch));
}
