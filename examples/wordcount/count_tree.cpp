// The concurrent part of the example. The caller walks the tree and starts a goroutine per file. Each borrows
// a counter from a channel, reads its file with plain blocking calls, and sends the counter back. A file is open
// only while its goroutine holds a counter, so the number of counters bounds the descriptors in use.
// At the end, goroutines merge the counters in pairs over the same channel until one is left.
#include "count_tree.hpp"

#include <fcntl.h>
#include <unistd.h>
#include <weft/weft.hpp>

#include <atomic>
#include <cerrno>
#include <concepts>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

namespace wordcount {
namespace {

namespace fs = std::filesystem;
using counter_chan = weft::chan<std::unique_ptr<word_counter>>;

// How far the walk may run ahead of the reading: enough to give idle processors something to steal.
constexpr int files_ahead = 256;

// Two counters per processor, so that one can wait for the disk; fewer if descriptors are short.
int affordable_counters() {
  constexpr int reserved = 4;  // for the walk and the runtime
  const int wanted = 2 * weft::max_procs();
  const long limit = ::sysconf(_SC_OPEN_MAX);
  int unused = 0;
  for (int fd = 0; fd < limit && unused < wanted + reserved; ++fd) {
    if (::fcntl(fd, F_GETFD) < 0) ++unused;
  }
  if (unused <= reserved) throw std::runtime_error{"too few file descriptors are free; raise the limit with ulimit -n"};
  return unused - reserved;
}

std::error_code count_file(const std::string& file, word_counter& counter) {
  // The flags matter if a link or a FIFO has replaced the file since the walk saw it.
  const int fd = ::open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
  if (fd < 0) return {errno, std::generic_category()};
  const std::span<char> buffer = counter.buffer();
  ssize_t size = 0;
  while ((size = ::read(fd, buffer.data(), buffer.size())) > 0) counter.count_chunk(static_cast<std::size_t>(size));
  const std::error_code error{size < 0 ? errno : 0, std::generic_category()};
  ::close(fd);
  counter.end_text();
  return error;
}

// Keeps one directory open at a time, however deep the tree is.
template <std::invocable<std::string> Visit, std::invocable<std::string, std::error_code> Skip>
void walk(const fs::path& root, Visit visit, Skip skip) {
  for (std::vector<fs::path> pending{root}; !pending.empty();) {
    const fs::path directory = std::move(pending.back());
    pending.pop_back();
    std::error_code error;
    fs::directory_iterator entry{directory, error};
    if (error && directory == root) throw std::system_error{error, "cannot read directory '" + root.native() + "'"};
    for (; !error && entry != fs::directory_iterator{}; entry.increment(error)) {
      std::error_code unknown_type;
      if (entry->is_symlink(unknown_type)) continue;
      if (entry->is_directory(unknown_type)) {
        pending.push_back(entry->path());
      } else if (entry->is_regular_file(unknown_type)) {
        visit(entry->path().native());
      } else if (unknown_type) {
        skip(entry->path().native(), unknown_type);
      }
    }
    if (error) skip(directory.native(), error);
  }
}

// Each merge takes two counters from the channel and puts one back.
std::unique_ptr<word_counter> merge_all(const counter_chan& counters, int count) {
  for (; count > 1; --count) {
    weft::go([counters, kept = *counters.recv(), absorbed = *counters.recv()]() mutable {
      if (kept->distinct_words() < absorbed->distinct_words()) kept.swap(absorbed);
      kept->merge(*absorbed);
      counters.send(std::move(kept));
    });
  }
  return *counters.recv();
}

}  // namespace

tree_count count_tree(const fs::path& root) {
  const int counter_count = affordable_counters();
  const counter_chan counters{counter_count};
  for (int i = 0; i < counter_count; ++i) counters.send(std::make_unique<word_counter>());

  std::atomic<std::size_t> files{0};
  std::atomic<std::size_t> skipped{0};
  const auto skip = [&](const std::string& path, std::error_code error) {
    std::fprintf(stderr, "wordcount: skipping '%s': %s\n", path.c_str(), error.message().c_str());
    ++skipped;
  };

  weft::semaphore room{files_ahead};
  weft::wait_group readers;
  const auto start_reader = [&](std::string path) {
    room.acquire();
    readers.go([&, file = std::move(path)] {
      std::unique_ptr<word_counter> counter = *counters.recv();
      const std::error_code error = count_file(file, *counter);
      counters.send(std::move(counter));
      room.release();
      if (error) {
        skip(file, error);
      } else {
        ++files;
      }
    });
  };

  walk(root, start_reader, skip);
  readers.wait();
  return {.counter = merge_all(counters, counter_count), .files = files, .skipped = skipped};
}

}  // namespace wordcount
