// Asking about a connection without reading from it.
#include "net/loopback.hpp"

namespace weft_test {
namespace {

using readiness = runtime_test;

ANY_CALLER_TEST(readiness, is_readable_follows_data_the_end_and_closing) {
  const tcp_pair pair;
  EXPECT_FALSE(pair.server.is_readable());
  must(pair.client.write("x"));
  EXPECT_TRUE(eventually([&] { return pair.server.is_readable(); }));
  EXPECT_EQ(read_some(pair.server), "x");
  pair.server.set_read_deadline(weft::now());
  EXPECT_FALSE(pair.server.is_readable());
  pair.client.close();
  EXPECT_TRUE(pair.client.is_readable());
  EXPECT_TRUE(eventually([&] { return pair.server.is_readable(); }));
}

ANY_CALLER_TEST(readiness, a_wait_for_a_hangup_lets_data_pass_and_takes_none) {
  const tcp_pair pair;
  parked_peer watcher{[&] { must(pair.server.wait_for_hangup()); }};
  must(pair.client.write("one"));
  EXPECT_EQ(read_some(pair.server), "one");
  must(pair.client.write("two"));
  expect_gives_up([&](const weft::context& ctx) { return error_of(pair.server.wait_for_hangup(ctx)); });
  EXPECT_FALSE(watcher.finished());
  pair.client.close();
  watcher.join();
  must(pair.server.wait_for_hangup());
  EXPECT_EQ(read_to_end(pair.server), "two");
}

ANY_CALLER_TEST(readiness, closing_ends_a_wait_for_a_hangup) {
  const tcp_pair pair;
  const parked_peer watcher{[&] { EXPECT_EQ(error_of(pair.server.wait_for_hangup()), weft::errc::closed); }};
  pair.server.close();
}

}  // namespace
}  // namespace weft_test
