// A channel's shared state and its operations.
//
// Invariants: `lock` guards everything but the capacity, though the peekable fields may be read without it. While a
// receiver that can still be taken is queued, the buffer is empty; while such a sender is, it is full. A value goes
// straight to or from a waiting partner. A waiting sender's data is its T; a waiting receiver's is its
// std::optional<T>.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <optional>
#include <utility>

#include <weft/detail/peekable.hpp>
#include <weft/detail/selection.hpp>
#include <weft/detail/shared.hpp>
#include <weft/detail/waiter.hpp>
#include <weft/error.hpp>

namespace weft::detail {

enum class transfer : std::uint8_t { done, closed, blocked };

[[noreturn]] void wait_forever(wait_reason reason) noexcept;

// What does not depend on the type of the values.
class channel_base : public counted {
 public:
  channel_base(const channel_base&) = delete;
  channel_base& operator=(const channel_base&) = delete;

  // The last handle has gone. A select that has yet to withdraw keeps the channel until it does.
  void destroy() noexcept;
  void close();
  [[nodiscard]] std::size_t buffered() noexcept {
    const scope entered{call::uncounted};
    if (lock.is_at_rest(entered.thread())) return size;
    const holding guard{entered.thread(), lock};
    return size;
  }
  [[nodiscard]] bool is_closed() noexcept;

  // These need no lock. False means that at some instant during the call no such operation could have proceeded, if
  // the lock was at rest before it; otherwise they are hints.
  [[nodiscard]] bool may_send() const noexcept { return size != capacity || !receivers.empty() || closed; }
  [[nodiscard]] bool may_receive() const noexcept { return size != 0 || !senders.empty() || closed; }

  // Whether one of those two is surely false. It writes nothing, so any number of cores can poll one channel.
  using peek = bool (channel_base::*)() const noexcept;
  template <peek May>
  [[nodiscard]] WEFT_INLINE bool rules_out(const thread_state& thread) const noexcept {
    return lock.is_at_rest(thread) && !(this->*May)();
  }

  // Under the lock: whether nothing refers to the channel any more.
  [[nodiscard]] bool is_garbage() const noexcept { return abandoned && !senders.in_use() && !receivers.in_use(); }
  virtual void free() noexcept = 0;

  biased_lock lock;
  peekable<std::size_t> size;
  const std::size_t capacity;
  std::uint32_t pushes = 0;
  peekable<bool> closed;
  bool abandoned = false;
  wait_queue receivers;
  wait_queue senders;

 protected:
  explicit channel_base(std::size_t slots) noexcept : capacity(slots) {}
  ~channel_base() = default;
};

template <class T>
class channel_core : public channel_base {
 public:
  // The buffer follows the core in one allocation.
  [[nodiscard]] static channel_core* create(std::size_t slots) {
    constexpr std::size_t offset = (sizeof(channel_core) + alignof(T) - 1) / alignof(T) * alignof(T);
    if (slots > (PTRDIFF_MAX - offset) / sizeof(T)) throw_usage_error("weft: the channel's capacity is too large");
    const std::size_t bytes = offset + slots * sizeof(T);
    void* const block = over_aligned ? ::operator new(bytes, std::align_val_t{alignof(T)}) : ::operator new(bytes);
    return ::new (block) channel_core{slots, static_cast<T*>(static_cast<void*>(static_cast<char*>(block) + offset))};
  }

  void free() noexcept override {
    while (size != 0) drop_oldest();
    this->channel_core::~channel_core();
    if constexpr (over_aligned) {
      ::operator delete(this, std::align_val_t{alignof(T)});
    } else {
      ::operator delete(this);
    }
  }

  // Waits until `value` has been moved away. False if the channel is closed.
  WEFT_INLINE bool send(T& value) noexcept {
    race::release(&senders);
    bool sent = true;
    {
      scope entered{call::may_wait};
      lock.lock(entered.thread());
      if (const std::size_t count = size; count < capacity && receivers.empty() && !closed) [[likely]] {
        size = count + 1;
        push(value);
        lock.unlock(entered.thread());
      } else {
        waiter self;
        entered.switch_away(send_or_park(entered.thread(), value, self));
        sent = self.succeeded;
      }
    }
    race::acquire(&receivers);
    return sent;
  }

  // Waits for a value. Leaves `value` empty if the channel is closed and drained.
  WEFT_INLINE void receive(std::optional<T>& value) noexcept {
    race::release(&receivers);
    {
      scope entered{call::may_wait};
      lock.lock(entered.thread());
      if (const std::size_t count = size; count != 0 && senders.empty()) [[likely]] {
        size = count - 1;
        pop(value);
        lock.unlock(entered.thread());
      } else {
        waiter self;
        entered.switch_away(receive_or_park(entered.thread(), value, self));
      }
    }
    race::acquire(&senders);
  }

  [[nodiscard]] transfer try_send(T& value) noexcept {
    return exchange_now<&channel_base::may_send>(senders, receivers,
                                                 [&](wake_list& woken) noexcept { return offer(value, woken); });
  }

  [[nodiscard]] transfer try_receive(std::optional<T>& value) noexcept {
    return exchange_now<&channel_base::may_receive>(receivers, senders,
                                                    [&](wake_list& woken) noexcept { return fetch(value, woken); });
  }

  // Under the lock: one attempt to send.
  [[nodiscard]] transfer offer(T& value, wake_list& woken) noexcept {
    if (closed) return transfer::closed;
    if (waiter* const receiver = receivers.take()) {
      move_into(*static_cast<std::optional<T>*>(receiver->data), value);
      woken.add(*receiver);
      return transfer::done;
    }
    if (size == capacity) return transfer::blocked;
    size = size + 1;
    push(value);
    return transfer::done;
  }

  // Under the lock: one attempt to receive.
  [[nodiscard]] transfer fetch(std::optional<T>& value, wake_list& woken) noexcept {
    waiter* const sender = senders.take();
    if (size != 0) {
      pop(value);
      if (sender != nullptr) {
        push(*static_cast<T*>(sender->data));
      } else {
        size = size - 1;
      }
    } else if (sender != nullptr) {
      move_into(value, *static_cast<T*>(sender->data));
    } else {
      return closed ? transfer::closed : transfer::blocked;
    }
    if (sender != nullptr) woken.add(*sender);
    return transfer::done;
  }

  // Under the lock.
  void drop_oldest() noexcept {
    vacate_oldest();
    size = size - 1;
  }

 protected:
  channel_core(std::size_t slots, T* buffer) noexcept : channel_base(slots), slots_(buffer) {}
  ~channel_core() = default;

 private:
  static constexpr bool over_aligned = alignof(T) > __STDCPP_DEFAULT_NEW_ALIGNMENT__;

  // These two release the lock.
  [[gnu::noinline]] switch_plan send_or_park(thread_state& thread, T& value, waiter& self) noexcept {
    wake_list woken;
    const transfer outcome = offer(value, woken);
    self.succeeded = outcome != transfer::closed;
    if (outcome != transfer::blocked) return unlock_and_wake(thread, woken);
    self.data = std::addressof(value);
    return park_in(thread, lock, senders, self, wait_reason::chan_send);
  }

  [[gnu::noinline]] switch_plan receive_or_park(thread_state& thread, std::optional<T>& value, waiter& self) noexcept {
    wake_list woken;
    if (fetch(value, woken) != transfer::blocked) return unlock_and_wake(thread, woken);
    self.data = std::addressof(value);
    return park_in(thread, lock, receivers, self, wait_reason::chan_receive);
  }

  WEFT_INLINE switch_plan unlock_and_wake(thread_state& thread, wake_list& woken) noexcept {
    lock.unlock(thread);
    woken.wake(thread);
    return {};
  }

  template <peek May, std::invocable<wake_list&> Attempt>
  [[nodiscard]] transfer exchange_now(wait_queue& own_side, wait_queue& other_side, Attempt attempt) noexcept {
    race::release(&own_side);
    transfer outcome = transfer::blocked;
    {
      const scope entered{call::stays};
      if (rules_out<May>(entered.thread())) return outcome;
      waking_guard guard{entered.thread(), lock};
      outcome = attempt(guard.woken);
    }
    if (outcome != transfer::blocked) race::acquire(&other_side);
    return outcome;
  }

  [[nodiscard]] std::size_t after(std::size_t index) const noexcept { return index + 1 == capacity ? 0 : index + 1; }

  // These three leave `size` to their callers, so that it does not dip while a waiting sender fills a vacated slot.
  void vacate_oldest() noexcept {
    std::destroy_at(slots_ + oldest_);
    oldest_ = after(oldest_);
  }

  void push(T& value) noexcept {
    T* const slot = slots_ + vacant_;
    vacant_ = after(vacant_);
    ++pushes;
    moving([&] { std::construct_at(slot, std::move(value)); });
  }

  void pop(std::optional<T>& value) noexcept {
    move_into(value, slots_[oldest_]);
    vacate_oldest();
  }

  static void move_into(std::optional<T>& target, T& source) noexcept {
    moving([&] { target.emplace(std::move(source)); });
  }

  // A half-done transfer cannot be undone: the partner has been claimed.
  template <class Move>
  static void moving(Move move) noexcept {
    try {
      move();
    } catch (...) {
      fatal("a value's move constructor threw inside a channel; send a type whose move cannot throw");
    }
  }

  T* const slots_;
  std::size_t oldest_ = 0;
  std::size_t vacant_ = 0;
};

// What a channel's two kinds of case share. On a nil channel they never happen.
class channel_case : public wait_case {
 public:
  [[nodiscard]] bool withdrawn() noexcept final { return channel_->is_garbage(); }
  void dispose() noexcept final { channel_->free(); }

  // Call it outside the scope, if this case was chosen.
  void conclude() const noexcept { race::acquire(partners_); }

  [[nodiscard]] std::uint32_t version() const noexcept final { return channel_->pushes + partners_->arrivals(); }

 protected:
  channel_case(channel_base* channel, wait_queue channel_base::* own, wait_queue channel_base::* other) noexcept
      : channel_(channel) {
    looks_ready = false;
    if (channel == nullptr) return;
    lock = &channel->lock;
    queue = &(channel->*own);
    partners_ = &(channel->*other);
  }
  channel_case(const channel_case&) noexcept = default;
  channel_case& operator=(const channel_case&) noexcept = default;
  ~channel_case() = default;

  void prepare(void* value) noexcept {
    race::release(queue);
    data = value;
    succeeded = true;
  }

  [[nodiscard]] bool is_closed_or_met() const noexcept { return channel_->closed || partners_->has_partner(claim); }

  channel_base* channel_;

 private:
  wait_queue* partners_ = nullptr;
};

// A case that can peek at its channel, with `May`.
template <channel_base::peek May>
class peeking_case : public channel_case {
 public:
  void look() noexcept { looks_ready = channel_ != nullptr && (channel_->*May)(); }

  [[nodiscard]] bool is_ruled_out(const thread_state& thread) const noexcept {
    return channel_ == nullptr || channel_->rules_out<May>(thread);
  }

 protected:
  using channel_case::channel_case;
};

// After a wait, `succeeded` is false if the channel was closed.
template <class T>
class send_case : public peeking_case<&channel_base::may_send> {
 public:
  explicit send_case(channel_core<T>* channel) noexcept
      : peeking_case(channel, &channel_base::senders, &channel_base::receivers) {}

  // Call it before each wait, outside the scope.
  void prepare(T& value) noexcept { channel_case::prepare(std::addressof(value)); }

  [[nodiscard]] bool attempt(wake_list& woken) noexcept final {
    const transfer outcome = static_cast<channel_core<T>*>(channel_)->offer(*static_cast<T*>(data), woken);
    succeeded = outcome != transfer::closed;
    return outcome != transfer::blocked;
  }

  [[nodiscard]] bool is_ready() const noexcept final {
    return channel_->size < channel_->capacity || is_closed_or_met();
  }
};

template <class T>
class receive_case : public peeking_case<&channel_base::may_receive> {
 public:
  explicit receive_case(channel_core<T>* channel) noexcept
      : peeking_case(channel, &channel_base::receivers, &channel_base::senders) {}

  // Call it before each wait, outside the scope. `value` is empty.
  void prepare(std::optional<T>& value) noexcept { channel_case::prepare(std::addressof(value)); }

  [[nodiscard]] bool attempt(wake_list& woken) noexcept final {
    auto& value = *static_cast<std::optional<T>*>(data);
    return static_cast<channel_core<T>*>(channel_)->fetch(value, woken) != transfer::blocked;
  }

  [[nodiscard]] bool is_ready() const noexcept final { return channel_->size != 0 || is_closed_or_met(); }
};

}  // namespace weft::detail
