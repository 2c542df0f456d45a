// The public face of a pool and its leases: checks of the arguments, the error category, and the metrics.
#include <atomic>
#include <exception>
#include <string>

#include <weft/goroutine.hpp>
#include <weft/pool.hpp>

#include "os/immortal.hpp"
#include "policy/pool_state.hpp"

namespace weft {
namespace {

class pool_category final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "weft pool"; }
  [[nodiscard]] std::string message(int /*code*/) const override { return "the pool is busy, and its queue is full"; }
  [[nodiscard]] std::error_condition default_error_condition(int /*code*/) const noexcept override {
    return std::errc::resource_unavailable_try_again;
  }
};

constinit const os::immortal<pool_category> the_pool_category;

tier checked(tier which) {
  if (policy::index_of(which) >= policy::all_tiers.size()) throw usage_error{"weft: a tier is read, write or mixed"};
  return which;
}

pool_options checked(pool_options options) {
  static constinit std::atomic<std::uint64_t> unnamed{0};
  if (options.name.empty()) options.name = "pool-" + std::to_string(++unnamed);
  policy::check_pool_options(options);
  return options;
}

void report_tier(metrics::report& out, detail::pool_state& state, tier which) {
  auto [counts, queue_waits] = state.read(which);
  const metrics::label_set labels{{"pool", state.options.name}, {"tier", std::string{to_string(which)}}};
  const auto gauge = [&](const char* name, auto value, const char* help) {
    out.gauge(name, help, labels, static_cast<double>(value));
  };
  const auto counter = [&](const char* name, auto value, const char* help) {
    out.counter(name, help, labels, static_cast<double>(value));
  };
  gauge("weft_pool_size", counts.size, "The most resources that the tier may have open.");
  gauge("weft_pool_open", counts.open, "Resources that the tier has open.");
  gauge("weft_pool_idle", counts.idle, "Resources that are ready for use.");
  gauge("weft_pool_in_use", counts.in_use, "Resources that the tier's requests hold.");
  gauge("weft_pool_borrowed", counts.borrowed, "Resources on loan from other tiers.");
  gauge("weft_pool_lent", counts.lent, "Resources on loan to other tiers.");
  gauge("weft_pool_credit", counts.credit, "The most resources that the tier may borrow.");
  gauge("weft_pool_waiting", counts.waiting, "Requests in the degrade queue.");
  gauge("weft_pool_alarmed", counts.alarmed, "1 if the last period had too long a wait in the queue.");
  counter("weft_pool_acquired_total", counts.acquired, "Acquisitions that succeeded.");
  counter("weft_pool_timed_out_total", counts.timed_out, "Acquisitions that timed out.");
  counter("weft_pool_rejected_total", counts.rejected, "Acquisitions that found the queue full.");
  counter("weft_pool_borrows_total", counts.borrows, "Loans from other tiers.");
  counter("weft_pool_open_failures_total", counts.open_failures, "Calls of the factory that failed.");
  counter("weft_pool_discarded_total", counts.discarded, "Resources that were destroyed as broken.");
  counter("weft_pool_reclaimed_total", counts.reclaimed, "Resources that were destroyed as idle.");
  counter("weft_pool_alarms_total", counts.alarms, "Periods with too long a wait in the queue.");
  counter("weft_pool_busy_seconds_total", counts.busy_time.count(),
          "Time for which the tier's requests held resources.");
  out.histogram("weft_pool_queue_wait_seconds", "Time spent in the degrade queue by the requests that joined it.",
                labels, std::move(queue_waits));
}

}  // namespace

std::string_view to_string(tier which) {
  constexpr std::array<std::string_view, 3> names{"read", "write", "mixed"};
  return names[policy::index_of(checked(which))];
}

std::error_code make_error_code(pool_errc code) noexcept {
  return {static_cast<int>(code), the_pool_category.instance};
}

namespace detail {

any_lease::any_lease(std::shared_ptr<pool_state> from, any_resource resource, tier asker, tier owner) noexcept
    : pool_(std::move(from)),
      resource_(std::move(resource)),
      asker_(asker),
      owner_(owner),
      exceptions_(std::uncaught_exceptions()) {}

any_lease& any_lease::operator=(any_lease&& other) noexcept {
  if (this == &other) return *this;
  release();
  pool_ = std::move(other.pool_);
  resource_ = std::move(other.resource_);
  asker_ = other.asker_;
  owner_ = other.owner_;
  exceptions_ = other.exceptions_;
  return *this;
}

any_lease::~any_lease() {
  if (pool_ && pool_->options.discard_on_exception && std::uncaught_exceptions() > exceptions_) resource_.reset();
  release();
}

void any_lease::release() noexcept {
  if (const std::shared_ptr<pool_state> pool = std::move(pool_)) pool->give_back(std::move(resource_), asker_, owner_);
}

void any_lease::discard() noexcept {
  resource_.reset();
  release();
}

void* any_lease::resource() const {
  if (!resource_) throw usage_error{"weft: this lease is empty: it was released, discarded or moved"};
  return resource_.get();
}

}  // namespace detail

pool_base::pool_base(pool_options options, detail::resource_factory factory, detail::resource_check check)
    : state_(std::make_shared<detail::pool_state>(checked(std::move(options)), std::move(factory), std::move(check))),
      reporter_([state = state_.get()](metrics::report& out) {
        for (const tier which : policy::all_tiers) report_tier(out, *state, which);
      }) {}

pool_base::~pool_base() {
  close();
  // Once exit has begun, no goroutine will finish.
  if (!is_exiting()) state_->drain();
}

// The state is held by a reference of the call's own, since the pool may be destroyed while it waits. The lease
// takes that one over, as every change of the count writes a line that all processors share.
result<detail::any_lease> pool_base::acquire_any(const context& ctx, tier which) {
  std::shared_ptr state = state_;
  result<detail::pool_state::grant> granted = state->acquire(ctx, checked(which));
  if (!granted) return std::unexpected{granted.error()};
  return detail::any_lease{std::move(state), std::move(granted->resource), which, granted->owner};
}

void pool_base::resize(tier which, detail::byte_count size) { state_->resize(checked(which), size); }
void pool_base::discard_idle() { state_->discard_idle(); }
tier_stats pool_base::stats(tier which) const { return state_->read(checked(which)).counts; }
const std::string& pool_base::name() const noexcept { return state_->options.name; }
void pool_base::close() { state_->close(); }

}  // namespace weft
