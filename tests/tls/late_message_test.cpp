// Handshake messages that come after the handshake. weft's own peers send few, so here the peer is bare OpenSSL.
#include "tls/openssl.hpp"
#include "tls/secure_pair.hpp"

namespace weft_test {
namespace {

using tls_late_message = runtime_test;
using tls::detail::own;
using tls::detail::owned;

// What OpenSSL writes stays in memory until the test sends it.
class bare_peer {
 public:
  bare_peer(SSL_CTX* context, net::tcp_conn connected) : ssl(own(SSL_new(context))), socket(std::move(connected)) {
    SSL_set_bio(ssl.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    SSL_is_server(ssl.get()) == 1 ? SSL_set_accept_state(ssl.get()) : SSL_set_connect_state(ssl.get());
  }

  [[nodiscard]] std::string take_output() const {
    std::string bytes(BIO_ctrl_pending(SSL_get_wbio(ssl.get())), '\0');
    BIO_read(SSL_get_wbio(ssl.get()), bytes.data(), static_cast<int>(bytes.size()));
    return bytes;
  }

  void shake_hands() const {
    while (SSL_do_handshake(ssl.get()) != 1) exchange();
  }

  [[nodiscard]] std::string read() const {
    std::array<char, 64> text;
    std::size_t count = 0;
    while (SSL_read_ex(ssl.get(), text.data(), text.size(), &count) != 1) exchange();
    return {text.data(), count};
  }

  void write(std::string_view text) const {
    SSL_write(ssl.get(), text.data(), static_cast<int>(text.size()));
    must(socket.write(take_output()));
  }

  owned<SSL> ssl;
  net::tcp_conn socket;

 private:
  void exchange() const {
    must(socket.write(take_output()));
    const std::string bytes = read_some(socket);
    if (bytes.empty()) throw test_error{"the connection ended"};
    BIO_write(SSL_get_rbio(ssl.get()), bytes.data(), static_cast<int>(bytes.size()));
  }
};

GOROUTINE_TEST(tls_late_message, a_client_updates_its_keys_and_later_resumes_its_session) {
  const owned<SSL_CTX> context = own(SSL_CTX_new(TLS_client_method()));
  std::shared_ptr<SSL_SESSION> ticket;
  for (const int resumes : {0, 1}) {
    tcp_pair sockets;
    const peer echo{[socket = std::move(sockets.server)]() mutable {
      const tls::conn server = tls::conn::server(std::move(socket), localhost_server_config());
      EXPECT_EQ(error_of(weft::io::copy(server, server)), tls::errc::truncated);
    }};
    const bare_peer client{context.get(), std::move(sockets.client)};
    SSL_set_session(client.ssl.get(), ticket.get());
    client.shake_hands();
    EXPECT_EQ(SSL_session_reused(client.ssl.get()), resumes);
    for (const char* text : {"one", "two"}) {
      EXPECT_EQ(SSL_key_update(client.ssl.get(), SSL_KEY_UPDATE_REQUESTED), 1);
      client.write(text);
      EXPECT_EQ(client.read(), text);
    }
    ticket = {SSL_SESSION_dup(SSL_get_session(client.ssl.get())), SSL_SESSION_free};
  }
}

GOROUTINE_TEST(tls_late_message, a_write_gets_past_a_ticket_that_has_half_arrived) {
  const owned<SSL_CTX> context = own(SSL_CTX_new(TLS_server_method()));
  ASSERT_TRUE(present(context.get(), tls::detail::access::of(localhost_certificate().loaded())));
  SSL_CTX_set_max_send_fragment(context.get(), 512);
  const auto enlarge_ticket = [](SSL* ssl, void* /*argument*/) {
    const std::array<char, 2000> padding{};
    return SSL_SESSION_set1_ticket_appdata(SSL_get_session(ssl), padding.data(), padding.size());
  };
  SSL_CTX_set_session_ticket_cb(context.get(), enlarge_ticket, nullptr, nullptr);

  for (const bool has_reader : {false, true}) {
    tcp_pair sockets;
    const tls::conn client = tls::conn::client(std::move(sockets.client), "localhost", trusting_client_config());
    const bare_peer server{context.get(), std::move(sockets.server)};
    {
      const peer shaking{[&] { must(client.handshake()); }};
      server.shake_hands();
    }
    const std::string tickets = server.take_output();
    must(server.socket.write(tickets.substr(0, 1000)));
    must(weft::wait_readable(client.native_handle()));
    const weft::context reading = live_context();
    parked_peer reader{[&] { EXPECT_EQ(read_error(client, reading), std::errc::operation_canceled); }};
    // It may have parked before the poller has told of those bytes.
    ASSERT_TRUE(eventually([&] { return !client.socket().is_readable(); }));
    reader.await_parked();
    if (!has_reader) {
      reading.cancel();
      reader.join();
    }
    const parked_peer writer{[&] { must(client.write("hello")); }};
    must(server.socket.write(tickets.substr(1000)));
    EXPECT_EQ(server.read(), "hello");
    reading.cancel();
  }
}

}  // namespace
}  // namespace weft_test
