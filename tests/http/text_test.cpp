// Headers, queries and percent-encoding.
#include <weft/http.hpp>

#include "support/harness.hpp"

namespace weft_test {
namespace {

namespace http = weft::http;

TEST(http_text_solo, header_names_match_in_any_case_and_fields_keep_their_order) {
  http::headers fields{{"Accept", "a"}, {"X-Empty", ""}, {"ACCEPT", " b, Close "}};
  EXPECT_EQ(fields.get("accept"), "a");
  EXPECT_THAT(fields.get_all("aCCept"), ElementsAre("a", "b, Close"));
  EXPECT_EQ(fields.find("x-empty"), "");
  EXPECT_EQ(fields.find("x-absent"), std::nullopt);
  EXPECT_TRUE(fields.has_token("accept", "close"));
  EXPECT_FALSE(fields.has_token("accept", "clos"));
  fields.set("accept", "c");
  EXPECT_EQ(fields.text(), "X-Empty: \r\naccept: c\r\n");
  EXPECT_EQ(fields.erase("X-EMPTY"), 1);
  EXPECT_THAT(std::vector(fields.begin(), fields.end()), ElementsAre(http::field{"accept", "c"}));
}

TEST(http_text_solo, no_line_break_and_no_bad_name_gets_into_headers) {
  http::headers fields;
  fields.add("Location", std::string_view{"/a\r\nSet-Cookie: x\0y\tz\r\n", 23});
  for (const char* name : {"", "A B", "A:", "A\r\nB", "\xc3\xa9"}) EXPECT_MISUSE(fields.set(name, "value"));
  EXPECT_EQ(fields.text(), "Location: /a  Set-Cookie: x y\tz\r\n");
}

TEST(http_text_solo, headers_take_their_own_views_as_arguments) {
  const std::string value(100, 'v');
  http::headers fields{{"A", value}, {"B", "b"}};
  for (int i = 0; i < 50; ++i) fields.add((*fields.begin()).name, fields.get("A"));
  EXPECT_EQ(fields.get_all("A"), std::vector<std::string_view>(51, value));
  fields.set("B", fields.get("B"));
  EXPECT_EQ(fields.erase((*fields.begin()).name), 51);
  EXPECT_EQ(fields.text(), "B: b\r\n");
}

TEST(http_text_solo, hop_by_hop_fields_include_those_that_connection_names) {
  http::headers fields{{"x-hop", "1"}, {"Connection", "close, X-Hop"}, {"te", "trailers"}, {"Accept", "*/*"}};
  fields.erase_hop_by_hop();
  EXPECT_EQ(fields.text(), "Accept: */*\r\n");
}

TEST(http_text_solo, lists_and_directives_span_fields_and_respect_quotes) {
  const http::headers fields{{"Cache-Control", R"(private="a, \", max-age=1" ,, Max-Age = 60)"},
                             {"cache-control", "no-store"}};
  EXPECT_THAT(fields.get_list("Cache-Control"),
              testing::ElementsAre(R"(private="a, \", max-age=1")", "Max-Age = 60", "no-store"));
  EXPECT_EQ(fields.find_directive("Cache-Control", "private"), R"(a, \", max-age=1)");
  EXPECT_EQ(fields.find_directive("Cache-Control", "max-age"), "60");
  EXPECT_EQ(fields.find_directive("Cache-Control", "no-store"), "");
  EXPECT_EQ(fields.find_directive("Cache-Control", "max"), std::nullopt);
  const http::headers unclosed{{"A", R"(x, "y\)"}};
  EXPECT_THAT(unclosed.get_list("A"), testing::ElementsAre("x", R"("y\)"));
}

TEST(http_text_solo, percent_encoding_round_trips_every_byte) {
  std::string bytes;
  for (int byte = 0; byte < 256; ++byte) bytes += static_cast<char>(byte);
  EXPECT_EQ(http::percent_decode(http::percent_encode(bytes)), bytes);
  EXPECT_EQ(http::percent_encode("a b/+~"), "a%20b%2F%2B~");
  EXPECT_EQ(http::percent_decode("a+%2f"), "a+/");
  for (const char* bad : {"%", "%2", "%2g", "%-1", "%+1"}) EXPECT_EQ(http::percent_decode(bad), std::nullopt) << bad;
}

TEST(http_text_solo, a_query_is_decoded_as_a_browser_does) {
  const auto query = http::query::parse("a=1&&b=two+words%21&a=x=y&flag&p=100%");
  EXPECT_THAT(query.get_all("a"), ElementsAre("1", "x=y"));
  EXPECT_EQ(query.get("b"), "two words!");
  EXPECT_TRUE(query.contains("flag"));
  EXPECT_FALSE(query.contains("A"));
  EXPECT_EQ(query.to_string(), "a=1&b=two%20words%21&a=x%3Dy&flag=&p=100%25");
}

}  // namespace
}  // namespace weft_test
