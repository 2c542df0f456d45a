// Pools of any resource, in three tiers that borrow from one another.
#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <memory>
#include <utility>

#include <weft/context.hpp>
#include <weft/error.hpp>
#include <weft/metrics.hpp>
#include <weft/pool_options.hpp>

namespace weft {

template <class T>
class lease;

namespace detail {

class pool_state;

struct resource_deleter {
  void operator()(void* resource) const noexcept { destroy(resource); }
  void (*destroy)(void*) noexcept = nullptr;
};

using any_resource = std::unique_ptr<void, resource_deleter>;
using resource_factory = std::move_only_function<result<any_resource>(const context&, tier) const>;
using resource_check = std::move_only_function<bool(void*) const>;

// Calls a factory with as much of (ctx, which) as it takes.
template <class F, class Which>
  requires std::invocable<const F&, const context&, Which> || std::invocable<const F&, const context&> ||
           std::invocable<const F&>
decltype(auto) call_factory(const F& factory, const context& ctx, Which which) {
  if constexpr (std::invocable<const F&, const context&, Which>) {
    return std::invoke(factory, ctx, which);
  } else if constexpr (std::invocable<const F&, const context&>) {
    return std::invoke(factory, ctx);
  } else {
    return std::invoke(factory);
  }
}

template <class F>
using factory_product = decltype(call_factory(std::declval<const F&>(), context{}, tier{}));

template <class F, class T>
concept factory_of = std::same_as<factory_product<F>, T> || std::convertible_to<factory_product<F>, result<T>>;

template <class T, factory_of<T> Factory>
[[nodiscard]] resource_factory erase_factory(Factory factory) {
  return [make = std::move(factory)](const context& ctx, tier which) -> result<any_resource> {
    constexpr resource_deleter deleter{[](void* resource) noexcept { delete static_cast<T*>(resource); }};
    if constexpr (std::same_as<factory_product<Factory>, T>) {
      return any_resource{new T(call_factory(make, ctx, which)), deleter};
    } else {
      result<T> made = call_factory(make, ctx, which);
      if (!made) return std::unexpected{made.error()};
      return any_resource{new T(std::move(*made)), deleter};
    }
  };
}

// A lease without its type.
class any_lease {
 public:
  any_lease() noexcept = default;
  any_lease(std::shared_ptr<pool_state> from, any_resource resource, tier asker, tier owner) noexcept;
  any_lease(any_lease&&) noexcept = default;
  any_lease& operator=(any_lease&& other) noexcept;
  ~any_lease();

  // False once it has been released, discarded or moved.
  explicit operator bool() const noexcept { return resource_ != nullptr; }

  // Gives the resource back now. These two do nothing to an empty lease, and wait only for the pool's lock.
  void release() noexcept;
  // Destroys a broken resource, which makes room for a new one.
  void discard() noexcept;

  // The tier that the resource was made for: not the one that asked, if it is borrowed.
  [[nodiscard]] tier owner() const noexcept { return owner_; }

 private:
  template <class>
  friend class weft::lease;

  [[nodiscard]] void* resource() const;

  std::shared_ptr<pool_state> pool_;
  any_resource resource_;
  tier asker_{};
  tier owner_{};
  int exceptions_ = 0;  // in flight when it was made
};

}  // namespace detail

// The sole use of one of a pool's resources, which goes back when the lease is destroyed. It is move-only, and may
// outlive its pool.
template <class T>
class lease : public detail::any_lease {
 public:
  lease() noexcept = default;

  // Both throw usage_error if the lease is empty.
  [[nodiscard]] T* operator->() const { return static_cast<T*>(resource()); }
  [[nodiscard]] T& operator*() const { return *operator->(); }

 private:
  friend class pool_base;

  explicit lease(any_lease held) noexcept : any_lease(std::move(held)) {}
};

// What every pool can do, whatever it holds. Any goroutine or thread may call it.
class pool_base {
 public:
  pool_base(const pool_base&) = delete;
  pool_base& operator=(const pool_base&) = delete;

  // Sets a tier's size, and forgets its growth. Waiters get new room at once. Of a surplus, idle resources are
  // destroyed before this returns and leased ones when they come back. Throws usage_error if `size` is above the
  // tier's max_size, or would leave the pool with none.
  void resize(tier which, detail::byte_count size);

  // Destroys every idle resource, for when they are all likely to be broken, as after a server's restart.
  void discard_idle();

  [[nodiscard]] tier_stats stats(tier which = tier::mixed) const;
  [[nodiscard]] const std::string& name() const noexcept;

  // Fails every waiting and later acquisition with errc::closed, cancels the factory's context, and destroys the idle
  // resources. Leased ones are destroyed when they come back. A second call does nothing.
  void close();

 protected:
  pool_base(pool_options options, detail::resource_factory factory, detail::resource_check check);
  // Closes the pool, and waits for the calls of the factory and of on_alarm that are running, but not for leases.
  ~pool_base();

  template <class T>
  [[nodiscard]] result<lease<T>> acquire_as(const context& ctx, tier which) {
    result<detail::any_lease> taken = acquire_any(ctx, which);
    if (!taken) return std::unexpected{taken.error()};
    return lease<T>{std::move(*taken)};
  }

 private:
  [[nodiscard]] result<detail::any_lease> acquire_any(const context& ctx, tier which);

  std::shared_ptr<detail::pool_state> state_;
  metrics::collector reporter_;
};

// Resources are made on demand, and the most recently used one is reused first. A request takes one of its own
// tier's; failing that it borrows, if its tier has credit; failing that it waits, in order, in the tier's degrade
// queue. A resource that comes back serves its own tier's queue before any other.
template <std::destructible T>
class pool : public pool_base {
 public:
  // `factory` returns a T or a result<T>, and takes (const context&, tier), (const context&) or nothing. Each call is
  // a goroutine of its own, so a slow one holds nobody past a time-out, and several may run at once.
  // Throws usage_error, naming the setting, if one is impossible.
  template <detail::factory_of<T> Factory>
  pool(pool_options options, Factory factory)
      : pool_base(std::move(options), detail::erase_factory<T>(std::move(factory)), nullptr) {}

  // An acquisition calls `is_usable` on a resource that has been used before, and discards it unless that is true.
  template <detail::factory_of<T> Factory, std::predicate<T&> Check>
  pool(pool_options options, Factory factory, Check is_usable)
      : pool_base(
            std::move(options), detail::erase_factory<T>(std::move(factory)),
            [check = std::move(is_usable)](void* resource) -> bool { return check(*static_cast<T*>(resource)); }) {}

  // Waits for a resource. Fails with std::errc::timed_out after the tier's time-out, with pool_errc::queue_full at
  // once, with errc::closed, or with the error of `ctx` or of the factory. Passes on what the factory or the check
  // throws.
  [[nodiscard]] result<lease<T>> acquire(const context& ctx, tier which = tier::mixed) {
    return acquire_as<T>(ctx, which);
  }

  [[nodiscard]] result<lease<T>> acquire(tier which = tier::mixed) { return acquire(context::background(), which); }
};

}  // namespace weft
