// `weft_stress SECONDS [SEED]` mixes everything that a goroutine may do, at random, and checks each result.
// Every worker has to keep finishing steps: a watchdog on a plain thread ends the process if one stops.
#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <memory>
#include <mutex>
#include <numeric>
#include <random>
#include <shared_mutex>
#include <stdexcept>
#include <vector>

#include "programs/scenario.hpp"

namespace weft_test {
namespace {

// A count that loses increments unless its lock excludes, beside one that cannot.
struct tally {
  void add(std::invocable auto meanwhile) {
    const long before = guarded;
    meanwhile();
    guarded = before + 1;
    ++expected;
  }
  long guarded = 0;
  std::atomic<long> expected = 0;
};

struct shared_state {
  weft::mutex mutex;
  tally under_mutex;
  weft::shared_mutex shared_mutex;
  tally under_shared_mutex;
  std::mutex std_mutex;
  tally under_std_mutex;
  std::array<weft::chan<int>, 2> market{weft::chan<int>{}, weft::chan<int>{4}};
  std::atomic<long> balance = 0;  // Sent to the market, less received from it.
  weft::mutex sizing;
  std::atomic<bool> group_is_open = false;
  std::FILE* log = std::tmpfile();
};

class worker {
 public:
  worker(shared_state& shared, unsigned seed) : shared_{shared}, random_{seed} {}

  void step() {
    static constexpr std::array actions{
        &worker::compute,     &worker::allocate, &worker::print,        &worker::unwind,      &worker::block,
        &worker::pipeline,    &worker::trade,    &worker::time,         &worker::take_a_lock, &worker::cancel,
        &worker::lock_thread, &worker::resize,   &worker::reprioritise, &worker::visit_group};
    (this->*actions.at(random_() % actions.size()))();
  }

 private:
  int below(int limit) { return std::uniform_int_distribution{0, limit - 1}(random_); }

  // Mostly short, but now and then longer than a time slice.
  steady_clock::duration span() { return 1us * (below(40) == 0 ? below(25'000) : below(200)); }

  // Repeats `action` with no weft call between, so that preemption lands inside it.
  void repeat(std::invocable auto action) {
    const pid_t thread = gettid();
    for (const auto end = steady_clock::now() + span(); steady_clock::now() < end;) action();
    require(gettid() == thread, "the thread changes only in a weft call");
  }

  void compute() {
    const int mark = below(1000);
    errno = mark;
    repeat([] {});
    weft::yield();
    require(errno == mark, "errno follows the goroutine");
  }

  void allocate() {
    repeat([&] {
      const auto mark = static_cast<char>(below(100));
      const std::vector<char> block(static_cast<std::size_t>(below(below(20) == 0 ? 300'000 : 3000)) + 1, mark);
      require(std::memchr(block.data(), mark + 1, block.size()) == nullptr, "allocations do not overlap");
    });
  }

  void print() {
    repeat([&] { require(std::fprintf(shared_.log, "%07d\n", below(1'000'000)) == 8, "stdio works"); });
    require(std::fseek(shared_.log, 0, SEEK_SET) == 0, "the file can be rewound");
  }

  void unwind() {
    const std::string own = std::to_string(random_());
    try {
      try {
        const std::shared_ptr<void> guard{nullptr, [](void* /*nothing*/) { weft::yield(); }};
        throw std::runtime_error{own};
      } catch (...) {
        weft::sleep_for(span());
        throw;
      }
    } catch (const std::runtime_error& error) {
      require(error.what() == own && std::uncaught_exceptions() == 0, "exceptions stay with their goroutine");
    }
  }

  void block() {
    const auto sleep = [pause = timespec{.tv_sec = 0, .tv_nsec = span() / 1ns}] { return nanosleep(&pause, nullptr); };
    require((below(2) == 0 ? sleep() : weft::blocking(sleep)) == 0, "no EINTR");
  }

  void pipeline() {
    const int count = below(300);
    const weft::chan<std::unique_ptr<int>> channel{below(4)};
    weft::go([=] {
      for (int i = 0; i < count; ++i) channel.send(std::make_unique<int>(i));
      channel.close();
    });
    int next = 0;
    for (const auto& value : channel) require(*value == next++, "values arrive in order");
    require(next == count, "every value arrives");
  }

  void trade() {
    const int offer = below(1000);
    const std::size_t side = random_() % 2;
    weft::select(weft::on_send(shared_.market.at(side), offer, [&] { shared_.balance += offer; }),
                 weft::on_recv(shared_.market.at(1 - side),
                               [&](std::optional<int> value) { shared_.balance -= value.value_or(-1); }),
                 weft::on_timeout(span()));
  }

  void time() {
    const weft::chan<bool> ran{1};
    auto call = weft::after_func(span(), [ran] { ran.send(true); });
    weft::timer timer{1h};
    const auto pause = span();
    const auto start = steady_clock::now();
    require(timer.reset(pause), "the timer was pending");
    timer.channel().recv();
    require(steady_clock::now() - start >= pause, "no timer is early");
    require(call.stop() ? !ran.try_recv() : ran.recv().has_value(), "a call runs unless it is stopped");
  }

  void take_a_lock() {
    if (const std::unique_lock lock{shared_.mutex, span()}; lock) shared_.under_mutex.add([] { weft::yield(); });
    if (below(4) == 0) {
      const std::lock_guard lock{shared_.shared_mutex};
      shared_.under_shared_mutex.add([] { weft::yield(); });
    } else {
      const std::shared_lock lock{shared_.shared_mutex};
      require(shared_.under_shared_mutex.guarded == shared_.under_shared_mutex.expected, "readers exclude writers");
    }
    const std::lock_guard lock{shared_.std_mutex};
    shared_.under_std_mutex.add([&] { spin_for(span() / 2); });
  }

  void cancel() {
    auto context = weft::with_timeout(weft::context::background(), span());
    std::atomic<int> ended = 0;
    weft::task_group group{context};
    const int count = below(scaled(40, 20, 5));
    for (int i = 0; i < count; ++i) group.go([&] { ended += weft::sleep_for(group.context(), 1h) ? 0 : 1; });
    if (below(2) == 0) context.cancel();
    group.wait();
    require(ended == count, "a context ends every wait");
  }

  void lock_thread() {
    weft::async([this] {
      weft::lock_os_thread();
      const pid_t thread = gettid();
      step();
      require(gettid() == thread, "a locked goroutine keeps its thread");
      if (below(8) != 0) weft::unlock_os_thread();
    }).get();
  }

  void resize() {
    if (below(10) != 0) return;
    const std::lock_guard lock{shared_.sizing};
    weft::set_max_procs(1 + (shared_.group_is_open ? 1 : 0) + below(7));
  }

  void reprioritise() { weft::set_priority(static_cast<weft::priority>(below(2) == 0 ? 1 : below(3))); }

  // The group closes while its goroutines are in the middle of anything.
  void visit_group() {
    if (below(4) != 0 || shared_.group_is_open.exchange(true)) return;
    weft::wait_group visitors;
    {
      std::unique_lock lock{shared_.sizing};
      weft::set_max_procs(2 + below(4));
      const bool background = below(4) == 0;
      const weft::proc_group group{
          {.name = background ? "low" : "own", .procs = background ? 2 : 1, .background = background}};
      lock.unlock();
      for (int i = below(5); i >= 0; --i) {
        visitors.go({.group = &group}, [this, seed = static_cast<unsigned>(random_())] {
          worker visitor{shared_, seed};
          for (int steps = 0; steps < 3; ++steps) visitor.step();
        });
      }
      weft::sleep_for(10 * span());
    }
    visitors.wait();
    shared_.group_is_open = false;
  }

  shared_state& shared_;
  std::mt19937 random_;
};

constexpr int goroutine_workers = 24;
constexpr int thread_workers = 2;

// When each worker last finished a step; the end of time once it has left.
using heartbeats = std::array<std::atomic<steady_clock::time_point>, goroutine_workers + thread_workers>;

void watch(const std::stop_token& stop, const heartbeats& beats) {
  while (!stop.stop_requested()) {
    std::this_thread::sleep_for(100ms);
    const auto limit = steady_clock::now() - patience;
    if (std::ranges::all_of(beats, [&](const auto& beat) { return beat.load() > limit; })) continue;
    alarm(5);  // Whatever hangs the workers may hang the report too.
    require(false, "no worker hangs\n" + weft::debug::goroutine_dump());
  }
}

long stress(std::chrono::seconds length, unsigned seed) {
  shared_state shared;
  require(shared.log != nullptr, "a temporary file can be made");
  heartbeats beats;
  for (auto& beat : beats) beat = steady_clock::now();
  const std::jthread watchdog{watch, std::cref(beats)};
  std::atomic<long> steps = 0;
  const auto work = [&, end = steady_clock::now() + length](int index) {
    auto& beat = beats.at(static_cast<std::size_t>(index));
    for (worker self{shared, (seed * 100) + static_cast<unsigned>(index)}; beat.load() < end; ++steps) {
      self.step();
      beat = steady_clock::now();
    }
    beat = steady_clock::time_point::max();
  };
  {
    std::array<std::jthread, thread_workers> threads;
    for (int index = goroutine_workers; auto& thread : threads) thread = std::jthread{work, index++};
    in_parallel(goroutine_workers, work);
  }
  while (const auto unsold = shared.market[1].try_recv()) shared.balance -= *unsold;
  require(shared.balance == 0, "all that was sent was received once");
  for (const tally* count : {&shared.under_mutex, &shared.under_shared_mutex, &shared.under_std_mutex}) {
    require(count->guarded == count->expected, "locks exclude");
  }
  require(eventually([] { return weft::goroutine_count() == 0; }), "no goroutine is left");
  std::fclose(shared.log);
  return steps;
}

}  // namespace
}  // namespace weft_test

int main(int argc, char** argv) {
  weft_test::require(argc == 2 || argc == 3, "weft_stress SECONDS [SEED]");
  const auto seed = argc == 3 ? static_cast<unsigned>(std::stoul(argv[2])) : std::random_device{}();
  weft_test::say("seed " + std::to_string(seed) + '\n');
  const long steps = weft_test::stress(std::chrono::seconds{std::stol(argv[1])}, seed);
  const auto stats = weft::debug::stats();
  std::printf("%ld steps, %lu hand-offs, %lu preemptions, %lu threads created\n", steps, stats.handoffs,
              stats.preemptions, stats.threads_created);
}
