// Contexts: a tree that carries cancellation, deadlines and values down to the calls that wait.
#pragma once

#include <atomic>
#include <chrono>
#include <concepts>
#include <optional>
#include <stop_token>
#include <system_error>
#include <type_traits>
#include <utility>

#include <weft/clock.hpp>
#include <weft/detail/selection.hpp>
#include <weft/detail/shared.hpp>
#include <weft/error.hpp>

namespace weft {

class context;

namespace detail {

struct stop_state;

// A context's node. Its deadline is the earliest of its own and its ancestors', and no timer is armed for it:
// whoever asks reads the clock, and whoever waits sets a time limit.
// lock_ guards waiters_, the list of children and stop_. A thread holds one node's lock at a time.
class context_node : public counted {
 public:
  context_node(context_node* parent, nanos deadline, const void* key = nullptr) noexcept;
  context_node(const context_node&) = delete;
  context_node& operator=(const context_node&) = delete;
  virtual ~context_node();

  // Joins the parent's children, once the derived part is built.
  void link() noexcept;
  void destroy() noexcept;
  // A cancel may find it among its parent's children.
  [[nodiscard]] bool release() noexcept { return count_off(); }

  // Why it has ended; a zero errc while it has not.
  [[nodiscard]] std::errc cause() noexcept {
    // Acquire: pairs with settle(), and sees what came before the cancellation.
    const std::errc known = cause_.load(std::memory_order_acquire);
    if (known != std::errc{}) race::acquire(this);
    return known == std::errc{} && deadline_ != never && has_passed(deadline_) ? settle(std::errc::timed_out) : known;
  }

  [[nodiscard]] nanos deadline() const noexcept { return deadline_; }

  // The nearest node, from this one up, whose value has this key. Null if there is none.
  [[nodiscard]] const context_node* find(const void* key) const noexcept {
    const context_node* node = this;
    while (node != nullptr && node->key_ != key) node = node->parent_;
    return node;
  }

  void cancel() noexcept;
  [[nodiscard]] std::stop_token stop_token();

 private:
  friend class done_case;

  // Records `cause` unless there is one already, and returns the one that stands.
  [[nodiscard]] std::errc settle(std::errc cause) noexcept;
  [[nodiscard]] stop_state* current_stop() noexcept;
  // Ends this node alone. These three return a child with a new reference, or null.
  [[nodiscard]] context_node* end(stop_state*& to_stop) noexcept;
  [[nodiscard]] context_node* child_after(const context_node* child) noexcept;
  [[nodiscard]] static context_node* first_alive(context_node* child) noexcept;

  biased_lock lock_;
  std::atomic<std::errc> cause_{};
  std::atomic<bool> swept_{false};  // a cancel has finished, so a later one has nothing to do
  const nanos deadline_;
  context_node* const parent_;  // holds a reference
  const void* const key_;       // of its value, if it has one
  context_node* first_child_ = nullptr;
  context_node* previous_sibling_ = nullptr;  // these two are under the parent's lock
  context_node* next_sibling_ = nullptr;
  stop_state* stop_ = nullptr;
  wait_queue waiters_;
};

template <class T>
inline constexpr char value_key = 0;

template <class T>
class value_node final : public context_node {
 public:
  value_node(context_node* parent, T&& value) : context_node(parent, never, &value_key<T>), value_(std::move(value)) {}

  [[nodiscard]] static const T* nearest(const context_node& start) noexcept {
    const auto* const found = static_cast<const value_node*>(start.find(&value_key<T>));
    return found != nullptr ? std::addressof(found->value_) : nullptr;
  }

 private:
  T value_;
};

// The end of a context, as a case of a wait. Until it is queued it writes nothing to the context, which every goroutine
// of a program may share.
class done_case : public wait_case {
 public:
  explicit done_case(const context& ctx) noexcept;

  void look() noexcept { looks_ready = node_ != nullptr && node_->cause() != std::errc{}; }

  // Call once this case has been chosen, outside the scope.
  [[nodiscard]] std::error_code conclude() const noexcept;

  // Takes a reference of its own.
  void keep() noexcept {
    if (!kept_) kept_ = shared<context_node>::borrow(node_);
  }

  // Whoever cancels may drop the last handle before the waiter has run.
  void before_joining() noexcept final { keep(); }

  [[nodiscard]] bool attempt(wake_list& /*woken*/) noexcept final { return is_ready(); }
  [[nodiscard]] bool is_ready() const noexcept final {
    return node_->cause_.load(std::memory_order_relaxed) != std::errc{};  // relaxed: conclude() acquires
  }

 private:
  context_node* node_;
  shared<context_node> kept_;
};

struct context_access;

}  // namespace detail

// Carries cancellation, a deadline and values to the calls that wait.
// A copyable handle. Dropping the last one frees the context and cancels nothing; a child keeps its ancestors alive.
class context {
 public:
  // The same as background().
  constexpr context() noexcept = default;

  // The root: it never ends, and has no deadline and no values.
  [[nodiscard]] static context background() noexcept { return {}; }

  // Ends this context and its descendants, and runs their stop callbacks before it returns. Does not park.
  // Throws usage_error on background().
  void cancel() const;

  // Empty until the context ends; then std::errc::operation_canceled or std::errc::timed_out for good.
  [[nodiscard]] std::error_code err() const noexcept {
    const std::errc cause = node_ ? node_->cause() : std::errc{};
    return cause == std::errc{} ? std::error_code{} : std::make_error_code(cause);
  }

  // Waits until the context ends, and returns err().
  std::error_code wait() const noexcept;

  // The earliest deadline of this context and its ancestors.
  [[nodiscard]] std::optional<time_point> deadline() const noexcept {
    if (!node_ || node_->deadline() == detail::never) return std::nullopt;
    return time_point{std::chrono::nanoseconds{node_->deadline()}};
  }

  // A token that is stopped when the context ends. It does not keep the context alive.
  [[nodiscard]] std::stop_token stop_token() const { return node_ ? node_->stop_token() : std::stop_token{}; }

  // The nearest value of type T that with_value added, or null. It lives as long as this context.
  template <class T>
    requires std::is_object_v<T>
  [[nodiscard]] const T* value() const noexcept {
    return node_ ? detail::value_node<std::remove_cv_t<T>>::nearest(*node_.get()) : nullptr;
  }

  bool operator==(const context&) const noexcept = default;

 private:
  friend struct detail::context_access;

  detail::shared<detail::context_node> node_;
};

namespace detail {

struct context_access {
  [[nodiscard]] static context_node* node(const context& ctx) noexcept { return ctx.node_.get(); }

  [[nodiscard]] static context adopt(context_node* node) noexcept {
    node->link();
    context ctx;
    ctx.node_ = shared<context_node>{node};
    return ctx;
  }
};

inline done_case::done_case(const context& ctx) noexcept : node_(context_access::node(ctx)) {
  if (node_ == nullptr) return;
  stays_ready = wants_notice = true;
  lock = &node_->lock_;
  queue = &node_->waiters_;
  time = node_->deadline_;
}

[[nodiscard]] context derive(const context& parent, nanos deadline);

// Waits for `operation`, unless `ctx` ends or `deadline` comes first. A context that has already ended wins.
[[nodiscard]] result<void> wait_for(wait_case& operation, wait_reason reason, const context& ctx = {},
                                    nanos deadline = never) noexcept;

}  // namespace detail

// A child that ends when it is cancelled, or when its parent ends.
[[nodiscard]] inline context with_cancel(const context& parent) { return detail::derive(parent, detail::never); }

// A child that also ends at `deadline`.
template <class Duration>
[[nodiscard]] context with_deadline(const context& parent, steady_time<Duration> deadline) {
  return detail::derive(parent, detail::to_nanos(deadline));
}

template <class Rep, class Period>
[[nodiscard]] context with_timeout(const context& parent, std::chrono::duration<Rep, Period> timeout) {
  return detail::derive(parent, detail::deadline_after(timeout));
}

WEFT_MISTAKE(context with_timeout(const context&, detail::any), "pass a std::chrono duration, such as 100ms");

// A child that carries `value`. The type is the key, so give each kind of value a type of its own.
template <std::move_constructible T>
[[nodiscard]] context with_value(const context& parent, T value) {
  using access = detail::context_access;
  return access::adopt(new detail::value_node<T>{access::node(parent), std::move(value)});
}

}  // namespace weft
