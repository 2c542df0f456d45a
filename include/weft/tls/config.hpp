// The settings of TLS clients and servers. A config is a copyable handle: make it once, for many connections.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <weft/tls/certificate.hpp>

namespace weft::tls {
namespace detail {
struct settings;
}

enum class version : std::uint8_t { tls_1_2, tls_1_3 };

struct client_options {
  // Whom to trust; by default, those whom the system does.
  authorities roots{};
  // The name to ask for and to verify, in place of the host that is dialled.
  std::string server_name{};
  // What to present if the server asks for a certificate.
  std::optional<tls::certificate> certificate{};
  // The application protocols to offer, best first.
  std::vector<std::string> alpn{};
  version min_version = version::tls_1_2;
  version max_version = version::tls_1_3;
  // Accepts any certificate for any name, so that anyone on the path can read and change the traffic.
  bool insecure_skip_verify = false;
};

struct server_options {
  // A client gets the first that is valid for the name it asks for, or else the first of all.
  std::vector<certificate> certificates{};
  // The application protocols to accept, best first. A client that offers only others is refused.
  std::vector<std::string> alpn{};
  // If set, each client must present a certificate that leads to one of these.
  std::optional<authorities> client_roots{};
  // Lets in clients that present none, too.
  bool client_certificate_optional = false;
  version min_version = version::tls_1_2;
  version max_version = version::tls_1_3;
};

class client_config {
 public:
  // The default options. It costs nothing until it is used.
  client_config() noexcept = default;
  // Throws usage_error if the versions are out of order, or a protocol's name is not 1 to 255 bytes.
  client_config(const client_options& options);

 private:
  friend struct detail::access;

  std::shared_ptr<const detail::settings> state_;
};

class server_config {
 public:
  // Throws usage_error as client_config does, and if there is no certificate.
  server_config(const server_options& options);
  // One certificate, and the default options.
  server_config(const certificate& only) : server_config{server_options{.certificates = {only}}} {}

 private:
  friend struct detail::access;

  std::shared_ptr<const detail::settings> state_;
};

}  // namespace weft::tls
