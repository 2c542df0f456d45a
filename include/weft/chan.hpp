// Channels: copyable handles to a queue that goroutines and plain threads share, with Go's semantics.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include <weft/context.hpp>
#include <weft/detail/channel_core.hpp>
#include <weft/detail/count.hpp>
#include <weft/detail/shared.hpp>
#include <weft/error.hpp>

namespace weft {

enum class chan_direction : std::uint8_t { both, send, recv };

namespace detail {
struct chan_access;
}

// A handle to a channel.
// Use it as chan, send_chan or recv_chan. T must be move-constructible, and may be incomplete where the handle is
// declared. A nil handle, or one that was moved from, waits for ever and is never chosen by select.
template <class T, chan_direction Direction>
class basic_chan {
  static constexpr bool sends = Direction != chan_direction::recv;
  static constexpr bool receives = Direction != chan_direction::send;

 public:
  using value_type = T;
  class iterator;

  // An unbuffered channel. A one-way handle starts out nil instead.
  basic_chan() : core_(Direction == chan_direction::both ? detail::channel_core<T>::create(0) : nullptr) {}

  // A channel that buffers `capacity` values. Throws usage_error if that is negative.
  template <detail::integer Count>
  explicit basic_chan(Count capacity)
    requires(Direction == chan_direction::both)
      : core_(detail::channel_core<T>::create(static_cast<std::size_t>(
            detail::checked_count(capacity, "weft: a channel's capacity cannot be negative")))) {}

  basic_chan(std::nullptr_t) noexcept {}

  template <chan_direction From>
    requires(From == chan_direction::both && Direction != From)
  basic_chan(basic_chan<T, From> two_way) noexcept : core_(std::move(two_way.core_)) {}

  // Waits until a receiver or the buffer takes the value. Throws closed_channel_error if the channel is closed.
  WEFT_INLINE void send(T value) const
    requires sends
  {
    if (!core_) detail::wait_forever(detail::wait_reason::chan_send_nil);
    if (!core()->send(value)) detail::throw_send_on_closed();
  }

  // The same, unless `ctx` ends first: then nothing is sent, and `value` is left as it was.
  [[nodiscard]] result<void> send(const context& ctx, T&& value) const
    requires sends
  {
    if (const std::error_code ended = ctx.err()) return std::unexpected{ended};
    if (try_send(std::move(value))) return {};
    detail::send_case<T> sending{core()};
    sending.prepare(value);  // NOLINT(bugprone-use-after-move): a failed try_send leaves it
    result<void> outcome = detail::wait_for(sending, detail::wait_reason::chan_send, ctx);
    if (!outcome) return outcome;
    sending.conclude();
    if (!sending.succeeded) detail::throw_send_on_closed();
    return outcome;
  }

  [[nodiscard]] result<void> send(const context& ctx, const T& value) const
    requires sends && std::copy_constructible<T>
  {
    return send(ctx, T(value));
  }

  // Sends if that needs no wait; otherwise leaves `value` as it was. Throws closed_channel_error if closed.
  bool try_send(T&& value) const
    requires sends
  {
    const detail::transfer outcome = core_ ? core()->try_send(value) : detail::transfer::blocked;
    if (outcome == detail::transfer::closed) detail::throw_send_on_closed();
    return outcome == detail::transfer::done;
  }

  bool try_send(const T& value) const
    requires sends && std::copy_constructible<T>
  {
    return try_send(T(value));
  }

  // Waits for a value. Empty once the channel is closed and drained.
  WEFT_INLINE std::optional<T> recv() const
    requires receives
  {
    if (!core_) detail::wait_forever(detail::wait_reason::chan_receive_nil);
    std::optional<T> value;
    core()->receive(value);
    return value;
  }

  // The same, unless `ctx` ends first: then nothing is taken. A closed and drained channel gives errc::closed.
  [[nodiscard]] result<T> recv(const context& ctx) const
    requires receives
  {
    if (const std::error_code ended = ctx.err()) return std::unexpected{ended};
    std::optional<T> value;
    if (!core_ || core()->try_receive(value) == detail::transfer::blocked) {
      detail::receive_case<T> receiving{core()};
      receiving.prepare(value);
      const result<void> outcome = detail::wait_for(receiving, detail::wait_reason::chan_receive, ctx);
      if (!outcome) return std::unexpected{outcome.error()};
      receiving.conclude();
    }
    if (!value) return std::unexpected{make_error_code(errc::closed)};
    return result<T>{std::in_place, std::move(*value)};
  }

  // A value, if one can be had without waiting.
  std::optional<T> try_recv() const
    requires receives
  {
    std::optional<T> value;
    if (core_) static_cast<void>(core()->try_receive(value));
    return value;
  }

  // Wakes every waiter; buffered values can still be received. Does not wait. Throws closed_channel_error if the
  // channel is closed already, and usage_error if it is nil.
  void close() const
    requires sends
  {
    if (!core_) detail::throw_usage_error("weft: close of a nil channel");
    core_->close();
  }

  // How many values are buffered.
  [[nodiscard]] std::size_t size() const noexcept { return core_ ? core_->buffered() : 0; }
  [[nodiscard]] std::size_t capacity() const noexcept { return core_ ? core_->capacity : 0; }
  [[nodiscard]] bool closed() const noexcept { return core_ && core_->is_closed(); }

  // False for a nil handle.
  explicit operator bool() const noexcept { return static_cast<bool>(core_); }
  bool operator==(const basic_chan&) const noexcept = default;
  bool operator==(std::nullptr_t) const noexcept { return !core_; }

  // Receives until the channel is closed and drained.
  [[nodiscard]] WEFT_INLINE iterator begin() const
    requires receives
  {
    return iterator{*this};
  }
  [[nodiscard]] std::default_sentinel_t end() const noexcept { return {}; }

  // clang-format off
  WEFT_MISTAKE(void send(detail::any, detail::any = {}) const requires sends, "pass a value of the channel's type");
  WEFT_MISTAKE(void send(detail::any, detail::any = {}) const requires(!sends), "the channel is receive-only");
  WEFT_MISTAKE(bool try_send(detail::any) const requires(!sends), "the channel is receive-only");
  WEFT_MISTAKE(std::optional<T> recv(detail::any = {}) const requires(!receives), "the channel is send-only");
  WEFT_MISTAKE(iterator begin() const requires(!receives), "the channel is send-only");
  // clang-format on

 private:
  template <class, chan_direction>
  friend class basic_chan;
  friend struct detail::chan_access;

  [[nodiscard]] detail::channel_core<T>* core() const noexcept {
    return static_cast<detail::channel_core<T>*>(core_.get());
  }

  detail::shared<detail::channel_base> core_;
};

// It receives when it is compared or read, not when it is advanced, so that taking n values receives exactly n.
// Reading gives an rvalue, so `for (T value : channel)` works for a move-only T.
template <class T, chan_direction Direction>
class basic_chan<T, Direction>::iterator {
 public:
  using value_type = T;
  using difference_type = std::ptrdiff_t;

  explicit iterator(basic_chan channel) noexcept : channel_(std::move(channel)) {}

  WEFT_INLINE T&& operator*() const { return std::move(*current()); }
  WEFT_INLINE bool operator==(std::default_sentinel_t /*end*/) const { return !current().has_value(); }

  WEFT_INLINE iterator& operator++() {
    if (!received_) receive();
    value_.reset();
    received_ = false;
    return *this;
  }
  void operator++(int) { ++*this; }

 private:
  WEFT_INLINE std::optional<T>& current() const {
    if (!received_) receive();
    return value_;
  }

  WEFT_INLINE void receive() const {
    if (!channel_) detail::wait_forever(detail::wait_reason::chan_receive_nil);
    channel_.core()->receive(value_);
    received_ = true;
  }

  basic_chan channel_;
  mutable std::optional<T> value_;
  mutable bool received_ = false;
};

template <class T>
using chan = basic_chan<T, chan_direction::both>;
template <class T>
using send_chan = basic_chan<T, chan_direction::send>;
template <class T>
using recv_chan = basic_chan<T, chan_direction::recv>;

namespace detail {

struct chan_access {
  template <class T, chan_direction Direction>
  [[nodiscard]] static channel_core<T>* core(const basic_chan<T, Direction>& channel) noexcept {
    return channel.core();
  }

  // Takes over one reference.
  template <class T>
  [[nodiscard]] static recv_chan<T> adopt(channel_core<T>* core) noexcept {
    recv_chan<T> channel{nullptr};
    channel.core_ = shared<channel_base>{core};
    return channel;
  }
};

}  // namespace detail
}  // namespace weft
