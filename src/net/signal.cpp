// The way from a signal handler to the subscribers.
//
// The handler only sets a flag and posts a semaphore. A plain thread, which runs while there are subscribers, passes
// the signals on. So they need no descriptor and no goroutine, nothing waits for that thread at exit, and the
// deadlock check sees a thread that may yet call in.
// Invariants: `lock` guards all but the flags and the semaphore, and no user code runs under it.
#include <weft/signal.hpp>

#include <semaphore.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bitset>
#include <mutex>
#include <system_error>
#include <vector>

#include "os/log.hpp"
#include "os/thread.hpp"

namespace weft {

struct detail::signal_listener {
  std::bitset<NSIG> wanted;
  chan<int> numbers{64};
  context to_cancel;  // background() for none
};

namespace {

using detail::signal_listener;

constinit std::array<std::atomic<bool>, NSIG> pending{};
sem_t news;

void note_signal(int number) noexcept {
  const os::errno_keeper keeper;
  if (!pending[static_cast<std::size_t>(number)].exchange(true)) sem_post(&news);
}

bool can_subscribe(int number) noexcept {
  constexpr std::array refused{SIGKILL, SIGSTOP, SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGURG};
  return std::ranges::count(refused, number) == 0 && sigaction(number, nullptr, nullptr) == 0;
}

class signal_relay {
 public:
  // Never destroyed: the thread and the handler may run during exit.
  static signal_relay& instance() {
    static signal_relay& relay = *new signal_relay;
    return relay;
  }

  void add(signal_listener& listener) {
    const std::lock_guard guard{lock_};
    if (!running_) start_thread();
    const std::bitset<NSIG> fresh = listener.wanted & ~caught();
    listeners_.push_back(&listener);
    struct sigaction action{};
    action.sa_handler = note_signal;
    // ThreadSanitizer runs a handler only once the interrupted system call has returned.
    action.sa_flags = SA_ONSTACK | (detail::race::enabled ? 0 : SA_RESTART);
    for (std::size_t number = 1; number < NSIG; ++number) {
      if (!fresh[number]) continue;
      pending[number] = false;
      sigaction(static_cast<int>(number), &action, &earlier_[number]);
    }
  }

  void remove(signal_listener& listener) noexcept {
    const std::lock_guard guard{lock_};
    std::erase(listeners_, &listener);
    const std::bitset<NSIG> unwanted = listener.wanted & ~caught();
    for (std::size_t number = 1; number < NSIG; ++number) {
      if (unwanted[number]) sigaction(static_cast<int>(number), &earlier_[number], nullptr);
    }
    if (listeners_.empty()) sem_post(&news);
  }

 private:
  signal_relay() noexcept { sem_init(&news, 0, 0); }

  [[nodiscard]] std::bitset<NSIG> caught() const noexcept {
    std::bitset<NSIG> all;
    for (const signal_listener* each : listeners_) all |= each->wanted;
    return all;
  }

  // Every signal is blocked on it, so it takes none that the program waits for elsewhere.
  void start_thread() {
    const auto body = [](void* self) -> void* {
      static_cast<signal_relay*>(self)->relay();
      return nullptr;
    };
    if (const int error = os::start_thread(body, this)) {
      throw std::system_error{error, std::system_category(), "weft: cannot start the thread that passes signals on"};
    }
    running_ = true;
  }

  void relay() {
    os::name_this_thread("weft-signals");
    for (;;) {
      sem_wait(&news);
      std::unique_lock guard{lock_};
      running_ = !listeners_.empty();
      if (!running_) return;
      const std::vector<context> ending = send_pending();
      guard.unlock();
      for (const context& each : ending) each.cancel();
    }
  }

  // Returns the contexts that are now to end.
  std::vector<context> send_pending() {
    std::vector<context> ending;
    for (std::size_t number = 1; number < NSIG; ++number) {
      if (!pending[number].exchange(false)) continue;
      for (const signal_listener* each : listeners_) {
        if (!each->wanted[number]) continue;
        each->numbers.try_send(static_cast<int>(number));
        if (each->to_cancel != context::background()) ending.push_back(each->to_cancel);
      }
    }
    return ending;
  }

  std::mutex lock_;
  std::vector<signal_listener*> listeners_;
  std::array<struct sigaction, NSIG> earlier_{};
  bool running_ = false;
};

}  // namespace

void detail::stop_listening::operator()(signal_listener* listener) const noexcept {
  const std::unique_ptr<signal_listener> owned{listener};
  signal_relay::instance().remove(*owned);
  owned->numbers.close();
}

signal_subscription::signal_subscription(std::span<const int> signals)
    : signal_subscription(signals, context::background()) {}

signal_subscription::signal_subscription(std::span<const int> signals, const context& to_cancel) {
  auto listener = std::make_unique<signal_listener>();
  listener->to_cancel = to_cancel;
  for (const int number : signals) {
    if (!can_subscribe(number)) {
      throw usage_error{"weft: cannot subscribe to signal " + std::to_string(number) +
                        ": it must be a signal that can be caught, and neither a fault nor SIGURG"};
    }
    listener->wanted.set(static_cast<std::size_t>(number));
  }
  channel_ = listener->numbers;
  signal_relay::instance().add(*listener);
  listener_.reset(listener.release());
}

}  // namespace weft
