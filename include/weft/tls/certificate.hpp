// Certificates: those that a side presents, and those that it trusts. Both are copyable handles that never change.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include <weft/error.hpp>
#include <weft/tls/error.hpp>

namespace weft::tls {
namespace detail {
struct access;
struct identity;
struct trust;
}  // namespace detail

// A certificate, the intermediate ones that follow it, and its private key.
class certificate {
 public:
  // One text may hold both, and be passed twice. Does not wait. Fails with errc::no_certificate, no_private_key (for
  // an encrypted key too) or key_mismatch, or because the key is too weak.
  [[nodiscard]] static result<certificate> from_pem(std::string_view chain, std::string_view key);
  // The same, and it fails if a file cannot be read.
  [[nodiscard]] static result<certificate> from_files(const std::string& chain_path, const std::string& key_path);

 private:
  friend struct detail::access;
  explicit certificate(std::shared_ptr<const detail::identity> state) noexcept : state_(std::move(state)) {}

  std::shared_ptr<const detail::identity> state_;
};

// The certificates that a peer's chain must lead to.
class authorities {
 public:
  // The system's, which SSL_CERT_FILE and SSL_CERT_DIR override. They are read once, when first needed.
  authorities() noexcept = default;

  // Only those in the text. Does not wait. Fails with errc::no_certificate.
  [[nodiscard]] static result<authorities> from_pem(std::string_view text);
  // The same, and it fails if the file cannot be read.
  [[nodiscard]] static result<authorities> from_file(const std::string& path);

 private:
  friend struct detail::access;

  std::shared_ptr<const detail::trust> state_;
};

}  // namespace weft::tls
