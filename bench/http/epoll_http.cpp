// The floor for `http-server`. It parses nothing: for each empty line that it reads, it sends a constant.
#include <string>

#include "http/hello_server.hpp"
#include "net/epoll_loop.hpp"

namespace bench {
namespace {

class canned_responses {
 public:
  std::span<const char> operator()(std::span<const char> received) {
    constexpr std::string_view head =
        "HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nDate: Thu, 01 Jan 1970 00:00:00 GMT\r\nContent-Length: "
        "13\r\n\r\n";
    responses_.clear();
    for (const char letter : received) {
      if (letter == '\n' && is_line_empty_) responses_.append(head).append(greeting);
      if (letter != '\r') is_line_empty_ = letter == '\n';
    }
    return responses_;
  }

 private:
  std::string responses_;
  bool is_line_empty_ = false;
};

void serve(std::uint16_t port) { serve_with_epoll<canned_responses>(listen_and_announce("http-server", port)); }

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_command({argv, argv + argc}, {}, nullptr, {{"http-server", bench::serve}});
}
