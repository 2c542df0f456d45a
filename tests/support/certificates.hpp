// Certificates for tests, made on the spot. Link weft_certificates.
#pragma once

#include <chrono>
#include <string>

#include <weft/tls.hpp>

#include "support/scratch_folder.hpp"

namespace weft_test {

struct certificate_request {
  std::string common_name = "test";
  // As OpenSSL's configuration writes alternative names; empty for none.
  std::string names = "DNS:localhost,IP:127.0.0.1,IP:::1";
  std::chrono::hours valid_for{24};  // negative for one that has expired
  bool is_authority = false;
  unsigned rsa_bits = 0;  // 0 for a P-256 key
};

// A certificate and its key, as PEM text.
struct test_certificate {
  // A new authority that signs itself.
  [[nodiscard]] static test_certificate new_authority(const std::string& common_name);
  // A certificate that this one signs. Its chain goes up to the root, and leaves that out.
  [[nodiscard]] test_certificate issue(const certificate_request& request = {}) const;

  [[nodiscard]] weft::tls::certificate loaded() const;
  [[nodiscard]] weft::tls::authorities as_roots() const;

  std::string chain;
  std::string key;
  bool is_root = false;
};

// These are made once per process: an authority, a certificate from it for localhost, 127.0.0.1 and ::1, a server
// that presents that, and a client that trusts the authority.
const test_certificate& test_authority();
const test_certificate& localhost_certificate();
weft::tls::server_config localhost_server_config();
weft::tls::client_config trusting_client_config();

// Holds those as ca.pem, cert.pem and key.pem, for other programs.
struct certificate_folder : scratch_folder {
  certificate_folder();
};

}  // namespace weft_test
