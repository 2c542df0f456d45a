// Usage: file-io FOLDER
// 4 KiB file operations from goroutines, through weft::file and through io_uring, on a scratch file in FOLDER.
// Prints the wall and CPU time per operation of each.
#include <sys/eventfd.h>
#include <unistd.h>
#include <weft/weft.hpp>

#include <array>
#include <mutex>
#include <random>

#include "common/command_line.hpp"
#include "common/measure.hpp"
#include "net/ring.hpp"
#include "net/sockets.hpp"
#include "weft/must.hpp"

namespace bench {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t block_words = 512;
constexpr std::uint64_t file_blocks = 16384;
constexpr duration run_length = 300ms;

// Each holds its own number.
struct alignas(4096) block {
  [[nodiscard]] std::span<std::byte> bytes() { return std::as_writable_bytes(std::span{words}); }

  std::array<std::uint64_t, block_words> words{};
};

struct by_hand_off {
  static void read(const weft::file& file, block& data, std::uint64_t offset) {
    check(must(file.read_at(data.bytes(), offset)), sizeof data);
  }

  static void write_and_sync(const weft::file& file, block& data, std::uint64_t offset) {
    must(file.write_at(data.bytes(), offset));
    must(file.sync());
  }
};

// One ring for all goroutines. A caller reaps what its own submission completed, so a cached read never parks; one
// more goroutine reaps the rest when the ring's eventfd is readable.
class by_uring {
 public:
  by_uring() {
    ring_.signal_on(event_);
    reaper_ = weft::async([this] {
      for (eventfd_t count = 0; weft::wait_readable(alive_, event_);) {
        eventfd_read(event_, &count);
        const std::lock_guard guard{lock_};
        reap();
      }
    });
  }
  ~by_uring() {
    alive_.cancel();
    reaper_.wait();
    close(event_);
  }

  void read(const weft::file& file, block& data, std::uint64_t offset) {
    perform(sizeof data, io_uring_prep_read, file.native_handle(), &data, unsigned{sizeof data}, offset);
  }

  void write_and_sync(const weft::file& file, block& data, std::uint64_t offset) {
    perform(sizeof data, io_uring_prep_write, file.native_handle(), &data, unsigned{sizeof data}, offset);
    perform(0, io_uring_prep_fsync, file.native_handle(), 0U);
  }

 private:
  struct completion {
    completion() : outcome(1) {}
    weft::chan<int> outcome;
  };

  void perform(int wanted, auto prepare, auto... arguments) {
    completion& done = *done_;
    {
      const std::lock_guard guard{lock_};
      ring_.add(&done, [&](io_uring_sqe* entry) { prepare(entry, arguments...); });
      ring_.submit();
      reap();
    }
    check(*done.outcome.recv(), wanted);
  }

  void reap() {
    ring_.reap([](void* owner, int outcome) {
      const completion done = *static_cast<completion*>(owner);  // its goroutine may end before try_send returns
      done.outcome.try_send(outcome);
    });
  }

  ring ring_{256, 0};
  const int event_ = checked(eventfd(0, EFD_NONBLOCK), "eventfd");
  weft::mutex lock_;
  weft::local<completion> done_;
  const weft::context alive_ = weft::with_cancel({});
  weft::future<void> reaper_;
};

struct job {
  std::string name;
  const weft::file& file;
  bool writes;
};

template <class Way>
void measure_way(const std::string& title, const job& work, unsigned goroutines) {
  Way way;
  std::atomic<int64_t> total{0};
  const duration cpu_before = cpu_time();
  const stopwatch clock;
  weft::task_group group;
  for (unsigned seed = 1; seed <= goroutines; ++seed) {
    group.go([&, seed] {
      std::mt19937 random{seed};
      block data;
      int64_t count = 0;
      for (; clock.elapsed() < run_length; ++count) {
        const std::uint64_t number = random() % file_blocks;
        if (work.writes) {
          data.words.fill(number);
          way.write_and_sync(work.file, data, number * sizeof data);
        } else {
          way.read(work.file, data, number * sizeof data);
          check(data.words.back(), number);
        }
      }
      total += count;
    });
  }
  group.wait();
  const duration wall = clock.elapsed();
  const duration cpu = cpu_time() - cpu_before;
  const std::string name = work.name + '/' + std::to_string(goroutines) + '/' + title;
  print_result(name + "/wall", microseconds(wall / total.load()), "us", 3);
  print_result(name + "/cpu", microseconds(cpu / total.load()), "us", 3);
}

void measure(const std::string& folder) {
  const weft::file cached = must(weft::file::open(folder, O_TMPFILE | O_RDWR, 0600));
  block data;
  for (std::uint64_t number = 0; number < file_blocks; ++number) {
    data.words.fill(number);
    must(cached.write(data.bytes()));
  }
  must(cached.sync());
  const weft::file direct = must(weft::file::open("/proc/self/fd/" + std::to_string(cached.native_handle()), O_DIRECT));

  for (const job& work :
       {job{"cached-read", cached, false}, job{"direct-read", direct, false}, job{"write-fsync", cached, true}}) {
    for (const unsigned goroutines : {1U, 64U}) {
      measure_way<by_hand_off>("weft", work, goroutines);
      measure_way<by_uring>("io_uring", work, goroutines);
    }
  }
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::exit_status("file-io", "FOLDER", [=] {
    if (argc != 2) throw std::invalid_argument{"wrong number of arguments"};
    weft::run([=] { bench::measure(argv[1]); });
  });
}
