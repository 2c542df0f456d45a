// Signals as values on a channel, or as the end of a context.
#pragma once

#include <csignal>
#include <initializer_list>
#include <memory>
#include <span>

#include <weft/chan.hpp>
#include <weft/context.hpp>

namespace weft {
namespace detail {

struct signal_listener;
struct stop_listening {
  void operator()(signal_listener* listener) const noexcept;
};

}  // namespace detail

// Catches signals for as long as it lives. Each subscriber to a signal gets it; when the last one goes, the signal's
// earlier disposition is back. Meanwhile the runtime reports no deadlock. Move-only; no call on it parks.
class signal_subscription {
 public:
  // Throws usage_error for a number that is no signal, for SIGKILL and SIGSTOP, for the faults (SIGSEGV, SIGBUS,
  // SIGFPE, SIGILL), and for SIGURG, which the runtime uses. Throws std::system_error if no thread can be started.
  [[nodiscard]] explicit signal_subscription(std::span<const int> signals);
  [[nodiscard]] signal_subscription(std::initializer_list<int> signals) : signal_subscription(std::span{signals}) {}

  // The signals' numbers. Repeats that come close together may arrive as one, and those beyond 64 unread are dropped.
  [[nodiscard]] recv_chan<int> channel() const noexcept { return channel_; }

  // Ends the subscription and closes the channel, as the destructor does. A second call does nothing.
  void stop() noexcept { listener_.reset(); }

 private:
  friend class signal_context;
  signal_subscription(std::span<const int> signals, const context& to_cancel);

  std::unique_ptr<detail::signal_listener, detail::stop_listening> listener_;
  recv_chan<int> channel_;
};

// A subscription whose first signal cancels a child of `parent`.
class signal_context {
 public:
  [[nodiscard]] explicit signal_context(const weft::context& parent = {},
                                        std::initializer_list<int> signals = {SIGINT, SIGTERM})
      : context_(with_cancel(parent)), subscription_(signals, context_) {}

  // Not on a temporary, which would stop listening at once.
  [[nodiscard]] const weft::context& context() const& noexcept { return context_; }
  void context() const&& = delete;

  // A signal is on this channel before it ends the context.
  [[nodiscard]] recv_chan<int> channel() const noexcept { return subscription_.channel(); }

  // Stops catching the signals, so that a second Ctrl-C ends the process. Like the destructor, it cancels nothing.
  void stop() noexcept { subscription_.stop(); }

 private:
  weft::context context_;
  signal_subscription subscription_;
};

}  // namespace weft
