// Finding a request's series without a lock.
#include "server_metrics.hpp"

#include <functional>
#include <memory>

#include <weft/metrics.hpp>

namespace weft::http {

struct server_metrics::entry {
  std::string route;
  int status;
  metrics::counter requests;
  metrics::histogram durations;
  const entry* next;
};

server_metrics::~server_metrics() {
  for (const std::atomic<const entry*>& list : lists_) {
    for (std::unique_ptr<const entry> each{list.load()}; each;) each.reset(each->next);
  }
}

void server_metrics::count(std::string_view route, int status, std::chrono::nanoseconds duration) const {
  const entry& series = entry_for(route, status);
  series.requests.add();
  series.durations.observe(duration);
}

const server_metrics::entry& server_metrics::entry_for(std::string_view route, int status) const {
  const std::size_t hash = (route.empty() ? 0 : std::hash<std::string_view>{}(route)) + static_cast<unsigned>(status);
  std::atomic<const entry*>& list = lists_[hash % lists_.size()];
  // Acquire: pairs with the exchange below.
  const entry* const first = list.load(std::memory_order_acquire);
  for (const entry* each = first; each != nullptr; each = each->next) {
    if (each->status == status && each->route == route) return *each;
  }
  const metrics::label_set labels{
      {"server", server_name_}, {"route", std::string{route}}, {"code", std::to_string(status)}};
  auto* const added = new entry{
      .route = std::string{route},
      .status = status,
      .requests = {"weft_http_requests_total", "Responses of HTTP servers, their own refusals included.", labels},
      .durations = {"weft_http_request_duration_seconds", "Time from a request's head until its handler returned.",
                    labels},
      .next = first};
  while (!list.compare_exchange_weak(added->next, added)) {
  }
  return *added;
}

}  // namespace weft::http
