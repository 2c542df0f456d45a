// Sends a request to one back end after another, for as long as that is safe.
#include <weft/http/upstream.hpp>

#include <algorithm>
#include <utility>

#include "client_message.hpp"
#include "text.hpp"

namespace weft::http {
namespace {

std::string without_last_slashes(std::string_view text) {
  return std::string{text.substr(0, text.find_last_not_of('/') + 1)};
}

// The messages give a position, since the text may hold a password.
std::vector<std::string> checked_bases(const std::vector<backend>& backends) {
  std::vector<std::string> bases;
  for (const backend& each : backends) {
    const std::string subject = "weft: the URL of the upstream's back end " + std::to_string(bases.size());
    const result<url> parsed = url::parse(each.name);
    if (!parsed) throw usage_error{subject + " is bad: " + parsed.error().message()};
    if (each.name.find_first_of("?#") != std::string::npos) throw usage_error{subject + " has a query or a fragment"};
    bases.push_back(without_last_slashes(trim(each.name)));
  }
  return bases;
}

std::vector<backend> without_credentials(std::vector<backend> backends) {
  for (backend& each : backends) each.name = without_last_slashes(url::parse(each.name)->to_string());
  return backends;
}

}  // namespace

upstream::upstream(const std::vector<backend>& backends, upstream_options options)
    : bases_(checked_bases(backends)),
      max_attempts_(options.max_attempts),
      failure_statuses_(std::move(options.failure_statuses)),
      client_(options.client),
      balancer_(without_credentials(backends), std::move(options.balancing)) {
  if (max_attempts_ == 0) throw usage_error{"weft: an upstream's max_attempts must be at least 1"};
  if (!std::ranges::all_of(failure_statuses_, [](int status) { return status >= 200 && status <= 599; })) {
    throw usage_error{"weft: an upstream's failure_statuses must be from 200 to 599"};
  }
}

result<response> upstream::send(const context& ctx, client_request request) {
  if (const std::error_code ended = ctx.err()) return std::unexpected{ended};
  // Without the slash it could lengthen the base's host, and so lead elsewhere.
  const std::string target = std::move(request.url);
  if (!target.starts_with('/')) return std::unexpected{make_error_code(errc::bad_url)};
  // A request that no back end could take must not count against any.
  const result<client_message> checked = client_message::make(
      {.method = request.method, .url = bases_.front() + target, .headers = request.headers, .stream = request.stream});
  if (!checked) return std::unexpected{checked.error()};

  balancer::attempt attempt = balancer_.pick();
  for (std::size_t number = 1;; ++number) {
    request.url = bases_[attempt.index()] + target;
    bool sent = false;
    bool answered = false;
    result<response> answer = client_.send(ctx, request, sent, answered);
    if (answer ? std::ranges::count(failure_statuses_, answer->status()) == 0 : answered) {
      attempt.succeeded();
      return answer;
    }
    const bool is_blameless = ctx.err() == std::errc::operation_canceled || (sent && request.stream != nullptr);
    if (answer || !is_blameless) attempt.failed();
    const bool is_safe = !sent || checked->is_repeatable();
    if (!is_safe || number == max_attempts_ || ctx.err() || !attempt.try_another()) return answer;
  }
}

}  // namespace weft::http
