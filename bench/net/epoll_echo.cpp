// The floor for `echo-server`.
#include "net/epoll_loop.hpp"

namespace bench {
namespace {

struct echo {
  std::span<const char> operator()(std::span<const char> received) const { return received; }
};

void serve(std::uint16_t port) { serve_with_epoll<echo>(listen_and_announce("echo-server", port)); }

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_command({argv, argv + argc}, {}, nullptr, {{"echo-server", bench::serve}});
}
