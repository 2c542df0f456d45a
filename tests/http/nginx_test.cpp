// The client against nginx, plain and over TLS.
#include <sys/socket.h>

#include "http/scripted_server.hpp"

namespace weft_test {
namespace {

using http_nginx_solo = runtime_test;

// An nginx of its own: one process, with all its files in a temporary folder.
class nginx {
 public:
  nginx() {
    // These keep the ports ours, yet take no connections: nginx shares them through SO_REUSEPORT.
    plain_ = reserve_port(plain_port_);
    secure_ = reserve_port(secure_port_);
    std::string text = "daemon off; master_process off; pid nginx.pid; error_log stderr crit; events {}\n";
    // Root's nginx would hand its folders to another user.
    if (geteuid() == 0) text += "user root;\n";
    text += "http { access_log off; client_max_body_size 8m; keepalive_requests 5; root .;\n";
    for (const char* kind : {"client_body", "proxy", "fastcgi", "uwsgi", "scgi"}) {
      text.append(kind).append("_temp_path temp;\n");
    }
    text += "server { listen 127.0.0.1:" + plain_port_ + " reuseport;\n";
    text += "listen 127.0.0.1:" + secure_port_ + " ssl reuseport;\n";
    text += R"(
      ssl_certificate cert.pem; ssl_certificate_key key.pem; ssl_protocols TLSv1.2 TLSv1.3;
      location /files/ { dav_methods PUT; create_full_put_path on; }
      location /chunked/ { alias files/; ssi on; ssi_types *; }
      location = /about { return 200 "$connection $ssl_protocol $ssl_server_name"; }
      location = /moved { return 301 /about; }
    }})";
    const char* const program = std::filesystem::exists("/usr/sbin/nginx") ? "/usr/sbin/nginx" : "nginx";
    process_ = must(weft::process::start(
        {program, "-e", "stderr", "-p", folder_.path(""), "-c", folder_.write("nginx.conf", text)}));
    // It writes that file once it listens.
    if (!eventually([&] { return std::filesystem::exists(folder_.path("nginx.pid")); })) {
      throw test_error{"nginx did not start"};
    }
  }

  [[nodiscard]] std::string url(scheme spoken, std::string_view target) const {
    return (spoken == scheme::secure ? "https://localhost:" + secure_port_ : "http://127.0.0.1:" + plain_port_)
        .append(target);
  }

 private:
  static std::shared_ptr<void> reserve_port(std::string& port) {
    const int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const int on = 1;
    EXPECT_EQ(setsockopt(fd, SOL_SOCKET, SO_REUSEPORT, &on, sizeof on), 0);
    const net::address any = must(net::address::parse("127.0.0.1:0"));
    EXPECT_EQ(bind(fd, any.native(), any.native_size()), 0);
    sockaddr bound{};
    socklen_t size = sizeof bound;
    EXPECT_EQ(getsockname(fd, &bound, &size), 0);
    port = std::to_string(net::address::from_native(&bound, size).port());
    return on_destruction([fd] { close(fd); });
  }

  certificate_folder folder_;
  std::string plain_port_;
  std::string secure_port_;
  std::shared_ptr<void> plain_;
  std::shared_ptr<void> secure_;
  std::optional<weft::process> process_;
};

GOROUTINE_TEST(http_nginx_solo, uploads_and_downloads) {
  const nginx server;
  const http::client client = trusting_client();
  const std::string text = numbered_text(megabyte);
  for (const scheme spoken : {scheme::plain, scheme::secure}) {
    const std::string name = spoken == scheme::secure ? "/secure" : "/plain";
    const std::string whole = server.url(spoken, "/files" + name);
    EXPECT_EQ(must(client.get(whole)).status(), 404);
    const http::headers expecting{{"Expect", "100-continue"}};
    EXPECT_EQ(must(client.send({.method = "PUT", .url = whole, .headers = expecting, .body = text})).status(), 201);
    EXPECT_TRUE(body_of(client.get(whole)) == text);

    const http::response head = must(client.head(whole));
    EXPECT_EQ(head.headers().get("Content-Length"), std::to_string(megabyte));
    EXPECT_EQ(must(client.send({.url = whole, .headers = {{"If-None-Match", head.headers().get("ETag")}}})).status(),
              304);

    // A chunked download, passed on as a chunked upload.
    const http::response chunked = must(client.get(server.url(spoken, "/chunked" + name)));
    EXPECT_EQ(chunked.body().size(), std::nullopt);
    EXPECT_EQ(must(client.send({.method = "PUT", .url = whole + "2", .stream = &chunked.body()})).status(), 201);
    EXPECT_TRUE(body_of(client.get(whole + "2")) == text);

    EXPECT_EQ(must(client.send({.method = "PUT", .url = whole, .body = std::string(9 * megabyte, 'x')})).status(), 413);
  }
}

GOROUTINE_TEST(http_nginx_solo, keeps_connections_follows_redirects_and_verifies) {
  const nginx server;
  for (const scheme spoken : {scheme::plain, scheme::secure}) {
    const http::client client = trusting_client();
    const std::string first = body_of(client.get(server.url(spoken, "/about")));
    EXPECT_EQ(body_of(client.get(server.url(spoken, "/moved"))), first);
    // nginx closes a connection after five requests.
    in_parallel(4, [&](int /*worker*/) {
      for (int i = 0; i != 12; ++i) EXPECT_EQ(must(client.get(server.url(spoken, "/about"))).status(), 200);
    });
  }
  const std::string about = server.url(scheme::secure, "/about");
  EXPECT_THAT(body_of(trusting_client().get(about)), HasSubstr("TLSv1.3 localhost"));
  const weft::tls::client_options older{.roots = test_authority().as_roots(),
                                        .max_version = weft::tls::version::tls_1_2};
  EXPECT_THAT(body_of(http::client{{.tls = older}}.get(about)), HasSubstr("TLSv1.2 localhost"));
  EXPECT_EQ(error_of(http::client{}.get(about)), weft::tls::errc::unknown_authority);
}

}  // namespace
}  // namespace weft_test
