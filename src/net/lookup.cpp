// Looking names up. getaddrinfo blocks and cannot be interrupted, so a goroutine of its own calls it; a caller that
// gives up leaves that one to finish alone.
#include <netdb.h>

#include <algorithm>
#include <memory>

#include <weft/detail/pollable.hpp>
#include <weft/future.hpp>
#include <weft/semaphore.hpp>
#include <weft/thread.hpp>

#include "net/endpoint.hpp"
#include "os/immortal.hpp"

namespace weft::net {
namespace {

class lookup_errors final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "weft.lookup"; }
  [[nodiscard]] std::string message(int code) const override { return gai_strerror(code); }
};

constinit const os::immortal<lookup_errors> the_category;

// Each look-up holds a thread, for as long as a silent name server takes.
constinit semaphore lookup_threads{64};

result<std::vector<address>> ask_resolver(const std::string& host, std::uint16_t port) {
  addrinfo hints{};
  hints.ai_flags = AI_NUMERICSERV;
  hints.ai_socktype = SOCK_STREAM;  // or each address comes once for every type
  addrinfo* first = nullptr;
  errno = 0;
  const int code = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &first);
  const int cause = errno;
  // A resolver that cannot open its files says that the name is unknown.
  if (code != 0 && ((code == EAI_SYSTEM && cause != 0) || cause == EMFILE || cause == ENFILE)) {
    return detail::system_failure(cause);
  }
  if (code != 0) return std::unexpected{std::error_code{code, lookup_category()}};
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owned{first, freeaddrinfo};
  std::vector<address> found;
  for (const addrinfo* each = first; each != nullptr; each = each->ai_next) {
    const address next = address::from_native(each->ai_addr, each->ai_addrlen);
    if (std::ranges::find(found, next) == found.end()) found.push_back(next);
  }
  return found;
}

}  // namespace

const std::error_category& lookup_category() noexcept { return the_category.instance; }

result<std::vector<address>> lookup(const context& ctx, const endpoint& wanted) {
  if (const std::error_code ended = ctx.err()) return std::unexpected{ended};
  if (wanted.literal) return std::vector{*wanted.literal};
  if (wanted.host.empty()) return std::vector{*ip_address("127.0.0.1", wanted.port), *ip_address("::1", wanted.port)};

  if (const result<void> admitted = lookup_threads.acquire(ctx); !admitted) return std::unexpected{admitted.error()};
  constexpr auto give_back = [](semaphore* threads) { threads->release(); };
  std::unique_ptr<semaphore, decltype(give_back)> permit{&lookup_threads};
  // The resolver's plug-ins expect a thread's stack.
  constexpr std::size_t stack_size = std::size_t{1} << 20U;
  auto answer = async({.name = "name look-up", .stack_size = stack_size},
                      [held = std::move(permit), host = std::string{wanted.host}, port = wanted.port] {
                        return blocking([&] { return ask_resolver(host, port); });
                      });
  if (const result<void> waited = answer.wait(ctx); !waited) return std::unexpected{waited.error()};
  return answer.get();
}

result<std::vector<address>> lookup(const context& ctx, std::string_view host_and_port) {
  const result<endpoint> wanted = endpoint::parse(host_and_port);
  if (!wanted) return std::unexpected{wanted.error()};
  return lookup(ctx, *wanted);
}

}  // namespace weft::net
