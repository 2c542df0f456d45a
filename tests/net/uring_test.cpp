// Reads that wait for a disk, from many goroutines, with io_uring and without.
#include "net/uring.hpp"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>

#include "support/harness.hpp"

namespace weft_test {
namespace {

using uncached_reads = runtime_test;

constexpr std::uint64_t file_blocks = 512;

struct alignas(4096) block {
  [[nodiscard]] std::span<std::byte> bytes() { return std::as_writable_bytes(std::span{words}); }
  [[nodiscard]] bool is_all(std::uint64_t word) const { return std::ranges::count(words, word) == std::ssize(words); }

  std::array<std::uint64_t, 512> words{};
};

// Each block is filled with its number. It is in the working directory, as /tmp is often in memory.
weft::file numbered_file() {
  weft::file made = weft::file::open(".", O_TMPFILE | O_RDWR | O_DIRECT, 0600).value();
  std::vector<block> blocks(file_blocks);
  for (std::uint64_t number = 0; number < file_blocks; ++number) blocks[number].words.fill(number);
  EXPECT_TRUE(made.write(std::as_bytes(std::span{blocks})));
  return made;
}

int wrong_reads(const weft::file& source, int goroutines) {
  std::atomic<int> wrong{0};
  in_parallel(goroutines, [&](int reader) {
    const auto data = std::make_unique<block>();
    for (std::uint64_t turn = 0; turn < 8; ++turn) {
      const std::uint64_t number = (static_cast<std::uint64_t>(reader) + (turn * 67)) % file_blocks;
      if (source.read_at(data->bytes(), number * sizeof(block)) != sizeof(block) || !data->is_all(number)) ++wrong;
    }
    if (source.read_at(data->bytes(), file_blocks * sizeof(block)) != 0U) ++wrong;
  });
  return wrong;
}

// Makes one system call fail, as a container does, and exits with 0 if reads are still right.
[[noreturn]] void read_without(std::uint32_t call) {
  std::array<sock_filter, 4> steps{{{BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, nr)},
                                    {BPF_JMP | BPF_JEQ | BPF_K, 0, 1, call},
                                    {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ERRNO | EPERM},
                                    {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW}}};
  const sock_fprog filter{steps.size(), steps.data()};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0) _exit(2);
  const bool right = weft::run([] {
    const auto data = std::make_unique<block>();
    return !weft::net::read_by_ring(numbered_file().native_handle(), {data.get(), sizeof(block)}, 0) &&
           wrong_reads(numbered_file(), 64) == 0;
  });
  _exit(right ? 0 : 1);
}

GOROUTINE_TEST(uncached_reads, give_each_goroutine_its_own_bytes) { EXPECT_EQ(wrong_reads(numbered_file(), 64), 0); }

GOROUTINE_TEST(uncached_reads, may_go_through_the_page_cache) {
  const weft::file source = numbered_file();
  ASSERT_EQ(fcntl(source.native_handle(), F_SETFL, 0), 0);
  ASSERT_EQ(posix_fadvise(source.native_handle(), 0, 0, POSIX_FADV_RANDOM), 0);  // no reading ahead
  const weft::file buffered = weft::file::adopt(dup(source.native_handle())).value();
  EXPECT_EQ(wrong_reads(buffered, 64), 0);
}

GOROUTINE_TEST(uncached_reads, may_outnumber_the_places_in_the_ring) {
  EXPECT_EQ(wrong_reads(numbered_file(), 320), 0);
}

GOROUTINE_TEST(uncached_reads, use_the_ring_where_there_is_one_and_leave_it_no_errors) {
#ifdef WEFT_URING
  const bool has_ring = syscall(SYS_io_uring_setup, 1, nullptr) < 0 && errno == EFAULT;
#else
  const bool has_ring = false;
#endif
  const weft::file source = numbered_file();
  const auto data = std::make_unique<block>();
  const iovec space{data.get(), sizeof(block)};
  EXPECT_EQ(weft::net::read_by_ring(-1, space, 0), std::nullopt);
  EXPECT_EQ(weft::net::read_by_ring(source.native_handle(), space, 7 * sizeof(block)) == sizeof(block), has_ring);
  EXPECT_EQ(data->is_all(7), has_ring);
}

TEST(uncached_reads_solo, are_right_when_io_uring_is_refused) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(read_without(SYS_io_uring_setup), testing::ExitedWithCode(0), "");
  EXPECT_EXIT(read_without(SYS_io_uring_enter), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace weft_test
