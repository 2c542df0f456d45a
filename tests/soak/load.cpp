// The activities that need only weft::weft.
#include "soak/load.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <mutex>

#include "programs/scenario.hpp"
#include "support/must.hpp"

namespace weft_test {
namespace {

// All are parked at once, so each has a stack of its own, whose contents it checks.
void fill_stacks() {
  constexpr int count = scaled(300, 100, 20);
  weft::wait_group parked;
  parked.add(count);
  in_parallel(count, [&](int index) {
    const int depth = index % 8;
    const auto park = [&] {
      parked.done();
      parked.wait();
    };
    require(descend(depth, park) == depth, "a stack keeps its contents");
  });
}

void pass_values() {
  constexpr int count = 1000;
  const weft::chan<std::unique_ptr<int>> direct;
  const weft::chan<std::unique_ptr<int>> buffered{8};
  std::atomic<int> sum = 0;
  in_parallel(4, [&](int role) {
    const auto add = [&](std::optional<std::unique_ptr<int>> value) { sum += **value; };
    for (int i = 1; i <= count; ++i) {
      if (role < 2) {
        (role == 0 ? direct : buffered).send(std::make_unique<int>(i));
      } else {
        weft::select(weft::on_recv(direct, add), weft::on_recv(buffered, add));
      }
    }
  });
  require(sum == count * (count + 1), "each value arrives once");
}

void share_a_lock() {
  weft::mutex mutex;
  int total = 0;
  in_parallel(4, [&](int /*worker*/) {
    for (int i = 0; i < 1000; ++i) {
      const std::lock_guard lock{mutex};
      const int before = total;
      if (i % 400 == 0) weft::sleep_for(10us);
      total = before + 1;
    }
  });
  require(total == 4000, "a mutex excludes");
}

void keep_time() {
  in_parallel(50, [](int index) {
    const weft::timer dropped{1h};
    const weft::func_timer stopped = weft::after_func(1h, [] {});
    const weft::context parent = weft::with_timeout({}, 40us * index);
    const weft::ticker ticker{500us};
    ticker.channel().recv();
    const weft::result<void> slept = weft::sleep_for(weft::with_cancel(parent), 1h);
    require(!slept && weft::now() >= parent.deadline(), "a deadline ends a sleep, and not early");
    require(stopped.stop(), "a far call can be stopped");
  });
}

void block_threads() {
  std::mutex mutex;
  int total = 0;
  in_parallel(8, [&](int index) {
    const auto nap = [] { require(usleep(2000) == 0, "no call is interrupted"); };
    index % 2 == 0 ? nap() : weft::blocking(nap);
    const std::lock_guard lock{mutex};
    ++total;
  });
  require(total == 8, "each blocked goroutine goes on");
}

// The spinners hold every processor until the last of them has started, which takes preemption.
void compute() {
  const int count = weft::max_procs() + 1;
  std::atomic<int> started = 0;
  std::atomic<bool> all_started = false;
  in_parallel(count, [&](int /*spinner*/) {
    if (++started == count) all_started = true;
    spin_until(all_started);
  });
}

void echo() {
  const weft::net::tcp_listener listener = must(weft::net::listen("127.0.0.1:0"));
  weft::task_group group;
  const weft::context ctx = group.context();
  for (char letter = 'a'; letter != 'e'; ++letter) {
    group.go([&] {
      const weft::net::tcp_conn conn = must(listener.accept(ctx));
      must(weft::io::copy(ctx, conn, conn));
    });
    group.go([&, text = std::string(10'000, letter)] {
      const weft::net::tcp_conn conn = must(weft::net::dial(ctx, listener.local_address()));
      must(conn.write(ctx, text));
      must(conn.close_write());
      require(must(weft::io::read_all(ctx, conn)) == text, "a socket carries its bytes");
    });
  }
  group.wait();
}

// Enough readers wait for the disk at once to bring in io_uring.
void read_a_disk() {
  struct alignas(4096) block {
    std::array<char, 4096> bytes;
  };
  std::vector<block> blocks(64);
  for (std::size_t index = 0; index != blocks.size(); ++index) blocks[index].bytes.fill(static_cast<char>(index));
  const weft::file file = must(weft::file::open(".", O_TMPFILE | O_RDWR | O_DIRECT, 0600));
  must(file.write(std::as_bytes(std::span{blocks})));
  weft::task_group group;
  for (std::size_t index = 0; index != blocks.size(); ++index) {
    group.go([&, index] {
      const auto copy = std::make_unique<block>();
      must(file.read_at(copy->bytes, index * sizeof(block)));
      require(copy->bytes == blocks[index].bytes, "a file gives back its bytes");
    });
  }
  group.wait();
}

}  // namespace

std::vector<activity> runtime_activities() {
  return {{"stacks", fill_stacks},     {"channels", pass_values}, {"locks", share_a_lock}, {"timers", keep_time},
          {"blocking", block_threads}, {"computing", compute},    {"sockets", echo},       {"disk", read_a_disk}};
}

void run_together(const std::vector<activity>& activities) {
  weft::task_group group;
  for (const activity& each : activities) group.go([&each] { each.run(); });
  group.wait();
}

}  // namespace weft_test
