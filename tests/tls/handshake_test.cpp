// What a handshake checks and settles, and the loading of certificates.
#include "tls/secure_pair.hpp"

namespace weft_test {
namespace {

using tls_handshake = runtime_test;
using tls_certificates_solo = runtime_test;

std::error_code verify(const test_certificate& presented, std::string_view host,
                       const tls::client_config& config = trusting_client_config()) {
  return secure_pair{presented.loaded(), config, host}.shake();
}

GOROUTINE_TEST(tls_handshake, the_chain_is_verified) {
  EXPECT_EQ(verify(localhost_certificate(), "localhost", {}), tls::errc::unknown_authority);
  const test_certificate stranger = test_certificate::new_authority("stranger").issue();
  EXPECT_EQ(verify(stranger, "localhost"), tls::errc::unknown_authority);
  EXPECT_FALSE(verify(stranger, "localhost", {{.roots = stranger.as_roots()}}));
  EXPECT_FALSE(verify(stranger, "other.test", {{.insecure_skip_verify = true}}));
  EXPECT_EQ(verify(test_authority().issue({.valid_for = -1h}), "localhost"), tls::errc::certificate_expired);
  EXPECT_FALSE(verify(test_authority().issue({.common_name = "middle", .is_authority = true}).issue(), "localhost"));
  EXPECT_THAT(verify(localhost_certificate().issue(), "localhost").message(), HasSubstr("certificate"));
}

GOROUTINE_TEST(tls_handshake, the_name_or_address_is_verified) {
  const test_certificate named = test_authority().issue({.names = "DNS:a.test,DNS:*.b.test,IP:127.0.0.1,IP:::1"});
  for (const char* host : {"a.test", "A.Test.", "x.b.test", "127.0.0.1", "::1", "[::1]", "[::1%lo]"}) {
    EXPECT_FALSE(verify(named, host)) << host;
  }
  for (const char* host : {"b.test", "x.y.b.test", "x.a.test", "127.0.0.2", "::2"}) {
    EXPECT_EQ(verify(named, host), tls::errc::name_mismatch) << host;
  }
  for (const std::string& host : std::vector<std::string>{"", ".", ".test", "a.test:443", {"a.test\0x", 8}}) {
    EXPECT_EQ(verify(named, host), tls::errc::invalid_server_name) << host;
  }
  EXPECT_EQ(verify(test_authority().issue({.common_name = "a.test", .names = ""}), "a.test"), tls::errc::name_mismatch);
  EXPECT_FALSE(verify(named, "other.test", {{.roots = test_authority().as_roots(), .server_name = "a.test"}}));
}

GOROUTINE_TEST(tls_handshake, the_name_that_is_asked_for_picks_the_certificate) {
  const auto make = [](const char* subject, const char* names) {
    return test_authority().issue({.common_name = subject, .names = names}).loaded();
  };
  const tls::server_config config{{.certificates = {make("first", "DNS:a.test,IP:127.0.0.1"),
                                                    make("second", "DNS:x.b.test"), make("third", "DNS:*.b.test")}}};
  const auto settled = [&](std::string_view host) {
    secure_pair pair{config, {{.insecure_skip_verify = true}}, host};
    EXPECT_FALSE(pair.shake());
    return pair.server.info().server_name + " " + pair.client.info().peer_subject;
  };
  EXPECT_EQ(settled("a.test"), "a.test CN=first");
  EXPECT_EQ(settled("x.b.test"), "x.b.test CN=second");
  EXPECT_EQ(settled("y.b.test"), "y.b.test CN=third");
  EXPECT_EQ(settled("c.test"), "c.test CN=first");
  EXPECT_EQ(settled("127.0.0.1"), " CN=first");
}

GOROUTINE_TEST(tls_handshake, alpn_follows_the_order_of_the_server) {
  const tls::server_config config{{.certificates = {localhost_certificate().loaded()}, .alpn = {"one", "two"}}};
  const auto offering = [&](std::vector<std::string> names) {
    return secure_pair{config, {{.roots = test_authority().as_roots(), .alpn = std::move(names)}}};
  };
  secure_pair both = offering({"three", "two", "one"});
  EXPECT_EQ(both.client.info().cipher, "");
  ASSERT_FALSE(both.shake());
  EXPECT_EQ(both.client.info().alpn, "one");
  EXPECT_EQ(both.server.info().alpn, "one");
  EXPECT_EQ(both.client.info().cipher, "TLS_AES_128_GCM_SHA256");

  secure_pair none = offering({});
  ASSERT_FALSE(none.shake());
  EXPECT_EQ(none.server.info().alpn, "");

  secure_pair other = offering({"three"});
  EXPECT_EQ(other.shake(), tls::errc::no_common_protocol);
  EXPECT_EQ(other.server_error, tls::errc::no_common_protocol);
}

GOROUTINE_TEST(tls_handshake, client_certificates) {
  const test_certificate clients = test_certificate::new_authority("clients");
  const test_certificate worker = clients.issue({.common_name = "worker", .names = "DNS:w.test,URI:spiffe://test/w"});
  const auto meet = [&](std::optional<tls::certificate> presented, bool is_optional) {
    secure_pair pair{tls::server_options{.certificates = {localhost_certificate().loaded()},
                                         .client_roots = clients.as_roots(),
                                         .client_certificate_optional = is_optional},
                     {{.roots = test_authority().as_roots(), .certificate = std::move(presented)}}};
    EXPECT_FALSE(pair.shake());
    return pair;
  };
  const tls::handshake_info known = meet(worker.loaded(), false).server.info();
  EXPECT_EQ(known.peer_subject, "CN=worker");
  EXPECT_THAT(known.peer_names, ElementsAre("w.test", "spiffe://test/w"));
  EXPECT_EQ(known.peer_pem, worker.chain);

  const secure_pair without = meet(std::nullopt, false);
  EXPECT_EQ(without.server_error, tls::errc::certificate_required);
  EXPECT_EQ(read_error(without.client), tls::errc::certificate_required);
  EXPECT_FALSE(meet(std::nullopt, true).server_error);
  EXPECT_EQ(meet(localhost_certificate().loaded(), true).server_error, tls::errc::unknown_authority);
}

GOROUTINE_TEST(tls_handshake, old_versions_and_other_protocols_are_refused) {
  secure_pair pair{
      tls::server_options{.certificates = {localhost_certificate().loaded()}, .min_version = tls::version::tls_1_3},
      trusting_up_to(tls::version::tls_1_2)};
  EXPECT_EQ(pair.shake(), tls::errc::no_common_version);
  EXPECT_EQ(pair.server_error, tls::errc::no_common_version);

  const auto answer_to = [](std::string_view opening) {
    const secure_pair fresh;
    must(fresh.client.socket().write(opening));
    must(fresh.client.socket().close_write());
    return error_of(fresh.server.handshake());
  };
  using namespace std::string_literals;
  const std::string hello_1_1 =
      "\x16\x03\x01\x00\x2d\x01\x00\x00\x29\x03\x02"s + std::string(32, 'r') + "\x00\x00\x02\xc0\x09\x01\x00"s;
  EXPECT_EQ(answer_to(hello_1_1), tls::errc::no_common_version);
  EXPECT_EQ(answer_to(hello_1_1.substr(0, 20)), tls::errc::truncated);
  EXPECT_EQ(answer_to("GET / HTTP/1.1\r\n\r\n"), tls::errc::not_tls);

  const secure_pair plain_server;
  must(plain_server.server.socket().write("HTTP/1.1 400 Bad Request\r\n\r\n"));
  EXPECT_EQ(error_of(plain_server.client.handshake()), tls::errc::not_tls);
}

TEST_F(tls_certificates_solo, load_from_files_and_from_text_as_people_paste_it) {
  const certificate_folder folder;
  const tls::certificate loaded = must(tls::certificate::from_files(folder.path("cert.pem"), folder.path("key.pem")));
  EXPECT_FALSE(secure_pair(loaded, {{.roots = must(tls::authorities::from_file(folder.path("ca.pem")))}}).shake());

  std::string pasted = "a comment\n  ";
  for (const char letter : localhost_certificate().key + localhost_certificate().chain) {
    pasted += letter == '\n' ? "\r\n    " : std::string(1, letter);
  }
  EXPECT_FALSE(secure_pair{must(tls::certificate::from_pem(pasted, pasted))}.shake());
}

TEST_F(tls_certificates_solo, bad_input_names_its_cause) {
  const auto& [chain, key, is_root] = localhost_certificate();
  EXPECT_EQ(error_of(tls::certificate::from_pem("", key)), tls::errc::no_certificate);
  EXPECT_EQ(error_of(tls::certificate::from_pem(key, chain)), tls::errc::no_certificate);
  EXPECT_EQ(error_of(tls::certificate::from_pem(chain + chain.substr(0, 200), key)), tls::errc::no_certificate);
  EXPECT_EQ(error_of(tls::certificate::from_pem(chain, chain)), tls::errc::no_private_key);
  EXPECT_EQ(error_of(tls::certificate::from_pem(chain, test_authority().key)), tls::errc::key_mismatch);
  const test_certificate weak = test_authority().issue({.rsa_bits = 1024});
  EXPECT_THAT(error_of(tls::certificate::from_pem(weak.chain, weak.key)).message(), HasSubstr("key too small"));

  const certificate_folder folder;
  EXPECT_EQ(error_of(tls::authorities::from_file(folder.path("none"))), std::errc::no_such_file_or_directory);
  EXPECT_EQ(error_of(tls::authorities::from_file(folder.path(""))), std::errc::is_a_directory);
  EXPECT_EQ(error_of(tls::authorities::from_file(folder.path("key.pem"))), tls::errc::no_certificate);

  EXPECT_MISUSE(tls::server_config{tls::server_options{}});
  EXPECT_MISUSE(tls::client_config{{.alpn = {""}}});
  EXPECT_MISUSE(tls::client_config{{.min_version = tls::version::tls_1_3, .max_version = tls::version::tls_1_2}});
}

}  // namespace
}  // namespace weft_test
