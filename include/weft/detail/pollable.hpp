// A non-blocking descriptor in the poller, with calls that park instead of blocking. Sockets and pipes are made of it.
//
// Invariants: readers take turns, and so do writers. The number is pinned from just before a system call until
// the caller next parks or returns, and close() releases it at once unless it is pinned. A call in progress holds the
// record, and never looks at the pollable again.
#pragma once

#include <sys/types.h>

#include <cerrno>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <system_error>
#include <type_traits>
#include <utility>

#include <weft/context.hpp>
#include <weft/error.hpp>
#include <weft/net/buffer.hpp>

namespace weft::poll {
struct descriptor;
}

namespace weft::detail {

enum class direction : std::uint8_t { read, write };

enum class descriptor_kind : std::uint8_t {
  other,      // read and write, with SIGPIPE held off
  socket,     // recv and send
  plain_tcp,  // a TCP socket that weft opened: a short read means that it is drained
};

// Takes the descriptor's number, and returns as a system call does: a count, or -1 with errno set. It must not wait.
template <class F>
concept system_call = std::is_invocable_r_v<ssize_t, F&, int>;

[[nodiscard]] inline std::unexpected<std::error_code> system_failure(int code) noexcept {
  return std::unexpected{std::error_code{code, std::system_category()}};
}

// Every call on an empty or closed one fails with errc::closed.
class pollable {
 public:
  pollable() noexcept = default;
  pollable(pollable&& other) noexcept : record_(std::exchange(other.record_, nullptr)) {}
  pollable& operator=(pollable&& other) noexcept {
    pollable old{std::move(other)};
    std::swap(record_, old.record_);
    return *this;
  }
  ~pollable() {
    if (record_ != nullptr) destroy();
  }

  // Takes over `fd`, and makes it non-blocking and close-on-exec. On failure `fd` is closed, unless another pollable
  // owns it (EEXIST). A regular file, which epoll refuses, gives EPERM.
  [[nodiscard]] static result<pollable> adopt(int fd, descriptor_kind kind = descriptor_kind::other) noexcept;
  // The same, for a descriptor that was opened with those two flags.
  [[nodiscard]] static result<pollable> adopt_prepared(int fd, descriptor_kind kind = descriptor_kind::other) noexcept;

  // Waits for at least one byte. 0 is the end of the stream, or an empty buffer.
  [[nodiscard]] result<std::size_t> read(const context& ctx, mutable_buffer buffer) const noexcept;

  // These write everything, in one turn, and set `sent` even if they fail. They never raise SIGPIPE.
  [[nodiscard]] result<void> write(const context& ctx, const_buffer data, std::size_t& sent) const noexcept;
  [[nodiscard]] result<void> write_vectored(const context& ctx, std::span<const const_buffer> parts,
                                            std::size_t& sent) const noexcept;
  // Stops early, without an error, at the end of the file.
  [[nodiscard]] result<void> send_file(const context& ctx, int file, std::uint64_t offset, std::size_t count,
                                       std::size_t& sent) const noexcept;

  // Waits, out of turn, until the poller has reported a hang-up or an error.
  [[nodiscard]] result<void> wait_for_hangup(const context& ctx) const noexcept;

  // Takes a turn and makes `call`, again after each edge for as long as it fails with EAGAIN.
  template <system_call Call>
  [[nodiscard]] result<std::size_t> retry(const context& ctx, direction way, Call call) const noexcept;

  // Makes `call` once, out of turn, while the number cannot be released.
  template <system_call Call>
  [[nodiscard]] result<void> control(Call call) const noexcept;

  // It covers the calls that already wait, too. `never` lifts it.
  void set_deadline(direction way, nanos deadline) const noexcept;

  // awaits_release yields until the number is released, so it is only for descriptors whose calls are all brief.
  enum class closing : std::uint8_t { returns_at_once, awaits_release };

  // Wakes the waiters with errc::closed.
  void close(closing how = closing::returns_at_once) const noexcept;

  // -1 once it is closed.
  [[nodiscard]] int native_handle() const noexcept;

  // For go_when_readable.
  [[nodiscard]] poll::descriptor* record() const noexcept { return record_; }

 private:
  void destroy() noexcept;

  poll::descriptor* record_ = nullptr;
};

// Runs `body` as a goroutine once `record`, which may be null, is readable, closed or past its read deadline.
void go_when_readable(poll::descriptor* record, std::move_only_function<void()> body);

// Keeps a descriptor's number from being released. It also puts errno back.
class pin {
 public:
  explicit pin(const pollable& target) noexcept : pin(target.record()) {}
  explicit pin(poll::descriptor* record) noexcept;
  pin(const pin&) = delete;
  pin& operator=(const pin&) = delete;
  ~pin();

  // -1 if the descriptor was closed already.
  [[nodiscard]] int number() const noexcept { return number_; }

 private:
  poll::descriptor* record_;
  int number_ = -1;
  int saved_errno_ = errno;
};

// One reader's or writer's turn. It is taken by the first retry() and lasts until destruction, which puts errno back.
class io_turn {
 public:
  io_turn(const pollable& target, direction way) noexcept : record_(target.record()), way_(way) {}
  io_turn(const io_turn&) = delete;
  io_turn& operator=(const io_turn&) = delete;
  ~io_turn();

  template <system_call Call>
  [[nodiscard]] result<std::size_t> retry(const context& ctx, Call call) noexcept {
    for (;;) {
      if (const std::error_code error = await(ctx)) return std::unexpected{error};
      const ssize_t outcome = call(number_);
      if (outcome >= 0) return static_cast<std::size_t>(outcome);
      const int cause = errno;
      if (cause != EAGAIN && cause != EINTR) return system_failure(cause);
      if (cause == EAGAIN) last_call_ = finding::blocked;
    }
  }

  // For a call that is about to fail with EAGAIN for a cause whose end raises no edge: retry after `pause` instead.
  void retry_after(nanos pause) noexcept { resume_at_ = saturating_add(clock_now(), pause); }

  // The last read did not fill its buffer.
  void note_short_read() noexcept { last_call_ = finding::short_read; }

  // Valid inside the call.
  [[nodiscard]] descriptor_kind kind() const noexcept { return kind_; }

 private:
  enum class finding : std::uint8_t { nothing, short_read, blocked };
  enum class verdict : std::uint8_t { proceed, wait, closed, timed_out };

  // Waits until it is this caller's turn and a call is worth making, and pins the number.
  [[nodiscard]] std::error_code await(const context& ctx) noexcept;
  [[nodiscard]] std::error_code wait_with_limits(const context& ctx, nanos deadline) noexcept;
  // These run under the descriptor's lock.
  [[nodiscard]] verdict advance() noexcept;
  [[nodiscard]] bool may_proceed() const noexcept;
  [[nodiscard]] wait_queue& queue() const noexcept;

  poll::descriptor* record_;
  nanos resume_at_ = 0;
  int number_ = -1;  // not negative while it is pinned
  int saved_errno_ = errno;
  direction way_;
  descriptor_kind kind_ = descriptor_kind::other;
  finding last_call_ = finding::nothing;
  bool holds_record_ = false;
  bool holds_turn_ = false;
};

template <system_call Call>
result<std::size_t> pollable::retry(const context& ctx, direction way, Call call) const noexcept {
  return io_turn{*this, way}.retry(ctx, std::move(call));
}

template <system_call Call>
result<void> pollable::control(Call call) const noexcept {
  const pin pinned{*this};
  if (pinned.number() < 0) return std::unexpected{make_error_code(errc::closed)};
  if (call(pinned.number()) < 0) return system_failure(errno);
  return {};
}

}  // namespace weft::detail
