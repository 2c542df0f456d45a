// The TLS error category, and the translation of OpenSSL's error queue into it.
//
// A value is an errc, or one of OpenSSL's codes moved into a range of its own.
#include <weft/tls/error.hpp>

#include "os/immortal.hpp"
#include "tls/openssl.hpp"

namespace weft::tls {
namespace {

constexpr int first_verification = 1000;  // plus an X509_V_ERR_ code
constexpr int first_alert = 2000;         // plus the number of the alert that the peer sent
constexpr int first_packed = 3000;        // from here on, a packed library and reason

std::string describe(errc code) {
  switch (code) {
    case errc::truncated: return "the TLS connection ended without close_notify, so data may be missing";
    case errc::not_tls: return "the peer does not speak TLS";
    case errc::no_common_version: return "the two sides have no TLS version in common";
    case errc::no_common_protocol: return "the two sides have no application protocol (ALPN) in common";
    case errc::invalid_server_name: return "the TLS server name is neither a host name nor an IP address";
    case errc::unknown_authority: return "the peer's certificate is not signed by a trusted authority";
    case errc::name_mismatch: return "the server's certificate does not have this host among its alternative names";
    case errc::certificate_expired: return "the peer's certificate has expired, or is not valid yet";
    case errc::certificate_required: return "the server requires a certificate, and the client presented none";
    case errc::no_certificate: return "the PEM text has no certificate, or a damaged one";
    case errc::no_private_key: return "the PEM text has no private key, or a damaged or encrypted one";
    case errc::key_mismatch: return "the private key does not belong to the first certificate";
  }
  return "unknown TLS error";
}

class category final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "weft.tls"; }
  [[nodiscard]] std::string message(int code) const override {
    if (code < first_verification) return describe(static_cast<errc>(code));
    if (code < first_alert) {
      return std::string{"the peer's certificate was refused: "} +
             X509_verify_cert_error_string(code - first_verification);
    }
    if (code < first_packed) {
      return std::string{"the peer ended TLS with an alert: "} + SSL_alert_desc_string_long(code - first_alert);
    }
    const char* const reason = ERR_reason_error_string(static_cast<unsigned long>(code));
    return std::string{"TLS failed: "} + (reason != nullptr ? reason : "OpenSSL gave no reason");
  }
};

constinit const os::immortal<category> the_category;

std::error_code verification_error(long outcome) noexcept {
  switch (outcome) {
    case X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT:
    case X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN:
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT:
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY:
    case X509_V_ERR_UNABLE_TO_VERIFY_LEAF_SIGNATURE: return errc::unknown_authority;
    case X509_V_ERR_HOSTNAME_MISMATCH:
    case X509_V_ERR_IP_ADDRESS_MISMATCH: return errc::name_mismatch;
    case X509_V_ERR_CERT_HAS_EXPIRED:
    case X509_V_ERR_CERT_NOT_YET_VALID: return errc::certificate_expired;
    default: return {first_verification + static_cast<int>(outcome), error_category()};
  }
}

// Empty if the reason has no better name than OpenSSL's.
std::error_code protocol_error(int reason, const SSL* connection) noexcept {
  switch (reason) {
    case SSL_R_CERTIFICATE_VERIFY_FAILED: return verification_error(SSL_get_verify_result(connection));
    case SSL_R_HTTP_REQUEST:
    case SSL_R_HTTPS_PROXY_REQUEST:
    case SSL_R_WRONG_VERSION_NUMBER: return SSL_is_init_finished(connection) == 1 ? std::error_code{} : errc::not_tls;
    case SSL_R_UNSUPPORTED_PROTOCOL:
    case SSL_R_TLSV1_ALERT_PROTOCOL_VERSION: return errc::no_common_version;
    case SSL_R_NO_APPLICATION_PROTOCOL:
    case SSL_AD_REASON_OFFSET + SSL_AD_NO_APPLICATION_PROTOCOL: return errc::no_common_protocol;
    case SSL_R_PEER_DID_NOT_RETURN_A_CERTIFICATE:
    case SSL_R_TLSV13_ALERT_CERTIFICATE_REQUIRED: return errc::certificate_required;
    default: break;
  }
  const int alert = reason - SSL_AD_REASON_OFFSET;
  return alert >= 0 && alert <= 255 ? std::error_code{first_alert + alert, error_category()} : std::error_code{};
}

// Looking is much cheaper than clearing.
void empty_the_queue() noexcept {
  if (ERR_peek_error() != 0) ERR_clear_error();
}

}  // namespace

const std::error_category& error_category() noexcept { return the_category.instance; }

detail::error_scope::error_scope() noexcept {
  // Goroutines may be inside OpenSSL while the process exits, so it must not free its state then.
  [[maybe_unused]] static const int started =
      OPENSSL_init_ssl(OPENSSL_INIT_NO_ATEXIT | OPENSSL_INIT_LOAD_SSL_STRINGS, nullptr);
  empty_the_queue();
}

detail::error_scope::~error_scope() {
  empty_the_queue();
  errno = saved_errno_;
}

std::error_code detail::error_scope::cause(const SSL* connection) const noexcept {
  const unsigned long packed = ERR_peek_last_error();
  if (ERR_SYSTEM_ERROR(packed)) return {ERR_GET_REASON(packed), std::system_category()};
  if (connection != nullptr && ERR_GET_LIB(packed) == ERR_LIB_SSL) {
    if (const std::error_code named = protocol_error(ERR_GET_REASON(packed), connection)) return named;
  }
  return {std::max(static_cast<int>(packed), first_packed), error_category()};
}

}  // namespace weft::tls
