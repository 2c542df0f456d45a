// A rotation behind a lock and on weft's clock, with its metrics.
#include <atomic>
#include <mutex>
#include <utility>

#include <weft/balancer.hpp>
#include <weft/mutex.hpp>

#include "policy/rotation.hpp"

namespace weft {

struct detail::balancer_state {
  balancer_state(const std::vector<backend>& backends, balancer_options options)
      : turns(backends, std::move(options)) {}

  mutex lock;
  policy::rotation turns;  // its name and size never change, and need no lock
};

namespace {

balancer_options named(balancer_options options) {
  static constinit std::atomic<std::uint64_t> unnamed{0};
  if (options.name.empty()) options.name = "balancer-" + std::to_string(++unnamed);
  return options;
}

void report_backend(metrics::report& out, const std::string& balancer_name, const backend_stats& counts) {
  const metrics::label_set labels{{"balancer", balancer_name}, {"backend", counts.name}};
  out.gauge("weft_backend_weight", "The weight that the back end was given.", labels,
            static_cast<double>(counts.weight));
  out.gauge("weft_backend_effective_weight", "Its weight, less what recent failures have cost.", labels,
            static_cast<double>(counts.effective_weight));
  out.gauge("weft_backend_ejected", "1 while the back end is ejected.", labels, counts.ejected ? 1 : 0);
  out.counter("weft_backend_attempts_total", "Times that it was picked.", labels, static_cast<double>(counts.attempts));
  out.counter("weft_backend_failures_total", "Attempts that failed.", labels, static_cast<double>(counts.failures));
  out.counter("weft_backend_ejections_total", "Times that it was ejected.", labels,
              static_cast<double>(counts.ejections));
}

}  // namespace

balancer::attempt::attempt(std::shared_ptr<detail::balancer_state> state) : state_(std::move(state)) {
  const detail::nanos now = detail::clock_now();
  const std::lock_guard guard{state_->lock};
  pick_ = *state_->turns.pick(now);
}

void balancer::attempt::conclude(bool succeeded) noexcept {
  if (!state_ || std::exchange(is_concluded_, true)) return;
  if (succeeded && !pick_.was_ejected) return;  // the usual outcome takes no lock
  const std::lock_guard guard{state_->lock};
  if (succeeded) {
    state_->turns.succeeded(pick_);
  } else {
    state_->turns.failed(pick_, detail::clock_now());
  }
}

bool balancer::attempt::try_another() {
  if (!state_) return false;
  tried_.resize(state_->turns.size());
  tried_[pick_.index] = true;
  const std::lock_guard guard{state_->lock};
  const std::optional<detail::backend_pick> next = state_->turns.pick(detail::clock_now(), tried_);
  if (!next) return false;
  pick_ = *next;
  is_concluded_ = false;
  return true;
}

balancer::balancer(const std::vector<backend>& backends, balancer_options options)
    : state_(std::make_shared<detail::balancer_state>(backends, named(std::move(options)))),
      reporter_([this](metrics::report& out) {
        for (const backend_stats& counts : stats()) report_backend(out, name(), counts);
      }) {}

void balancer::set_weight(detail::byte_count index, detail::byte_count weight) {
  const std::lock_guard guard{state_->lock};
  state_->turns.set_weight(index, weight);
}

std::vector<backend_stats> balancer::stats() const {
  const std::lock_guard guard{state_->lock};
  return state_->turns.stats();
}

const std::string& balancer::name() const noexcept { return state_->turns.name(); }

}  // namespace weft
