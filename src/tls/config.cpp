// Turns options into an OpenSSL context, and makes a server's choices during a handshake.
#include <weft/tls/config.hpp>

#include <algorithm>
#include <ranges>

#include "tls/openssl.hpp"

namespace weft::tls {
namespace {

using detail::access;
using detail::settings;

// Only forward-secret AEAD suites, the fastest first.
constexpr const char* suites_1_2 = "ECDHE+AESGCM+AES128:ECDHE+AESGCM:ECDHE+CHACHA20";
constexpr const char* suites_1_3 = "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256";
// 112 bits: RSA keys have 2,048 bits or more, and nothing is signed with SHA-1.
constexpr int least_security_level = 2;

int wire_number(version named) noexcept { return named == version::tls_1_2 ? TLS1_2_VERSION : TLS1_3_VERSION; }

const unsigned char* bytes_of(std::string_view text) noexcept {
  return reinterpret_cast<const unsigned char*>(text.data());
}

std::shared_ptr<settings> make_settings(const SSL_METHOD* side, version least, version most,
                                        const std::vector<std::string>& protocols) {
  if (least > most) throw usage_error{"weft: a TLS config's min_version is above its max_version"};
  auto made = std::make_shared<settings>();
  for (const std::string& name : protocols) {
    if (name.empty() || name.size() > 255) throw usage_error{"weft: an ALPN protocol's name must have 1 to 255 bytes"};
    made->alpn.append(1, static_cast<char>(name.size())).append(name);
  }
  made->context = detail::make_context(side);
  SSL_CTX_set_min_proto_version(made->context.get(), wire_number(least));
  SSL_CTX_set_max_proto_version(made->context.get(), wire_number(most));
  return made;
}

void verify_peer(SSL_CTX* context, const authorities& roots, int further_flags) {
  SSL_CTX_set1_verify_cert_store(context, access::of(roots));
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER | further_flags, nullptr);
  // Whatever is trusted ends a chain, whether or not it signed itself.
  X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context), X509_V_FLAG_PARTIAL_CHAIN);
}

int choose_protocol(SSL* /*connection*/, const unsigned char** chosen, unsigned char* length,
                    const unsigned char* offered, unsigned offered_size, void* argument) {
  const std::string& accepted = static_cast<const settings*>(argument)->alpn;
  const int outcome = SSL_select_next_proto(const_cast<unsigned char**>(chosen), length, bytes_of(accepted),
                                            static_cast<unsigned>(accepted.size()), offered, offered_size);
  return outcome == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
}

// A connection holds one certificate for each type of key, and OpenSSL picks one that the client can verify. So all
// that match go in, the first last.
int choose_certificate(SSL* connection, void* argument) {
  const char* const name = SSL_get_servername(connection, TLSEXT_NAMETYPE_host_name);
  if (name == nullptr) return 1;
  bool has_default = true;
  for (const certificate& each : std::views::reverse(static_cast<const settings*>(argument)->certificates)) {
    const detail::identity& offer = access::of(each);
    if (X509_check_host(offer.leaf.get(), name, 0, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS, nullptr) != 1) continue;
    if (std::exchange(has_default, false)) SSL_certs_clear(connection);
    if (SSL_use_cert_and_key(connection, offer.leaf.get(), offer.key.get(), offer.intermediates.get(), 1) != 1)
      return 0;
  }
  return 1;
}

}  // namespace

detail::owned<SSL_CTX> detail::make_context(const SSL_METHOD* side) {
  owned<SSL_CTX> made = own(SSL_CTX_new(side));
  SSL_CTX* const context = made.get();
  SSL_CTX_set_security_level(context, std::max(SSL_CTX_get_security_level(context), least_security_level));
  SSL_CTX_set_cipher_list(context, suites_1_2);
  SSL_CTX_set_ciphersuites(context, suites_1_3);
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_COMPRESSION | SSL_OP_CIPHER_SERVER_PREFERENCE |
                                   SSL_OP_PRIORITIZE_CHACHA);
  SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
  // Sessions resume from tickets, which cost the server no memory. The engine sends TLS 1.3's.
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context, 0);
  return made;
}

bool detail::present(SSL_CTX* context, const identity& presented) noexcept {
  return SSL_CTX_use_cert_and_key(context, presented.leaf.get(), presented.key.get(), presented.intermediates.get(),
                                  1) == 1;
}

client_config::client_config(const client_options& options) {
  const detail::error_scope errors;
  const auto made = make_settings(TLS_client_method(), options.min_version, options.max_version, options.alpn);
  SSL_CTX* const context = made->context.get();
  made->server_name = options.server_name;
  if (!options.insecure_skip_verify) verify_peer(context, options.roots, 0);
  if (options.certificate && !present(context, access::of(*options.certificate))) throw std::bad_alloc{};
  if (SSL_CTX_set_alpn_protos(context, bytes_of(made->alpn), static_cast<unsigned>(made->alpn.size())) != 0) {
    throw std::bad_alloc{};
  }
  state_ = made;
}

server_config::server_config(const server_options& options) {
  if (options.certificates.empty()) throw usage_error{"weft: a TLS server needs at least one certificate"};
  const detail::error_scope errors;
  const auto made = make_settings(TLS_server_method(), options.min_version, options.max_version, options.alpn);
  SSL_CTX* const context = made->context.get();
  made->certificates = options.certificates;
  if (!present(context, access::of(options.certificates.front()))) throw std::bad_alloc{};
  if (options.certificates.size() > 1) SSL_CTX_set_cert_cb(context, choose_certificate, made.get());
  if (!options.alpn.empty()) SSL_CTX_set_alpn_select_cb(context, choose_protocol, made.get());
  if (options.client_roots) {
    verify_peer(context, *options.client_roots,
                options.client_certificate_optional ? 0 : SSL_VERIFY_FAIL_IF_NO_PEER_CERT);
  }
  // OpenSSL resumes a verified client only within a named context. The ticket keys already differ between configs.
  constexpr std::string_view name = "weft";
  SSL_CTX_set_session_id_context(context, bytes_of(name), name.size());
  state_ = made;
}

std::shared_ptr<const settings> access::of(const client_config& handle) {
  if (handle.state_) return handle.state_;
  // Never freed, since goroutines may use it while the process exits.
  static const client_config* const standard = new client_config{client_options{}};
  return standard->state_;
}

}  // namespace weft::tls
