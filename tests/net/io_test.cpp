// Streams, files, pipes, child processes and signals.
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <array>
#include <cstdlib>
#include <random>

#include "net/loopback.hpp"
#include "support/scratch_folder.hpp"

namespace weft_test {
namespace {

using weft::exit_status;
using weft::file;
using weft::process;
using weft::stdio;
using weft::io::buffered_reader;
using weft::io::read_all;

using streams = runtime_test;
using files = runtime_test;
using pipes = runtime_test;
using signals = runtime_test;
using files_solo = one_processor_test;
using signals_solo = runtime_test;

class child_processes : public runtime_test {
  void TearDown() override {
    EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1) << "a child is left";
    runtime_test::TearDown();
  }
};
using child_processes_solo = child_processes;

template <class Stream>
constexpr bool is_full_stream = weft::io::reader<Stream> && weft::io::reader<Stream, weft::context> &&
                                weft::io::writer<Stream> && weft::io::writer<Stream, weft::context>;
static_assert(is_full_stream<const file> && is_full_stream<const weft::net::tcp_conn>);
static_assert(weft::io::reader<buffered_reader<file>, weft::context>);
static_assert(!weft::io::reader<buffered_reader<text_source>, weft::context> && !weft::io::writer<text_source>);

std::vector<std::string> lines_of(std::string_view text, std::size_t piece, std::size_t limit) {
  std::vector<std::string> lines;
  buffered_reader input{text_source{text, piece}, limit};
  for (auto line = input.read_line(); !line || *line; line = input.read_line()) {
    EXPECT_TRUE(line || line.error() == std::errc::message_size);
    lines.emplace_back(line ? **line : "(too long)");
  }
  return lines;
}

std::string output_of(const std::vector<std::string>& command, weft::process_options options = {}) {
  options.out = stdio::pipe;
  const process child = process::start(command, options).value();
  std::string text = read_all(child.out()).value();
  EXPECT_EQ(child.wait(), exit_status{});
  return text;
}

sighandler_t handler_of(int number) {
  struct sigaction action{};
  sigaction(number, nullptr, &action);
  return action.sa_handler;
}

TEST_F(streams, lines_end_in_lf_crlf_or_nothing) {
  for (const std::size_t piece : {1U, 2U, 3U, 100U}) {
    EXPECT_THAT(lines_of("a\nbc\r\n\n\r\nd\re\nlast", piece, 10), ElementsAre("a", "bc", "", "", "d\re", "last"));
    EXPECT_THAT(lines_of("", piece, 10), ElementsAre());
    EXPECT_THAT(lines_of("abc\r\nabcd\nabcdefghijk\r\nok\nabc\r", piece, 3),
                ElementsAre("abc", "(too long)", "(too long)", "ok", "(too long)"));
    EXPECT_THAT(lines_of("\r\nx\n", piece, 0), ElementsAre("", "(too long)"));
  }
  EXPECT_MISUSE(buffered_reader{text_source{}, -1});
}

TEST_F(streams, lines_do_not_depend_on_how_the_text_arrives) {
  constexpr unsigned seed = 1;
  SCOPED_TRACE("seed " + std::to_string(seed));
  std::mt19937 random{seed};
  for (const std::size_t limit : {4094U, 4095U, 4096U, 9000U}) {
    std::string text;
    std::vector<std::string> wanted;
    for (int i = 0; i < 60; ++i) {
      const std::string line(i % 2 == 0 ? limit - 2 + random() % 5 : random() % (2 * limit), char('a' + i % 26));
      text += line + (random() % 2 == 0 ? "\n" : "\r\n");
      wanted.push_back(line.size() > limit ? "(too long)" : line);
    }
    for (const std::size_t piece : {7U, 4096U, 100'000U}) EXPECT_TRUE(lines_of(text, piece, limit) == wanted);
  }
}

TEST_F(streams, an_endless_line_takes_bounded_memory) {
  const std::string text = std::string(4 << 20, 'x') + "\nnext";
  text_source source{text};
  buffered_reader input{source, 10'000};
  EXPECT_EQ(error_of(input.read_line()), std::errc::message_size);
  EXPECT_EQ(input.read_line().value(), "next");
  EXPECT_LE(source.largest_request, 10'002U);
}

TEST_F(streams, bytes_follow_lines) {
  const std::string body = numbered_text(50'000);
  const std::string text = "head\r\n" + body;
  buffered_reader input{text_source{text}};
  EXPECT_EQ(input.read_line().value(), "head");
  EXPECT_TRUE(read_all(input) == body);
}

TEST_F(streams, a_buffered_reader_fills_any_kind_of_byte) {
  buffered_reader input{text_source{"ab"}};
  std::vector<std::uint8_t> bytes(2);
  EXPECT_EQ(input.read(bytes), 2U);
  EXPECT_THAT(bytes, ElementsAre('a', 'b'));
}

TEST_F(streams, read_all_keeps_to_its_limit) {
  text_source fits{"12345", 2};
  text_source too_long = fits;
  EXPECT_EQ(read_all(fits, 5), "12345");
  EXPECT_EQ(error_of(read_all(too_long, 4)), std::errc::message_size);
}

ANY_CALLER_TEST(streams, giving_up_loses_no_part_of_a_line) {
  const auto ends = weft::make_pipe().value();
  buffered_reader input{ends.reader};
  ASSERT_TRUE(ends.writer.write("half "));
  expect_gives_up([&](const weft::context& ctx) { return error_of(input.read_line(ctx)); });
  ASSERT_TRUE(ends.writer.write("a line\nmore\n"));
  EXPECT_EQ(input.read_line().value(), "half a line");
  EXPECT_EQ(error_of(input.read_line(ended_context())), std::errc::operation_canceled);
  EXPECT_EQ(input.read_line().value(), "more");
}

ANY_CALLER_TEST(streams, copy_goes_to_the_end_or_the_first_error) {
  const std::string text = numbered_text(1 << 20);
  const auto ends = weft::make_pipe().value();
  const file full = file::open("/dev/full", O_WRONLY).value();
  expect_gives_up([&](const weft::context& ctx) { return error_of(weft::io::copy(ctx, full, ends.reader)); });
  const peer writer{[&] {
    text_source source{text};
    EXPECT_EQ(weft::io::copy(ends.writer, source), text.size());
    EXPECT_TRUE(ends.writer.close());
  }};
  EXPECT_TRUE(read_all(ends.reader) == text);
  text_source source{text};
  EXPECT_EQ(error_of(weft::io::copy(full, source)), std::errc::no_space_on_device);
}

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

ANY_CALLER_TEST(child_processes, pipes_carry_more_than_they_hold) {
  const std::string text = numbered_text(1 << 20);
  const process child = process::start({"sh", "-c", "cat; echo done >&2; exit 3"},
                                       {.in = stdio::pipe, .out = stdio::pipe, .err = stdio::pipe})
                            .value();
  const peer feeder{[&] {
    EXPECT_TRUE(child.in().write(text));
    EXPECT_TRUE(child.in().close());
  }};
  EXPECT_TRUE(read_all(child.out()) == text);
  EXPECT_EQ(read_all(child.err()), "done\n");
  EXPECT_EQ(child.wait(), exit_status{.code = 3});
}

GOROUTINE_TEST(child_processes, the_options_reach_the_child) {
  EXPECT_EQ(output_of({"printf", "[%s]", "a b", "", "$HOME"}), "[a b][][$HOME]");
  EXPECT_EQ(output_of({"env"}, {.environment = std::vector<std::string>{"A=1", "B="}}), "A=1\nB=\n");
  EXPECT_EQ(output_of({"pwd"}, {.directory = "/proc"}), "/proc\n");
  EXPECT_EQ(output_of({"sh", "-c", "cat; echo a >&2; echo b"}, {.in = stdio::null, .err = stdio::out}), "a\nb\n");
}

TEST_F(child_processes, the_child_inherits_no_descriptor_and_no_mask) {
  const int inheritable = fcntl(STDERR_FILENO, F_DUPFD, 100);
  EXPECT_THAT(output_of({"ls", "/proc/self/fd"}), Not(HasSubstr(std::to_string(inheritable))));
  close(inheritable);
  std::jthread{[] {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, nullptr);
    EXPECT_EQ(output_of({"grep", "SigBlk", "/proc/self/status"}), "SigBlk:\t0000000000000000\n");
  }}.join();
}

ANY_CALLER_TEST(child_processes, waiters_may_give_up_or_share_the_status) {
  const process child = process::start({"cat"}, {.in = stdio::pipe}).value();
  expect_gives_up([&](const weft::context& ctx) { return error_of(child.wait(ctx)); });
  const auto await = [&] { EXPECT_EQ(child.wait(), (exit_status{.code = -1, .signal = SIGKILL})); };
  const parked_peer first{await};
  const parked_peer second{await};
  EXPECT_TRUE(child.kill());
  await();
  EXPECT_EQ(error_of(child.kill()), std::errc::no_such_process);
}

GOROUTINE_TEST(child_processes, dropping_one_leaves_no_child) {
  process child = process::start({"sleep", "600"}).value();
  child = process::start({"true"}).value();
}

GOROUTINE_TEST(child_processes, a_failed_start_is_an_error) {
  const weft::process_options piped{.in = stdio::pipe, .out = stdio::pipe};
  EXPECT_EQ(error_of(process::start({"/no/such/program"}, piped)), std::errc::no_such_file_or_directory);
  EXPECT_EQ(error_of(process::start({"/dev/null"}, piped)), std::errc::permission_denied);
  EXPECT_EQ(error_of(process::start({"true"}, {.directory = "/dev/null"})), std::errc::not_a_directory);
  EXPECT_EQ(error_of(process::start({"true", std::string(1, '\0')})), std::errc::invalid_argument);
  EXPECT_MISUSE(process::start({}));
  EXPECT_MISUSE(process::start({"true"}, {.in = stdio::out}));
}

TEST_F(child_processes_solo, a_full_descriptor_table_is_an_error_at_each_step) {
  rlimit earlier{};
  getrlimit(RLIMIT_NOFILE, &earlier);
  for (const stdio how : {stdio::inherit, stdio::pipe}) {
    std::error_code error = std::make_error_code(std::errc::too_many_files_open);
    for (rlimit lower{4, earlier.rlim_max}; error == std::errc::too_many_files_open; ++lower.rlim_cur) {
      ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &lower), 0);
      error = error_of(process::start({"sleep", "600"}, {.in = how, .out = how, .err = stdio::out}));
      setrlimit(RLIMIT_NOFILE, &earlier);
    }
    EXPECT_EQ(error, std::error_code{});
  }
}

ANY_CALLER_TEST(signals, each_subscriber_gets_those_it_asked_for) {
  const auto earlier = std::signal(SIGUSR1, SIG_IGN);
  const std::size_t goroutines = weft::goroutine_count();
  weft::signal_subscription both{SIGUSR1, SIGUSR2};
  weft::signal_subscription one{SIGUSR1};
  EXPECT_EQ(weft::goroutine_count(), goroutines);
  kill(getpid(), SIGUSR2);
  EXPECT_EQ(both.channel().recv(), SIGUSR2);
  kill(getpid(), SIGUSR1);
  EXPECT_EQ(both.channel().recv(), SIGUSR1);
  EXPECT_EQ(one.channel().recv(), SIGUSR1);

  both.stop();
  EXPECT_EQ(both.channel().recv(), std::nullopt);
  EXPECT_EQ(handler_of(SIGUSR2), SIG_DFL);
  kill(getpid(), SIGUSR1);
  EXPECT_EQ(one.channel().recv(), SIGUSR1);
  one.stop();
  EXPECT_EQ(std::signal(SIGUSR1, earlier), SIG_IGN);
}

GOROUTINE_TEST(signals, subscriptions_may_come_and_go_quickly) {
  for (int i = 0; i < 50; ++i) {
    const weft::signal_subscription subscription{SIGUSR1};
    kill(getpid(), SIGUSR1);
    ASSERT_EQ(subscription.channel().recv(), SIGUSR1);
  }
}

TEST_F(signals, some_cannot_be_had) {
  for (const int number : {-1, 0, SIGKILL, SIGSTOP, SIGSEGV, SIGURG, 32, NSIG}) {
    EXPECT_MISUSE(weft::signal_subscription{SIGUSR1, number});
  }
  EXPECT_EQ(handler_of(SIGUSR1), SIG_DFL);
}

GOROUTINE_TEST(signals, a_context_ends_on_sigint_or_sigterm_or_with_its_parent) {
  const weft::context parent = live_context();
  for (const int number : {SIGINT, SIGTERM}) {
    const weft::signal_context interrupt{parent};
    EXPECT_FALSE(interrupt.context().err());
    kill(getpid(), number);
    EXPECT_EQ(interrupt.context().wait(), std::errc::operation_canceled);
    EXPECT_EQ(interrupt.channel().try_recv(), number);
  }
  const weft::signal_context interrupt{parent};
  EXPECT_FALSE(interrupt.context().err());
  parent.cancel();
  EXPECT_TRUE(interrupt.context().err());
}

TEST_F(signals, a_blocked_call_is_restarted) {
  if (under_tsan) GTEST_SKIP() << "TSan runs a handler only once the call has returned";
  const weft::signal_subscription subscription{SIGUSR1};
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  std::atomic<pthread_t> thread{};
  parked_peer reader{[&] {
    thread = pthread_self();
    char byte = 0;
    EXPECT_EQ(read(ends[0], &byte, 1), 0);
  }};
  pthread_kill(thread, SIGUSR1);
  EXPECT_EQ(subscription.channel().recv(), SIGUSR1);
  close(ends[1]);
  reader.join();
  close(ends[0]);
}

TEST_F(signals_solo, waiting_for_a_signal_or_a_child_is_no_deadlock_and_exit_does_not_wait) {
  EXPECT_TRUE(clean(run_scenario("waits_for_signal_and_child")));
}

TEST_F(signals_solo, deadlocks_are_reported_again_after_the_last_subscription) {
  EXPECT_TRUE(died_saying(run_scenario("deadlocks_after_subscription"), {"deadlock"}));
}

}  // namespace
}  // namespace weft_test
