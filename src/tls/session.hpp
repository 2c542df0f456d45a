// Moves bytes between an engine and its socket. All of a connection's waiting happens here, outside OpenSSL.
//
// Only the holder of read_turn_ receives, and only the holder of write_turn_ waits to send. The handshake comes first.
// lock_ guards the engine. Nothing parks under it, so it is a thread's mutex, and close() can take it without parking.
// Lock order: write_turn_, read_turn_, lock_. Output leaves in order: while sending_, nobody else touches the socket.
#pragma once

#include <atomic>
#include <mutex>

#include <weft/detail/thread_mutex.hpp>
#include <weft/mutex.hpp>

#include "tls/engine.hpp"

namespace weft::tls::detail {

class session {
 public:
  session(net::stream_conn socket, std::shared_ptr<const settings> config, std::optional<std::string_view> host)
      : socket_(std::move(socket)), engine_(std::move(config), host) {}

  // These are conn's calls.
  [[nodiscard]] result<void> handshake(const context& ctx);
  [[nodiscard]] handshake_info info();
  [[nodiscard]] result<std::size_t> read(const context& ctx, mutable_buffer buffer);
  [[nodiscard]] result<void> write(const context& ctx, std::span<const const_buffer> parts, std::size_t& sent);
  [[nodiscard]] result<void> close_write(const context& ctx);
  void close() noexcept;
  void set_read_deadline(time_point deadline) noexcept;
  [[nodiscard]] bool has_pending_input() noexcept;
  [[nodiscard]] const net::stream_conn& socket() const noexcept { return socket_; }

 private:
  using turn = std::unique_lock<mutex>;

  // Waits for the handshake and then for `which`.
  [[nodiscard]] result<turn> take_turn(const context& ctx, mutex& which);
  [[nodiscard]] result<turn> begin_writing(const context& ctx);
  [[nodiscard]] result<void> exchange_flights(const context& ctx);
  [[nodiscard]] result<void> receive(const context& ctx);
  [[nodiscard]] result<void> encrypt(const context& ctx, const_buffer plain);
  [[nodiscard]] result<void> flush(const context& ctx);
  // Under lock_. Sends what the socket takes at once.
  void flush_without_waiting() noexcept;

  net::stream_conn socket_;
  mutex handshake_turn_;
  mutex read_turn_;
  mutex write_turn_;
  std::atomic<bool> established_{false};
  std::atomic<time_point> read_deadline_{time_point::max()};
  std::size_t receive_size_ = 0;  // under read_turn_: how much the last receive brought

  weft::detail::thread_mutex lock_;
  engine engine_;
  bool sending_ = false;
  bool write_unfinished_ = false;  // a write is in progress, or the last one gave up part-way
};

}  // namespace weft::tls::detail
