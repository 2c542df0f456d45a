// Makes keys and signs certificates with OpenSSL.
#include "support/certificates.hpp"

#include <openssl/pem.h>

#include <atomic>
#include <stdexcept>

#include "tls/openssl.hpp"

namespace weft_test {
namespace {

using weft::tls::detail::own;
using weft::tls::detail::owned;
using weft::tls::detail::printed;

owned<BIO> reading(const std::string& text) { return own(BIO_new_mem_buf(text.data(), static_cast<int>(text.size()))); }

void extend(X509* subject, X509* issuer, int kind, const std::string& value) {
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer, subject, nullptr, nullptr, 0);
  X509_EXTENSION* const extension = X509V3_EXT_conf_nid(nullptr, &context, kind, value.c_str());
  if (extension == nullptr) throw std::invalid_argument{"not a certificate extension: " + value};
  X509_add_ext(subject, extension, -1);
  X509_EXTENSION_free(extension);
}

// With no `signer` it signs itself.
test_certificate make(const certificate_request& request, const test_certificate* signer) {
  static std::atomic<long> serial{1};
  const weft::tls::detail::error_scope errors;
  const owned<EVP_PKEY> key = own(request.rsa_bits != 0 ? EVP_RSA_gen(request.rsa_bits) : EVP_EC_gen("P-256"));
  const owned<X509> made = own(X509_new());
  X509_set_version(made.get(), X509_VERSION_3);
  ASN1_INTEGER_set(X509_get_serialNumber(made.get()), serial++);
  X509_time_adj_ex(X509_getm_notBefore(made.get()), -30, 0, nullptr);
  X509_gmtime_adj(X509_getm_notAfter(made.get()), std::chrono::seconds{request.valid_for}.count());
  X509_set_pubkey(made.get(), key.get());
  X509_NAME_add_entry_by_txt(X509_get_subject_name(made.get()), "CN", MBSTRING_UTF8,
                             reinterpret_cast<const unsigned char*>(request.common_name.c_str()), -1, -1, 0);

  owned<X509> parent;
  owned<EVP_PKEY> parent_key;
  if (signer != nullptr) {
    parent = own(PEM_read_bio_X509(reading(signer->chain).get(), nullptr, nullptr, nullptr));
    parent_key = own(PEM_read_bio_PrivateKey(reading(signer->key).get(), nullptr, nullptr, nullptr));
  }
  X509* const issuer = parent ? parent.get() : made.get();
  X509_set_issuer_name(made.get(), X509_get_subject_name(issuer));
  extend(made.get(), issuer, NID_basic_constraints, request.is_authority ? "critical,CA:TRUE" : "CA:FALSE");
  if (!request.names.empty()) extend(made.get(), issuer, NID_subject_alt_name, request.names);
  X509_sign(made.get(), parent ? parent_key.get() : key.get(), EVP_sha256());

  const std::string above = signer != nullptr && !signer->is_root ? signer->chain : "";
  return {.chain = printed([&](BIO* text) { PEM_write_bio_X509(text, made.get()); }) + above,
          .key = printed(
              [&](BIO* text) { PEM_write_bio_PrivateKey(text, key.get(), nullptr, nullptr, 0, nullptr, nullptr); }),
          .is_root = signer == nullptr};
}

}  // namespace

test_certificate test_certificate::new_authority(const std::string& common_name) {
  return make({.common_name = common_name, .names = "", .is_authority = true}, nullptr);
}

test_certificate test_certificate::issue(const certificate_request& request) const { return make(request, this); }

weft::tls::certificate test_certificate::loaded() const { return weft::tls::certificate::from_pem(chain, key).value(); }

weft::tls::authorities test_certificate::as_roots() const { return weft::tls::authorities::from_pem(chain).value(); }

const test_certificate& test_authority() {
  static const test_certificate made = test_certificate::new_authority("weft test authority");
  return made;
}

const test_certificate& localhost_certificate() {
  static const test_certificate made = test_authority().issue({.common_name = "localhost"});
  return made;
}

weft::tls::server_config localhost_server_config() {
  static const weft::tls::server_config made{localhost_certificate().loaded()};
  return made;
}

weft::tls::client_config trusting_client_config() {
  static const weft::tls::client_config made{{.roots = test_authority().as_roots()}};
  return made;
}

certificate_folder::certificate_folder() {
  write("ca.pem", test_authority().chain);
  write("cert.pem", localhost_certificate().chain);
  write("key.pem", localhost_certificate().key);
}

}  // namespace weft_test
