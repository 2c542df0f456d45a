// A pool for each of several weighted back ends, behind one acquire().
#pragma once

#include <atomic>
#include <concepts>
#include <cstddef>
#include <deque>
#include <exception>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <weft/balancer.hpp>
#include <weft/pool.hpp>

namespace weft {

// A lease that also tells the balancer how its back end did: well if it is released or destroyed, badly if it is
// discarded. An exception that unwinds it says nothing. Move-only.
template <class T>
class backend_lease {
 public:
  backend_lease(lease<T> held, balancer::attempt chosen) noexcept
      : held_(std::move(held)), chosen_(std::move(chosen)) {}
  backend_lease(backend_lease&&) noexcept = default;
  backend_lease& operator=(backend_lease other) noexcept {
    std::swap(held_, other.held_);
    std::swap(chosen_, other.chosen_);
    return *this;
  }
  ~backend_lease() {
    if (std::uncaught_exceptions() == 0) chosen_.succeeded();
  }

  // These are as lease's.
  [[nodiscard]] T* operator->() const { return held_.operator->(); }
  [[nodiscard]] T& operator*() const { return *held_; }
  explicit operator bool() const noexcept { return static_cast<bool>(held_); }
  void release() noexcept {
    chosen_.succeeded();
    held_.release();
  }
  void discard() noexcept {
    chosen_.failed();
    held_.discard();
  }

  // The back end's position in the list that the pool was given.
  [[nodiscard]] std::size_t backend_index() const noexcept { return chosen_.index(); }

 private:
  lease<T> held_;
  balancer::attempt chosen_;
};

template <std::destructible T>
class balanced_pool {
 public:
  // Each back end gets a pool with `options`, named "NAME/BACKEND". `factory` takes a context and a back end's name,
  // and is otherwise as pool's, as is the optional check. Throws usage_error as pool and balancer do.
  template <std::invocable<const context&, const std::string&> Factory, std::predicate<T&>... Check>
    requires(sizeof...(Check) <= 1)
  balanced_pool(const std::vector<backend>& backends, pool_options options, balancer_options balancing, Factory factory,
                const Check&... is_usable)
      : balancer_(backends, named(std::move(balancing), options.name)) {
    const auto shared = std::make_shared<const Factory>(std::move(factory));
    const std::string prefix = (options.name.empty() ? balancer_.name() : options.name) + '/';
    for (const backend& each : backends) {
      options.name = prefix + each.name;
      const auto make = [shared, name = each.name](const context& ctx) { return (*shared)(ctx, name); };
      pools_.emplace_back(options, make, is_usable...);
    }
  }

  // Acquires from the back end whose turn it is, as pool::acquire does. If that fails, it tries each of the others
  // while `ctx` lasts, and then returns the last error or rethrows the last exception. Every failure but a full queue,
  // a closed pool and a cancellation counts against its back end.
  [[nodiscard]] result<backend_lease<T>> acquire(const context& ctx, tier which = tier::mixed) {
    if (const std::error_code ended = ctx.err()) return std::unexpected{ended};
    for (balancer::attempt chosen = balancer_.pick();;) {
      // Those from before the failure would spoil one probe each.
      if (chosen.is_probe()) pools_[chosen.index()].discard_idle();
      try {
        result<lease<T>> taken = pools_[chosen.index()].acquire(ctx, which);
        if (taken) return backend_lease<T>{std::move(*taken), std::move(chosen)};
        const std::error_code error = taken.error();
        if (closed_ || ctx.err() == std::errc::operation_canceled) return std::unexpected{error};
        if (error != pool_errc::queue_full) chosen.failed();
        if (ctx.err() || !chosen.try_another()) return std::unexpected{error};
      } catch (const usage_error&) {
        throw;
      } catch (...) {
        chosen.failed();
        if (!chosen.try_another()) throw;
      }
    }
  }

  [[nodiscard]] result<backend_lease<T>> acquire(tier which = tier::mixed) {
    return acquire(context::background(), which);
  }

  // For the weights, and the back ends' health.
  [[nodiscard]] balancer& backends() noexcept { return balancer_; }

  // For one back end's sizes and numbers. Throws std::out_of_range.
  [[nodiscard]] pool_base& pool_of(std::size_t index) { return pools_.at(index); }

  // Closes every back end's pool. No call of acquire() may be running when the balanced pool is destroyed.
  void close() {
    closed_ = true;
    for (pool<T>& each : pools_) each.close();
  }

 private:
  [[nodiscard]] static balancer_options named(balancer_options options, const std::string& fallback) {
    if (options.name.empty()) options.name = fallback;
    return options;
  }

  std::atomic<bool> closed_{false};  // errc::closed alone could be a factory's, about its socket
  balancer balancer_;
  std::deque<pool<T>> pools_;
};

}  // namespace weft
