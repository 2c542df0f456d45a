// One connection's TLS state, as a function from bytes to bytes. It touches no socket and never parks: OpenSSL reads
// from `input` and writes to `output`, and its owner moves those. It has no lock of its own.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>

#include <weft/tls/conn.hpp>

#include "tls/byte_queue.hpp"
#include "tls/openssl.hpp"

namespace weft::tls::detail {

// The most plain text that one record holds.
inline constexpr std::size_t record_size = SSL3_RT_MAX_PLAIN_LENGTH;

class engine {
 public:
  // A client's, or with no host a server's.
  engine(std::shared_ptr<const settings> config, std::optional<std::string_view> host);
  engine(const engine&) = delete;
  engine& operator=(const engine&) = delete;
  ~engine() = default;

  // A call that does nothing has either set failure(), or met the peer's close_notify, or needs more input.
  [[nodiscard]] bool shake_hands() noexcept;
  [[nodiscard]] std::size_t decrypt(std::span<std::byte> plain) noexcept;
  [[nodiscard]] bool encrypt(std::span<const std::byte> plain);

  // Adds close_notify to the output, once.
  void end_output() noexcept;

  // It is final.
  [[nodiscard]] std::error_code failure() const noexcept { return failure_; }
  [[nodiscard]] bool input_ended() const noexcept { return input_ended_; }
  [[nodiscard]] bool output_ended() const noexcept { return output_ended_; }
  // Whether decrypt() has anything to work on or to report.
  [[nodiscard]] bool has_input() const noexcept;

  [[nodiscard]] handshake_info info() const;

  byte_queue input;
  byte_queue output;

 private:
  [[nodiscard]] bool expect_host(std::string_view host);
  // Finds out why a call that returned `outcome` did nothing.
  void diagnose(int outcome, const error_scope& errors) noexcept;
  void release_buffers() noexcept;

  std::shared_ptr<const settings> config_;  // the context's callbacks point into it
  owned<SSL> ssl_;
  std::error_code failure_;
  bool input_ended_ = false;
  bool output_ended_ = false;
  bool owes_ticket_ = false;
};

}  // namespace weft::tls::detail
