// The gateway's settings, as read from its TOML file. Each part keeps its line, so that whatever refuses it later, be
// it the router or the scheduler, can be reported there.
#pragma once

#include <chrono>
#include <concepts>
#include <cstddef>
#include <filesystem>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include <weft/admission.hpp>
#include <weft/http/server.hpp>
#include <weft/http/upstream.hpp>

namespace gateway {

class config_error : public std::runtime_error {
 public:
  // The line is 0 if the fault is the whole file's.
  config_error(std::size_t line, const std::string& cause) : std::runtime_error(cause), line_(line) {}

  [[nodiscard]] std::size_t line() const noexcept { return line_; }

 private:
  std::size_t line_;
};

// Calls `build`, and blames `line` for a setting that weft refuses.
void at_line(std::size_t line, std::invocable auto build) {
  try {
    static_cast<void>(build());
  } catch (const weft::usage_error& refusal) {
    throw config_error{line, refusal.what()};
  }
}

struct upstream_config {
  std::size_t line = 0;
  std::vector<weft::backend> backends{};
  weft::http::upstream_options options{};  // with its name
  bool keep_host = false;
};

struct route_config {
  std::size_t line = 0;
  std::string match{};
  std::size_t upstream = 0;  // an index into config::upstreams
  weft::priority priority = weft::priority::normal;
  std::optional<std::size_t> limit{};
  bool cache = false;
};

struct group_config {
  std::size_t line = 0;
  std::string name{};
  std::string tag{};
  int processors = 1;
  std::vector<int> cpus{};
};

struct cache_config {
  std::string redis{};
  std::string password{};
  std::string prefix = "gateway:";
  weft::time_limit timeout = std::chrono::milliseconds{100};
  std::size_t max_body = 1 << 20;
  std::size_t readers = 16;
  std::size_t writers = 4;
  std::vector<std::string> private_headers{};
};

struct config {
  std::string listen = "127.0.0.1:8080";
  std::string admin = "127.0.0.1:9090";
  std::string debug = "127.0.0.1:6060";
  bool access_log = false;
  bool trust_forwarded = false;
  weft::http::server_options server{};

  weft::time_limit drain_delay = std::chrono::seconds{5};
  weft::time_limit drain_timeout = std::chrono::seconds{30};

  weft::admission_options admission{.name = "gateway"};
  std::optional<weft::time_limit> patience{};

  std::vector<upstream_config> upstreams{};
  std::vector<route_config> routes{};
  std::vector<group_config> groups{};
  std::optional<cache_config> cache{};
};

// Throws config_error. The files that it names are relative to its own folder.
[[nodiscard]] config read_config(const std::filesystem::path& file);

}  // namespace gateway
