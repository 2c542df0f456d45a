// A set of weighted HTTP servers that do the same job, with failover between them.
#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <weft/balancer.hpp>
#include <weft/http/client.hpp>

namespace weft::http {

struct upstream_options {
  // The connect time-out is short, so that a host that has vanished does not hold requests up.
  [[nodiscard]] static client_options default_client() { return {.connect_timeout = std::chrono::seconds{2}}; }

  balancer_options balancing{};
  client_options client = default_client();
  // The most back ends that one request is sent to.
  detail::byte_count max_attempts = 3;
  // Responses that count as a failure of the back end, such as 502 and 503. Any other counts as a success.
  std::vector<int> failure_statuses{};
};

// Any number of goroutines or threads may use it at once.
class upstream {
 public:
  // Each back end's name is its base URL, such as "http://10.0.0.7:8080" or "https://user:password@host/api". Its
  // metrics leave the credentials out. Throws usage_error for a bad URL, one with a query or a fragment, a
  // max_attempts of 0, a status that is not from 200 to 599, and as balancer and client do.
  explicit upstream(const std::vector<backend>& backends, upstream_options options = {});

  // Sends the request to the back end whose turn it is, and waits as client::send does. The request's `url` is what
  // follows the base: a path that starts with "/", and any query. Anything else fails with errc::bad_url.
  //
  // After a failure it goes to another back end if no server got any of it, or if it has no stream and is idempotent,
  // by its method or an Idempotency-Key header. What the last attempt gave is returned.
  //
  // A time-out counts against the back end, that of `ctx` too. A cancellation does not, nor does an error once a
  // stream is being sent, since that may be the stream's.
  [[nodiscard]] result<response> send(const context& ctx, client_request request);
  [[nodiscard]] result<response> send(client_request request) { return send({}, std::move(request)); }

  // These are short for send().
  [[nodiscard]] result<response> get(const context& ctx, std::string_view target) {
    return send(ctx, {.url = std::string{target}});
  }
  [[nodiscard]] result<response> get(std::string_view target) { return get({}, target); }

  // For the weights, and the back ends' health.
  [[nodiscard]] balancer& backends() noexcept { return balancer_; }

 private:
  std::vector<std::string> bases_;  // with no "/" at the end
  std::size_t max_attempts_;
  std::vector<int> failure_statuses_;
  client client_;
  balancer balancer_;
};

}  // namespace weft::http
