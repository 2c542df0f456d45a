// The connection in memory, in virtual time and outside it.
#include "support/simulation.hpp"

namespace weft_test {
namespace {

using pipes = simulated_test;

void echo_lines(const weft::net::tcp_conn& conn) {
  weft::io::buffered_reader lines{conn};
  for (;;) {
    conn.set_read_deadline(weft::now() + 1min);
    const auto line = lines.read_line();
    if (!line || !*line || !conn.write_vectored({**line, "\n"})) return;
  }
}

TEST_F(pipes, a_server_answers_and_times_an_idle_client_out) {
  sim::explore({.seeds = some_seeds}, [] {
    auto [client, served] = sim::pipe();
    EXPECT_TRUE(served.set_no_delay(true));
    EXPECT_TRUE(served.set_keep_alive(15s));
    weft::net::go_when_readable(std::move(served), echo_lines);
    EXPECT_TRUE(client.write("one\ntw"));
    weft::sleep_for(59s);
    EXPECT_TRUE(client.write("o\n"));
    EXPECT_EQ(weft::io::read_all(client), "one\ntwo\n");
    EXPECT_EQ(virtual_time_passed(), 59s + 1min);
  });
}

TEST_F(pipes, a_writer_waits_for_its_reader) {
  sim::explore({.seeds = some_seeds}, [] {
    constexpr std::size_t buffer_size = 8 << 10;
    auto ends = sim::pipe(buffer_size);
    const std::string text(10 * buffer_size, 'x');
    std::size_t sent = 0;
    ends.first.set_write_deadline(weft::now() + 1h);
    EXPECT_EQ(error_of(ends.first.write({}, text, sent)), std::errc::timed_out);
    EXPECT_EQ(virtual_time_passed(), 1h);
    EXPECT_THAT(sent, testing::AllOf(testing::Ge(buffer_size / 2), testing::Le(2 * buffer_size)));

    ends.first.set_write_deadline(weft::time_point::max());
    auto received = weft::async([&] { return weft::io::read_all(ends.second); });
    EXPECT_TRUE(ends.first.write(std::string_view{text}.substr(sent)));
    EXPECT_TRUE(ends.first.close_write());
    EXPECT_EQ(received.get(), text);
  });
}

TEST_F(pipes, closing_ends_the_waits_of_both_sides) {
  sim::explore({.seeds = some_seeds}, [] {
    auto ends = sim::pipe();
    auto own = weft::async([&] { return weft::io::read_all(ends.first); });
    auto peer = weft::async([&] { return weft::io::read_all(ends.second); });
    ends.first.close();
    EXPECT_EQ(error_of(own.get()), weft::errc::closed);
    EXPECT_EQ(peer.get(), "");
    EXPECT_EQ(error_of(ends.second.write("late")), std::errc::broken_pipe);
  });
}

TEST_F(pipes, a_reader_is_not_taken_for_parked_behind_a_flood_of_events) {
  sim::run({.switch_in_calls = false}, [] {
    auto ends = sim::pipe();
    auto received = weft::async([&] { return weft::io::read_all(ends.second); });
    sim::wait_idle();
    std::vector<std::pair<weft::net::tcp_conn, weft::net::tcp_conn>> others(150);
    for (auto& each : others) each = sim::pipe();
    ends.first.close();
    sim::wait_idle();
    EXPECT_TRUE(received.ready());
  });
}

ANY_CALLER_TEST(pipes, one_that_outlives_its_test_works_in_real_time) {
  std::pair<weft::net::tcp_conn, weft::net::tcp_conn> ends;
  sim::run([&] { ends = sim::pipe(); });
  const parked_peer reader{[&] { EXPECT_EQ(weft::io::read_all(ends.second), "later"); }};
  EXPECT_TRUE(ends.first.write("later"));
  ends.first.close();
}

}  // namespace
}  // namespace weft_test
