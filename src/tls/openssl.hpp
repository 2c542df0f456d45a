// What the files of this library share: owners for OpenSSL's objects, and the one way to use its error queue.
//
// Invariant: every call into OpenSSL that can fail is made inside an error_scope, and nothing parks inside one. A
// goroutine changes thread only when it parks, so the thread's queue is the goroutine's own for that long.
#pragma once

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <cerrno>
#include <concepts>
#include <memory>
#include <new>
#include <string>
#include <vector>

#include <weft/detail/race.hpp>
#include <weft/tls/config.hpp>

namespace weft::tls::detail {

struct release {
  void operator()(BIO* object) const noexcept { BIO_free(object); }
  void operator()(EVP_PKEY* object) const noexcept { EVP_PKEY_free(object); }
  void operator()(GENERAL_NAMES* object) const noexcept { GENERAL_NAMES_free(object); }
  void operator()(SSL* object) const noexcept { SSL_free(object); }
  void operator()(SSL_CTX* object) const noexcept { SSL_CTX_free(object); }
  void operator()(STACK_OF(X509) * object) const noexcept { sk_X509_pop_free(object, X509_free); }
  void operator()(X509* object) const noexcept { X509_free(object); }
  void operator()(X509_STORE* object) const noexcept { X509_STORE_free(object); }
};

template <class T>
using owned = std::unique_ptr<T, release>;

// For an object that only a lack of memory can deny.
template <class T>
[[nodiscard]] owned<T> own(T* made) {
  if (made == nullptr) throw std::bad_alloc{};
  return owned<T>{made};
}

// What `print` writes.
template <std::invocable<BIO*> Print>
[[nodiscard]] std::string printed(Print print) {
  const owned<BIO> text = own(BIO_new(BIO_s_mem()));
  print(text.get());
  char* start = nullptr;
  const long size = BIO_get_mem_data(text.get(), &start);
  return {start, start + size};
}

// The thread's error queue is empty when it begins and when it ends. It also puts errno back.
class error_scope {
 public:
  error_scope() noexcept;
  error_scope(const error_scope&) = delete;
  error_scope& operator=(const error_scope&) = delete;
  ~error_scope();

  // Why the last call failed. `connection`, if the call was on one, knows why a certificate was refused.
  [[nodiscard]] std::error_code cause(const SSL* connection = nullptr) const noexcept;

 private:
  int saved_errno_ = errno;
  // Goroutines take turns with a thread's random generator and error queue, which ThreadSanitizer would call a race.
  weft::detail::race::hidden unseen_;
};

struct identity {
  owned<X509> leaf;
  owned<STACK_OF(X509)> intermediates;
  owned<EVP_PKEY> key;
};

struct trust {
  owned<X509_STORE> store;
};

struct settings {
  owned<SSL_CTX> context;
  std::string alpn;                       // as on the wire
  std::string server_name;                // a client's
  std::vector<certificate> certificates;  // a server's
};

struct access {
  [[nodiscard]] static const identity& of(const certificate& handle) noexcept { return *handle.state_; }
  [[nodiscard]] static X509_STORE* of(const authorities& handle);
  [[nodiscard]] static std::shared_ptr<const settings> of(const client_config& handle);
  [[nodiscard]] static std::shared_ptr<const settings> of(const server_config& handle) noexcept {
    return handle.state_;
  }
};

// A context with what both sides have in common.
[[nodiscard]] owned<SSL_CTX> make_context(const SSL_METHOD* side);

// False if the context's security level refuses it.
[[nodiscard]] bool present(SSL_CTX* context, const identity& presented) noexcept;

}  // namespace weft::tls::detail
