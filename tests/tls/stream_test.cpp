// A TLS connection as a stream: data, ends, giving up, and sharing between goroutines.
#include <malloc.h>
#include <openssl/err.h>
#include <openssl/sslerr.h>

#include "tls/secure_pair.hpp"

namespace weft_test {
namespace {

using tls_stream = runtime_test;
using tls_stream_solo = one_processor_test;

constexpr std::array both_versions{tls::version::tls_1_2, tls::version::tls_1_3};

ANY_CALLER_TEST(tls_stream, dials_a_listener_that_a_silent_client_does_not_hold_up) {
  const tls::listener listener = must(tls::listen("127.0.0.1:0", localhost_server_config()));
  const net::tcp_conn silent = must(net::dial(listener.local_address()));
  const tls::conn first = must(listener.accept());
  const peer echo{[&] {
    const tls::conn second = must(listener.accept());
    must(second.write(read_to_end(second)));
  }};
  const tls::conn client =
      must(tls::dial(" localhost:" + std::to_string(listener.port()) + " ", trusting_client_config()));
  EXPECT_EQ(client.remote_address(), listener.local_address());
  must(client.write("hello"));
  must(client.close_write());
  EXPECT_EQ(error_of(client.write("more")), std::errc::broken_pipe);
  EXPECT_EQ(read_to_end(client), "hello");
}

ANY_CALLER_TEST(tls_stream, a_reader_and_a_writer_share_it_from_the_handshake_on) {
  const std::string text = numbered_text(2 * megabyte + 7);
  for (const tls::version version : both_versions) {
    const secure_pair pair{localhost_server_config(), trusting_up_to(version)};
    const peer echo{[&] {
      EXPECT_EQ(must(weft::io::copy(pair.server, pair.server)), text.size());
      must(pair.server.close_write());
    }};
    const peer writer{[&] {
      must(pair.client.write(text));
      must(pair.client.close_write());
    }};
    EXPECT_TRUE(read_to_end(pair.client) == text);
    EXPECT_EQ(pair.client.info().version, version);
  }
}

GOROUTINE_TEST(tls_stream, writes_do_not_interleave) {
  constexpr std::size_t size = 200'000;
  const shaken_pair pair;
  const peer writers{[&] {
    in_parallel(4, [&](int i) { must(pair.client.write(std::string(size, static_cast<char>('a' + i)))); });
    must(pair.client.close_write());
  }};
  const std::string all = read_to_end(pair.server);
  ASSERT_EQ(all.size(), 4 * size);
  for (std::size_t at = 0; at != all.size(); at += size) EXPECT_GE(all.find_first_not_of(all[at], at), at + size);
}

GOROUTINE_TEST(tls_stream, vectored_parts_arrive_in_order_and_small_ones_share_a_record) {
  const shaken_pair pair;
  const std::string text = numbered_text(300'000);
  std::vector<weft::const_buffer> parts;
  std::size_t used = 0;
  for (const std::size_t size : {0U, 5U, 0U, 16'384U, 70'000U, 1U, 16'383U, 2U, 100'000U, 97'225U, 0U}) {
    parts.emplace_back(text.data() + used, size);
    used += size;
  }
  const peer writer{[&] {
    must(pair.client.write_vectored(parts));
    must(pair.client.close_write());
  }};
  EXPECT_TRUE(read_to_end(pair.server) == text);

  const shaken_pair small;
  std::size_t sent = 0;
  must(small.client.write_vectored({}, {"ab", "", "cd", "e"}, sent));
  EXPECT_EQ(sent, 5);
  EXPECT_EQ(read_some(small.server.socket()).size(), 5 + 5 + 1 + 16);  // header, text, type and tag
}

GOROUTINE_TEST(tls_stream, truncation_is_told_from_a_clean_end) {
  for (const tls::version version : both_versions) {
    const shaken_pair clean{trusting_up_to(version)};
    must(clean.client.write("all"));
    clean.client.close();
    EXPECT_EQ(read_to_end(clean.server), "all");
    EXPECT_EQ(read_some(clean.server), "");

    const shaken_pair cut{trusting_up_to(version)};
    must(cut.client.write("part"));
    cut.client.socket().close();
    EXPECT_EQ(read_some(cut.server), "part");
    EXPECT_EQ(read_error(cut.server), tls::errc::truncated);
  }
}

GOROUTINE_TEST(tls_stream, a_damaged_record_is_a_lasting_error_that_the_peer_hears_of) {
  const shaken_pair pair;
  must(pair.client.socket().write(std::string{"\x17\x03\x03\x00\x20", 5} + std::string(32, 'x')));
  const std::error_code error = read_error(pair.server);
  EXPECT_THAT(error.message(), HasSubstr("bad record mac"));
  EXPECT_EQ(read_error(pair.server), error);
  EXPECT_EQ(error_of(pair.server.write("x")), error);
  EXPECT_THAT(read_error(pair.client).message(), HasSubstr("alert: bad record mac"));
}

ANY_CALLER_TEST(tls_stream, a_handshake_or_read_that_gives_up_loses_nothing) {
  secure_pair pair;
  expect_gives_up([&](const weft::context& ctx) { return error_of(pair.client.handshake(ctx)); });
  ASSERT_FALSE(pair.shake());
  expect_gives_up([&](const weft::context& ctx) { return read_error(pair.client, ctx); });

  must(pair.server.write("abc"));
  EXPECT_EQ(read_some(pair.client, 1), "a");
  EXPECT_EQ(read_error(pair.client, ended_context()), std::errc::operation_canceled);
  pair.client.set_deadline(weft::now());
  EXPECT_EQ(read_error(pair.client), std::errc::timed_out);
  EXPECT_EQ(error_of(pair.client.write("never")), std::errc::timed_out);
  pair.client.set_deadline(weft::time_point::max());
  EXPECT_EQ(read_some(pair.client), "bc");
  must(pair.client.write("only"));
  EXPECT_EQ(read_some(pair.server), "only");
}

GOROUTINE_TEST(tls_stream, a_write_that_gives_up_can_go_on_from_where_it_was) {
  const shaken_pair pair;
  const std::string text = numbered_text(2 * megabyte);
  std::size_t sent = 0;
  EXPECT_EQ(error_of(pair.client.write(weft::with_timeout({}, 20ms), text, sent)), std::errc::timed_out);
  ASSERT_LT(sent, text.size());
  const peer rest{[&] {
    must(pair.client.write(std::string_view{text}.substr(sent)));
    must(pair.client.close_write());
  }};
  EXPECT_TRUE(read_to_end(pair.server) == text);
}

ANY_CALLER_TEST(tls_stream, close_wakes_the_waiters_and_does_not_pass_half_a_write_off_as_whole) {
  shaken_pair pair;
  const std::string text(4 * megabyte, 'x');
  {
    const parked_peer reader{[&] { EXPECT_EQ(read_error(pair.client), weft::errc::closed); }};
    const parked_peer writer{[&] { EXPECT_EQ(error_of(pair.client.write(text)), weft::errc::closed); }};
    EXPECT_THAT(read_some(pair.server), testing::StartsWith("x"));
    pair.client.close();
  }
  EXPECT_EQ(error_of(weft::io::read_all(pair.server)), tls::errc::truncated);
  pair.client = {};
  EXPECT_FALSE(pair.client.is_open());
  EXPECT_EQ(read_error(pair.client), weft::errc::closed);
  EXPECT_EQ(error_of(pair.client.close_write()), weft::errc::closed);
}

GOROUTINE_TEST(tls_stream, a_client_that_only_writes_and_closes_loses_nothing) {
  const shaken_pair pair;
  const std::string text = numbered_text(megabyte);
  const peer writer{[&] {
    must(pair.client.write(text));
    must(pair.client.close_write());
    pair.client.close();
  }};
  EXPECT_TRUE(read_to_end(pair.server) == text);
}

GOROUTINE_TEST(tls_stream, go_when_readable_sees_input_that_has_left_the_socket) {
  shaken_pair pair;
  const weft::chan<std::string> got{1};
  EXPECT_FALSE(pair.server.has_pending_input());
  tls::go_when_readable(pair.server, [&] { got.send(read_some(pair.server, 2)); });
  must(pair.client.write("abcd"));
  EXPECT_EQ(got.recv(), "ab");
  EXPECT_TRUE(pair.server.has_pending_input());
  tls::go_when_readable(std::move(pair.server), [got](const tls::conn& kept) {
    const std::string rest = read_some(kept);
    got.send(kept.has_pending_input() ? "more" : rest);
  });
  EXPECT_EQ(got.recv(), "cd");
}

GOROUTINE_TEST(tls_stream_solo, an_idle_connection_holds_no_buffer) {
  if (sanitized) GTEST_SKIP() << "the sanitizers replace malloc";
  constexpr std::size_t count = 50;
  const std::string text(40'000, 'x');
  const shaken_pair warm_up;
  const std::size_t before = mallinfo2().uordblks;
  const std::vector<shaken_pair> pairs(count);
  // OpenSSL's state is about 42 KB for the two sides, and each of its buffers 16 KB more.
  const auto bytes_per_pair = [&] { return (mallinfo2().uordblks - before) / count; };
  EXPECT_LT(bytes_per_pair(), 52'000);
  for (const shaken_pair& pair : pairs) {
    must(pair.client.write(text));
    for (std::size_t left = text.size(); left != 0;) left -= read_some(pair.server).size();
    must(pair.server.write("done"));
    EXPECT_EQ(read_some(pair.client), "done");
  }
  EXPECT_LT(bytes_per_pair(), 52'000);
}

GOROUTINE_TEST(tls_stream_solo, no_entry_in_the_error_queue_crosses_goroutines) {
  const shaken_pair sound;
  // It wakes to half a record, so OpenSSL must say "more input", which a stale entry would turn into a failure.
  const parked_peer reader{[&] { EXPECT_EQ(read_to_end(sound.server).size(), megabyte); }};
  secure_pair failing{localhost_server_config(), trusting_client_config(), "other.test"};
  EXPECT_EQ(failing.shake(), tls::errc::name_mismatch);
  EXPECT_EQ(ERR_peek_error(), 0);
  must(sound.client.write(std::string(megabyte, 'x')));
  must(sound.client.close_write());

  // The same for an entry that the program's own use of OpenSSL left.
  const secure_pair later;
  ERR_raise(ERR_LIB_SSL, SSL_R_BAD_LENGTH);
  const weft::context ctx = weft::with_timeout({}, 50ms);
  EXPECT_EQ(error_of(later.client.handshake(ctx)), std::errc::timed_out);
}

}  // namespace
}  // namespace weft_test
