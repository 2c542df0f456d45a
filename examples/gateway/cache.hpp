// The response cache, as middleware.
#pragma once

#include <string>

#include <weft/http/handler.hpp>
#include <weft/metrics.hpp>

#include "cache_store.hpp"
#include "config.hpp"

namespace gateway {

// Any number of goroutines may use it at once.
class cache {
 public:
  explicit cache(const cache_config& settings) : settings_(settings), store_(settings) {}

  // Answers from Redis if it can. Otherwise the answer of `next` streams to the client, and a copy is stored if the
  // rules allow. The Cache-Status field says which it was.
  void serve(weft::http::request& in, weft::http::response_writer& out, const weft::http::handler& next);

  // Removes what is stored for the URL of a request that changes it.
  void invalidate(weft::http::request& in, weft::http::response_writer& out, const weft::http::handler& next);

 private:
  [[nodiscard]] static weft::metrics::counter outcome_counter(const char* outcome) {
    return {"gateway_cache_requests_total", "Requests on cached routes, by outcome.", {{"outcome", outcome}}};
  }

  [[nodiscard]] std::string key_of(const weft::http::request& in) const;

  cache_config settings_;
  cache_store store_;
  weft::metrics::counter hits_ = outcome_counter("hit");
  weft::metrics::counter misses_ = outcome_counter("miss");
  weft::metrics::counter bypasses_ = outcome_counter("bypass");
};

}  // namespace gateway
