// Weighted back ends: three HTTP servers share requests 5:1:1, and none fails when the busiest server dies.
#include <iostream>
#include <string>
#include <vector>

#include <weft/http/server.hpp>
#include <weft/http/upstream.hpp>
#include <weft/weft.hpp>

namespace http = weft::http;

namespace {

// The names of the servers that answer seven requests; "!" for a failure.
std::string who_answers(http::upstream& service) {
  std::string names;
  for (int i = 0; i < 7; ++i) {
    const weft::result<http::response> answer = service.get("/name");
    names += answer ? answer->body().read_all().value_or("!") : "!";
  }
  std::cout << names << '\n';
  return names;
}

int demonstrate() {
  std::vector<http::server> servers;
  std::vector<weft::backend> backends;
  for (const std::string name : {"a", "b", "c"}) {
    const auto say_name = [name](http::request&, http::response_writer& out) {
      return out.send(200, "text/plain", name);
    };
    servers.push_back(http::serve("127.0.0.1:0", say_name).value());
    backends.push_back({"http://127.0.0.1:" + std::to_string(servers.back().port()), name == "a" ? 5 : 1});
  }

  http::upstream service{backends};
  const std::string before = who_answers(service);
  servers.erase(servers.begin());
  const std::string after = who_answers(service);
  return before == "aabacaa" && after.find_first_of("a!") == std::string::npos ? 0 : 1;
}

}  // namespace

int main() { return weft::run(demonstrate); }
