// Reading certificates and keys from PEM text and files.
#include <weft/tls/certificate.hpp>

#include <openssl/pem.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "tls/openssl.hpp"

namespace weft::tls {
namespace {

using detail::own;
using detail::owned;

// Far more than a bundle of every public authority. It keeps a wrong path, such as a device's, from filling memory.
constexpr std::size_t largest_text = std::size_t{64} << 20U;

std::unexpected<std::error_code> refused(errc cause) noexcept { return std::unexpected{make_error_code(cause)}; }

result<std::string> read_text(const std::string& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file{std::fopen(path.c_str(), "re"), std::fclose};
  if (!file) return std::unexpected{std::error_code{errno, std::system_category()}};
  std::string text;
  std::array<char, 2048> piece;
  while (const std::size_t count = std::fread(piece.data(), 1, piece.size(), file.get())) {
    text.append(piece.data(), count);
    if (text.size() > largest_text) return std::unexpected{std::make_error_code(std::errc::file_too_large)};
  }
  if (std::ferror(file.get()) != 0) return std::unexpected{std::error_code{errno, std::system_category()}};
  return text;
}

// PEM that was pasted into a program or a configuration file is often indented, which OpenSSL does not expect.
owned<BIO> open_text(std::string_view text) {
  owned<BIO> source = own(BIO_new(BIO_s_mem()));
  BIO_set_mem_eof_return(source.get(), 0);
  while (!text.empty()) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
    const std::size_t length = std::min(text.find('\n'), text.size() - 1) + 1;
    std::size_t written = 0;
    if (!text.empty() && BIO_write_ex(source.get(), text.data(), length, &written) != 1) throw std::bad_alloc{};
    text.remove_prefix(std::min(length, text.size()));
  }
  return source;
}

// Without this, OpenSSL would ask for a password on the terminal.
int no_password(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*argument*/) { return -1; }

// Null unless there is at least one, and all are sound.
owned<STACK_OF(X509)> read_certificates(std::string_view text) {
  const owned<BIO> source = open_text(text);
  owned<STACK_OF(X509)> all = own(sk_X509_new_null());
  while (const owned<X509> next{PEM_read_bio_X509(source.get(), nullptr, no_password, nullptr)}) {
    if (X509_add_cert(all.get(), next.get(), X509_ADD_FLAG_UP_REF) != 1) throw std::bad_alloc{};
  }
  const bool reached_end = ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
  return reached_end && sk_X509_num(all.get()) > 0 ? std::move(all) : nullptr;
}

}  // namespace

result<certificate> certificate::from_pem(std::string_view chain, std::string_view key) {
  const detail::error_scope errors;
  auto loaded = std::make_shared<detail::identity>();
  loaded->intermediates = read_certificates(chain);
  if (!loaded->intermediates) return refused(errc::no_certificate);
  loaded->leaf.reset(sk_X509_shift(loaded->intermediates.get()));
  loaded->key.reset(PEM_read_bio_PrivateKey(open_text(key).get(), nullptr, no_password, nullptr));
  if (!loaded->key) return refused(errc::no_private_key);
  if (X509_check_private_key(loaded->leaf.get(), loaded->key.get()) != 1) return refused(errc::key_mismatch);
  // Tried here, so that no config and no handshake can fail for it later.
  if (!present(detail::make_context(TLS_method()).get(), *loaded)) return std::unexpected{errors.cause()};
  return certificate{std::move(loaded)};
}

result<certificate> certificate::from_files(const std::string& chain_path, const std::string& key_path) {
  const result<std::string> chain = read_text(chain_path);
  if (!chain) return std::unexpected{chain.error()};
  const result<std::string> key = read_text(key_path);
  if (!key) return std::unexpected{key.error()};
  return from_pem(*chain, *key);
}

result<authorities> authorities::from_pem(std::string_view text) {
  const detail::error_scope errors;
  const owned<STACK_OF(X509)> all = read_certificates(text);
  if (!all) return refused(errc::no_certificate);
  owned<X509_STORE> store = own(X509_STORE_new());
  for (int i = 0; i != sk_X509_num(all.get()); ++i) {
    if (X509_STORE_add_cert(store.get(), sk_X509_value(all.get(), i)) != 1) return std::unexpected{errors.cause()};
  }
  authorities loaded;
  loaded.state_ = std::make_shared<detail::trust>(detail::trust{std::move(store)});
  return loaded;
}

result<authorities> authorities::from_file(const std::string& path) {
  const result<std::string> text = read_text(path);
  if (!text) return std::unexpected{text.error()};
  return from_pem(*text);
}

X509_STORE* detail::access::of(const authorities& handle) {
  if (handle.state_) return handle.state_->store.get();
  // Never freed, since goroutines may use it while the process exits.
  static X509_STORE* const system_store = [] {
    owned<X509_STORE> store = own(X509_STORE_new());
    X509_STORE_set_default_paths(store.get());
    return store.release();
  }();
  return system_store;
}

}  // namespace weft::tls
