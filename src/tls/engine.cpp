// The calls into OpenSSL for one connection, and the BIO that joins it to the engine's two queues.
#include "tls/engine.hpp"

#include <openssl/pem.h>

#include <algorithm>
#include <cstring>

namespace weft::tls::detail {
namespace {

// What a record adds to its plain text, with any suite that is enabled.
constexpr std::size_t record_overhead = 32;
// A peer can make this side answer, as by asking to renegotiate. One that never reads the answers is cut off here.
constexpr std::size_t most_unsent = std::size_t{256} << 10U;

int take_input(BIO* bio, char* into, std::size_t room, std::size_t* taken) noexcept {
  byte_queue& input = static_cast<engine*>(BIO_get_data(bio))->input;
  *taken = std::min(room, input.size());
  if (*taken == 0) {
    BIO_set_retry_read(bio);
    return 0;
  }
  BIO_clear_retry_flags(bio);
  std::memcpy(into, input.bytes().data(), *taken);
  input.drop(*taken);
  return 1;
}

int give_output(BIO* bio, const char* from, std::size_t size, std::size_t* given) noexcept {
  BIO_clear_retry_flags(bio);
  try {
    static_cast<engine*>(BIO_get_data(bio))->output.append(const_buffer{from, size});
  } catch (const std::bad_alloc&) {
    ERR_raise(ERR_LIB_SYS, ENOMEM);
    return 0;
  }
  *given = size;
  return 1;
}

const BIO_METHOD* queue_method() {
  static const BIO_METHOD* const method = [] {
    BIO_METHOD* const made = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "weft");
    if (made == nullptr) throw std::bad_alloc{};
    BIO_meth_set_read_ex(made, take_input);
    BIO_meth_set_write_ex(made, give_output);
    BIO_meth_set_ctrl(made, [](BIO*, int command, long, void*) { return command == BIO_CTRL_FLUSH ? 1L : 0L; });
    return made;
  }();
  return method;
}

std::vector<std::string> alternative_names(const X509* peer) {
  const owned<GENERAL_NAMES> all{
      static_cast<GENERAL_NAMES*>(X509_get_ext_d2i(peer, NID_subject_alt_name, nullptr, nullptr))};
  std::vector<std::string> names;
  for (int i = 0; i < sk_GENERAL_NAME_num(all.get()); ++i) {
    const GENERAL_NAME* const name = sk_GENERAL_NAME_value(all.get(), i);
    if (name->type != GEN_DNS && name->type != GEN_URI) continue;
    const unsigned char* const start = ASN1_STRING_get0_data(name->d.ia5);
    names.emplace_back(start, start + ASN1_STRING_length(name->d.ia5));
  }
  return names;
}

}  // namespace

engine::engine(std::shared_ptr<const settings> config, std::optional<std::string_view> host)
    : config_(std::move(config)) {
  const error_scope errors;
  ssl_ = own(SSL_new(config_->context.get()));
  BIO* const queues = own(BIO_new(queue_method())).release();
  BIO_set_data(queues, this);
  BIO_set_init(queues, 1);
  SSL_set_bio(ssl_.get(), queues, queues);
  if (!host) {
    SSL_set_accept_state(ssl_.get());
    owes_ticket_ = true;
    return;
  }
  SSL_set_connect_state(ssl_.get());
  if (!expect_host(config_->server_name.empty() ? *host : config_->server_name)) failure_ = errc::invalid_server_name;
}

bool engine::expect_host(std::string_view host) {
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (host.contains(':')) host = host.substr(0, host.find('%'));
  if (host.ends_with('.')) host.remove_suffix(1);
  // To OpenSSL an empty name means no check, and a leading dot means any name below.
  if (host.empty()) return SSL_get_verify_mode(ssl_.get()) == SSL_VERIFY_NONE;
  if (host.starts_with('.') || std::ranges::any_of(host, [](unsigned char c) { return c <= ' '; })) return false;

  const std::string name{host};
  X509_VERIFY_PARAM* const checks = SSL_get0_param(ssl_.get());
  // RFC 6066 keeps addresses out of SNI.
  if (X509_VERIFY_PARAM_set1_ip_asc(checks, name.c_str()) == 1) return true;
  X509_VERIFY_PARAM_set_hostflags(checks, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS | X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
  return !name.contains(':') && X509_VERIFY_PARAM_set1_host(checks, name.c_str(), name.size()) == 1 &&
         SSL_set_tlsext_host_name(ssl_.get(), name.c_str()) == 1;
}

void engine::diagnose(int outcome, const error_scope& errors) noexcept {
  switch (SSL_get_error(ssl_.get(), outcome)) {
    case SSL_ERROR_WANT_READ: break;
    case SSL_ERROR_ZERO_RETURN: input_ended_ = true; break;
    default: failure_ = errors.cause(ssl_.get());
  }
}

// SSL_MODE_RELEASE_BUFFERS misses those that a handshake message brings back. Before OpenSSL 3.0.14 it is the caller
// who must see that no record is half read: "RH" is the state in which a header comes next.
void engine::release_buffers() noexcept {
  if (SSL_has_pending(ssl_.get()) == 0 && SSL_rstate_string(ssl_.get()) == std::string_view{"RH"}) {
    SSL_free_buffers(ssl_.get());
  }
}

bool engine::shake_hands() noexcept {
  if (failure_) return false;
  const error_scope errors;
  const int outcome = SSL_do_handshake(ssl_.get());
  if (outcome != 1) diagnose(outcome, errors);
  if (input_ended_) failure_ = errc::truncated;
  release_buffers();
  return outcome == 1;
}

std::size_t engine::decrypt(std::span<std::byte> plain) noexcept {
  if (failure_ || input_ended_ || !has_input()) return 0;
  const error_scope errors;
  std::size_t total = 0;
  do {
    std::size_t count = 0;
    if (SSL_read_ex(ssl_.get(), plain.data() + total, plain.size() - total, &count) != 1) {
      diagnose(0, errors);
      break;
    }
    total += count;
  } while (total != plain.size() && !input.empty());
  release_buffers();
  if (output.size() > most_unsent) failure_ = std::make_error_code(std::errc::no_buffer_space);
  return total;
}

bool engine::encrypt(std::span<const std::byte> plain) {
  if (failure_) return false;
  output.reserve(plain.size() + (plain.size() / record_size + 1) * record_overhead);
  const error_scope errors;
  // The ticket goes with the first data, not with the handshake. A client that only writes would leave it unread, and
  // its close would then reset the connection and drop what it had not yet sent.
  if (std::exchange(owes_ticket_, false)) SSL_new_session_ticket(ssl_.get());
  std::size_t count = 0;
  if (SSL_write_ex(ssl_.get(), plain.data(), plain.size(), &count) == 1) {
    release_buffers();
    return true;
  }
  diagnose(0, errors);
  if (input_ended_ && !failure_) failure_ = errc::truncated;
  return false;
}

void engine::end_output() noexcept {
  if (failure_ || std::exchange(output_ended_, true)) return;
  const error_scope errors;
  SSL_shutdown(ssl_.get());
}

bool engine::has_input() const noexcept {
  return !input.empty() || input_ended_ || failure_ || SSL_pending(ssl_.get()) > 0;
}

handshake_info engine::info() const {
  const error_scope errors;
  handshake_info settled;
  settled.version = SSL_version(ssl_.get()) == TLS1_2_VERSION ? version::tls_1_2 : version::tls_1_3;
  settled.cipher = SSL_CIPHER_standard_name(SSL_get_current_cipher(ssl_.get()));
  const unsigned char* protocol = nullptr;
  unsigned length = 0;
  SSL_get0_alpn_selected(ssl_.get(), &protocol, &length);
  settled.alpn.assign(protocol, protocol + length);
  if (const char* const name = SSL_get_servername(ssl_.get(), TLSEXT_NAMETYPE_host_name)) settled.server_name = name;
  if (const X509* const peer = SSL_get0_peer_certificate(ssl_.get())) {
    settled.peer_subject =
        printed([peer](BIO* text) { X509_NAME_print_ex(text, X509_get_subject_name(peer), 0, XN_FLAG_RFC2253); });
    settled.peer_names = alternative_names(peer);
    settled.peer_pem = printed([peer](BIO* text) { PEM_write_bio_X509(text, peer); });
  }
  return settled;
}

}  // namespace weft::tls::detail
