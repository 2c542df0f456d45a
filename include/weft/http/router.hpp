// Choosing a handler by method and path.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <weft/http/handler.hpp>

namespace weft::http {

// A handler. Fill it, then give it to a server, which takes a copy. Its own calls do not wait.
//
// A path that no route has gets 404, and one that has only other methods gets 405 with Allow. A path with an empty,
// "." or ".." segment is redirected to its clean form, and gets 400 if those are hidden by escapes.
class router {
 public:
  router();

  // The pattern is an optional method and a path, as in Go:
  //   "GET /users/{id}"    {id} is one segment, which is not empty. GET serves HEAD too
  //   "/files/{path...}"   any method; {path...} is the rest of the path
  //   "/static/"           everything below, so "/" is every path. "/static" is redirected here
  //   "GET /{$}"           only the path that ends in that slash
  // From left to right, a literal segment wins over {name}, and that over the rest of the path.
  // Throws usage_error if the pattern is malformed, or if one that matches the same requests is there already.
  router& handle(std::string_view pattern, const handler& serve);

  // Runs `outer` around every route, added before or after, and around the router's own answers. The first that is
  // added is outermost. The route has been chosen by then, so it can read request::route().
  router& use(const middleware& outer);

  // Answers in place of the plain 404.
  router& not_found(const handler& serve);

  void operator()(request& in, response_writer& out) const;

 private:
  struct route {
    std::string method;  // empty for any
    std::string path;
    handler serve;
    handler wrapped;  // in the middleware
  };

  // A prefix of the patterns. Children are indices into nodes_, and 0, the root, stands for none.
  struct node {
    std::map<std::string, std::size_t, std::less<>> literals;
    std::size_t parameter = 0;
    std::vector<route> exact;
    std::vector<route> subtree;
  };

  class search;

  [[nodiscard]] handler with_middleware(const handler& serve) const;
  void answer_unmatched(request& in, response_writer& out) const;

  std::vector<node> nodes_;
  std::vector<middleware> middleware_;
  handler not_found_;
};

}  // namespace weft::http
