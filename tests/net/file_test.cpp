// weft::file on regular files, devices, terminals and pipes.
#include <sys/stat.h>

#include <array>
#include <csignal>
#include <cstdlib>

#include "support/harness.hpp"
#include "support/scratch_folder.hpp"
#include "support/text.hpp"

namespace weft_test {
namespace {

using weft::file;
using weft::io::buffered_reader;
using weft::io::read_all;

using files = runtime_test;
using files_solo = one_processor_test;
using pipes = runtime_test;

ANY_CALLER_TEST(files, positional_calls_leave_the_position) {
  const scratch_folder folder;
  const file data = file::create(folder.path("data")).value();
  EXPECT_NE(fcntl(data.native_handle(), F_GETFD) & FD_CLOEXEC, 0);
  ASSERT_TRUE(data.write("hello "));
  ASSERT_TRUE(data.write_at("J", 0));
  ASSERT_TRUE(data.write("world"));
  std::string part(8, '.');
  EXPECT_EQ(data.read_at(part, 6), 5U);
  EXPECT_EQ(part, "world...");
  EXPECT_EQ(data.read(part), 0U);
  EXPECT_EQ(data.seek(0), 0U);
  EXPECT_EQ(read_all(data), "Jello world");
  EXPECT_EQ(error_of(data.read_at(part, UINT64_MAX)), std::errc::invalid_argument);
  EXPECT_EQ(error_of(data.write_at(part, UINT64_MAX)), std::errc::invalid_argument);
  EXPECT_EQ(error_of(data.write(ended_context(), "no")), std::errc::operation_canceled);
  EXPECT_EQ(data.seek(0, SEEK_END), 11U);
}

GOROUTINE_TEST(files, what_is_not_cached_is_read_too) {
  const scratch_folder folder;
  const std::string text = numbered_text(1 << 20);
  const file data = file::create(folder.path("data")).value();
  ASSERT_TRUE(data.write(text));
  ASSERT_TRUE(data.sync());
  ASSERT_EQ(posix_fadvise(data.native_handle(), 8192, 0, POSIX_FADV_DONTNEED), 0);
  in_parallel(4, [&](int i) {
    std::string part(200'000, '.');
    const std::size_t offset = part.size() * static_cast<std::size_t>(i);
    EXPECT_EQ(data.read_at(part, offset), part.size());
    EXPECT_TRUE(part == text.substr(offset, part.size()));
  });
  const file status = file::open("/proc/self/status").value();
  EXPECT_THAT(read_all(status).value(), HasSubstr("Threads:"));
}

GOROUTINE_TEST(files, errors_name_their_cause) {
  const scratch_folder folder;
  std::array<char, 4> space{};
  EXPECT_EQ(error_of(file::open(folder.path("none"))), std::errc::no_such_file_or_directory);
  EXPECT_EQ(error_of(file::open(std::string{"/dev/null\0x", 11})), std::errc::invalid_argument);
  EXPECT_EQ(error_of(file::adopt(-1)), std::errc::bad_file_descriptor);
  EXPECT_EQ(error_of(file::open(folder.path("."))->read(space)), std::errc::is_a_directory);
  EXPECT_EQ(error_of(file::open("/dev/null")->write("x")), std::errc::bad_file_descriptor);
  EXPECT_EQ(error_of(weft::make_pipe()->reader.read_at(space, 0)), std::errc::invalid_seek);

  const file data = file::create(folder.path("data")).value();
  EXPECT_TRUE(data.close());
  EXPECT_TRUE(data.close());
  EXPECT_FALSE(data.is_open());
  EXPECT_EQ(error_of(data.read(space)), weft::errc::closed);
  EXPECT_EQ(error_of(file{}.sync()), weft::errc::closed);
}

GOROUTINE_TEST(files, close_may_race_with_reads) {
  const file zeros = file::open("/dev/zero").value();
  std::atomic<int> reads = 0;
  in_parallel(4, [&](int /*i*/) {
    std::array<char, 64> space{};
    auto count = zeros.read(space);
    for (; count; count = zeros.read(space)) {
      EXPECT_TRUE(++reads != 2000 || zeros.close());
    }
    EXPECT_EQ(count.error(), weft::errc::closed);
  });
}

GOROUTINE_TEST(files_solo, a_fifo_opens_and_waits_on_one_processor) {
  const scratch_folder folder;
  ASSERT_EQ(mkfifo(folder.path("fifo").c_str(), 0600), 0);
  auto opening = weft::async([&] { return file::open(folder.path("fifo")); });
  const file writer = file::open(folder.path("fifo"), O_WRONLY).value();
  const file reader = opening.get().value();
  const parked_peer reading{[&] { EXPECT_EQ(read_all(reader), "through"); }};
  EXPECT_TRUE(writer.write("through"));
  EXPECT_TRUE(writer.close());
}

// The fixture looks for the leak.
GOROUTINE_TEST(files, a_refused_path_descriptor_is_closed) {
  EXPECT_EQ(error_of(file::open("/dev/null", O_PATH)), std::errc::bad_file_descriptor);
}

GOROUTINE_TEST(files, an_adopted_terminal_keeps_its_number) {
  const int number = posix_openpt(O_RDWR | O_NOCTTY);
  EXPECT_EQ(file::adopt(number).value().native_handle(), number);
}

GOROUTINE_TEST(files, a_terminal_waits_on_the_poller) {
  const file master = file::adopt(posix_openpt(O_RDWR | O_NOCTTY)).value();
  std::array<char, 64> name{};
  ASSERT_EQ(unlockpt(master.native_handle()), 0);
  ASSERT_EQ(ptsname_r(master.native_handle(), name.data(), name.size()), 0);
  buffered_reader terminal{file::open(name.data()).value()};
  expect_gives_up([&](const weft::context& ctx) { return error_of(terminal.read_line(ctx)); });
  ASSERT_TRUE(master.write("one\ntwo\n"));
  EXPECT_EQ(terminal.read_line().value(), "one");
  EXPECT_EQ(terminal.read_line().value(), "two");
}

ANY_CALLER_TEST(pipes, a_lost_reader_is_an_error_and_no_signal) {
  const auto earlier = std::signal(SIGPIPE, SIG_DFL);
  const auto ends = weft::make_pipe().value();
  const std::string text(4 << 20, 'x');
  parked_peer writer{[&] {
    std::size_t written = 0;
    EXPECT_EQ(error_of(ends.writer.write({}, text, written)), std::errc::broken_pipe);
    EXPECT_TRUE(written > 0 && written < text.size());
  }};
  EXPECT_TRUE(ends.reader.close());
  writer.join();
  EXPECT_EQ(error_of(ends.writer.write("x")), std::errc::broken_pipe);
  std::signal(SIGPIPE, earlier);
}

ANY_CALLER_TEST(pipes, close_wakes_a_reader) {
  const auto ends = weft::make_pipe().value();
  const parked_peer reader{[&] { EXPECT_EQ(error_of(read_all(ends.reader)), weft::errc::closed); }};
  EXPECT_TRUE(ends.reader.close());
}

}  // namespace
}  // namespace weft_test
