// Requests on loopback, plain and over TLS: on reused connections and new ones, completed and given up.
#include "soak/web.hpp"

#include <memory>

#include <weft/http/client.hpp>
#include <weft/http/router.hpp>
#include <weft/http/server.hpp>

#include "programs/scenario.hpp"
#include "support/certificates.hpp"
#include "support/must.hpp"

namespace weft_test {
namespace {

namespace http = weft::http;

class site {
 public:
  explicit site(bool secure)
      : server_(must(http::serve("127.0.0.1:0", routes(),
                                 {.tls = secure ? std::optional{localhost_server_config()} : std::nullopt}))),
        origin_((secure ? "https://" : "http://") + server_.local_address().to_string()) {}

  void visit() {
    in_parallel(4, [&](int visitor) {
      for (int turn = 0; turn != 4; ++turn) {
        const std::string body(std::size_t{1} << (4 * turn + visitor), 'x');
        const std::string name = std::to_string(++requests_);
        const http::response answer = must(client_.post(origin_ + "/echo/" + name, "text/plain", body));
        require(answer.status() == 200 && must(answer.body().read_all()) == name + body, "a request gets its answer");
      }
    });
    // It is dropped unread, which closes its connection: so the next round has to make one.
    require(must(client_.get(origin_ + "/endless")).status() == 200, "a flushed head arrives");
  }

 private:
  static http::router routes() {
    http::router made;
    made.handle("POST /echo/{name}", [](http::request& in, http::response_writer& out) {
      std::ignore = out.send_text(200, std::string{in.param("name")} + must(in.body().read_all()));
    });
    made.handle("GET /endless", [](http::request& in, http::response_writer& out) {
      std::ignore = out.flush();
      std::ignore = in.context().wait();
    });
    return made;
  }

  http::server server_;
  const std::string origin_;
  const http::client client_{{.tls = trusting_client_config()}};
  std::atomic<long> requests_ = 0;
};

activity visits(std::string_view name, bool secure) {
  return {name, [visited = std::make_shared<site>(secure)] { visited->visit(); }};
}

}  // namespace

std::vector<activity> web_activities() { return {visits("http", false), visits("https", true)}; }

}  // namespace weft_test
