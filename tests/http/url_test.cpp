// Reading URLs, and resolving references against them.
#include <weft/http/url.hpp>

#include "support/harness.hpp"
#include "support/must.hpp"

namespace weft_test {
namespace {

namespace http = weft::http;

TEST(http_url_solo, has_its_parts) {
  const http::url full =
      must(http::url::parse(" HTTPS://me%40home:p%3Aw@d@Example.TEST:8443/a/../b%2F?x=1?&y#top\r\n"));
  EXPECT_EQ(full.scheme(), "https");
  EXPECT_EQ(full.credentials(), "me@home:p:w@d");
  EXPECT_EQ(full.host(), "example.test");
  EXPECT_EQ(full.port(), 8443);
  EXPECT_EQ(full.path(), "/a/../b%2F");
  EXPECT_EQ(full.query(), "x=1?&y");
  EXPECT_EQ(full.fragment(), "top");
  EXPECT_EQ(full.to_string(), "https://example.test:8443/a/../b%2F?x=1?&y#top");

  const http::url bare = must(http::url::parse("http://a.test:?q"));
  EXPECT_EQ(bare.credentials(), std::nullopt);
  EXPECT_EQ(bare.target(), "/?q");
  EXPECT_EQ(bare.authority(), "a.test");
  EXPECT_EQ(bare.host_and_port(), "a.test:80");
  EXPECT_EQ(must(http::url::parse("http://me@a.test")).credentials(), "me:");
  EXPECT_EQ(must(http::url::parse("http://a.test/é \\\"?a b")).target(), "/%C3%A9%20%5C%22?a%20b");
}

TEST(http_url_solo, takes_ipv6_addresses) {
  EXPECT_EQ(must(http::url::parse("https://[::1]")).host_and_port(), "[::1]:443");
  const http::url zoned = must(http::url::parse("http://[FE80::1%25Eth0]:81/"));
  EXPECT_EQ(zoned.host_and_port(), "[fe80::1%Eth0]:81");
  EXPECT_EQ(zoned.authority(), "[fe80::1]:81");
  EXPECT_EQ(zoned.to_string(), "http://[fe80::1%25Eth0]:81/");
}

TEST(http_url_solo, bad_ones_name_their_fault) {
  const auto expect = [](std::error_code fault, std::initializer_list<std::string_view> texts) {
    for (const std::string_view text : texts) EXPECT_EQ(error_of(http::url::parse(text)), fault) << text;
  };
  expect(http::errc::unsupported_scheme, {"", "a.test/x", "a.test:80", "ftp://a.test", "http:/a.test", "//a.test"});
  expect(http::errc::bad_url, {"http://a.test/\r\nX: y", "http://a\n.test", "http://a.test/?\tx", "http://%zz@a.test",
                               "http://a.test\\@b.test/"});
  expect(weft::errc::invalid_host,
         {"http://", "http://:80", "http://me@/", "http://a b/", "http://::1/", "http://[::1", "http://[1.2.3.4]/",
          "http://[::1]x/", "http://[::1%25]/", "http://[::%31]/", "http://[::1%25a%0d]/", "http://a%2e.test/"});
  expect(weft::errc::invalid_port, {"http://a.test:65536", "http://a.test:-1", "http://a.test:8o"});
}

TEST(http_url_solo, resolves_references) {
  const http::url base = must(http::url::parse("https://me:pw@a.test/b/c/d?q#f"));
  const std::initializer_list<std::pair<std::string_view, std::string>> paths{
      {"g", "/b/c/g"},
      {"./g/", "/b/c/g/"},
      {"/g", "/g"},
      {"?y", "/b/c/d?y"},
      {"", "/b/c/d?q"},
      {"#s", "/b/c/d?q#s"},
      {".", "/b/c/"},
      {"..", "/b/"},
      {"../../../g", "/g"},
      {"g?y/../x", "/b/c/g?y/../x"},
      {"..g", "/b/c/..g"},
      {"/x//../y", "/x/y"},
      {"g/h:i", "/b/c/g/h:i"},
      {"?to=http://b.test", "/b/c/d?to=http://b.test"}};
  for (const auto& [reference, target] : paths) {
    const http::url found = must(base.resolve(reference));
    EXPECT_EQ(found.to_string(), "https://a.test" + target) << reference;
    EXPECT_EQ(found.credentials(), "me:pw");
  }
  const http::url other = must(base.resolve("//b.test/x/../y"));
  EXPECT_EQ(other.to_string(), "https://b.test/y");
  EXPECT_EQ(other.credentials(), std::nullopt);
  EXPECT_TRUE(must(base.resolve("https://A.test:443")).same_origin(base));
  EXPECT_FALSE(must(base.resolve("http://a.test:443")).same_origin(base));
  EXPECT_EQ(error_of(base.resolve("mailto:x")), http::errc::unsupported_scheme);
  EXPECT_EQ(error_of(base.resolve("a\nb")), http::errc::bad_url);
}

}  // namespace
}  // namespace weft_test
