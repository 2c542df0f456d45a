// What each key of the configuration file means.
#include "config.hpp"

#include <weft/file.hpp>
#include <weft/io.hpp>

#include "config_table.hpp"

namespace gateway {
namespace {

namespace fs = std::filesystem;
namespace http = weft::http;

std::string read_address(const setting& value) {
  const std::string text = value.text();
  // A host that is no IP address may be a name, which is looked up later.
  const weft::result<weft::net::address> parsed = weft::net::address::parse(text);
  if (text.contains('/') || (!parsed && parsed.error() != weft::errc::invalid_host)) {
    value.refuse(R"(must be a host and a port, such as "127.0.0.1:8080")");
  }
  return text;
}

weft::result<std::string> read_file(const fs::path& path) {
  const weft::result<weft::file> opened = weft::file::open(path);
  return opened ? weft::io::read_all(*opened, 16 << 20) : std::unexpected{opened.error()};
}

std::string read_named_file(const setting& value, const fs::path& folder) {
  const fs::path path = folder / value.text();
  const weft::result<std::string> text = read_file(path);
  if (!text) value.refuse("names " + path.string() + ", which cannot be read: " + text.error().message());
  return *text;
}

weft::tls::certificate read_tls(const setting& table, const fs::path& folder) {
  table.allow({"certificate", "key"});
  const std::string chain = read_named_file(table.need("certificate"), folder);
  const auto loaded = weft::tls::certificate::from_pem(chain, read_named_file(table.need("key"), folder));
  if (!loaded) table.refuse("cannot be used: " + loaded.error().message());
  return *loaded;
}

weft::backend read_backend(const setting& entry) {
  weft::backend backend;
  if (entry.is_table()) {
    entry.allow({"url", "weight"});
    if (const auto value = entry.find("weight")) backend.weight = value->count(0);
  }
  const setting url = entry.is_table() ? entry.need("url") : entry;
  backend.name = url.text();
  if (const auto parsed = http::url::parse(backend.name); !parsed) {
    url.refuse(R"(must be a URL such as "http://10.0.0.7:8080": )" + parsed.error().message());
  }
  return backend;
}

upstream_config read_upstream(const setting& table, const config& whole) {
  table.allow({"name", "backends", "connect_timeout", "response_timeout", "max_attempts", "max_failures",
               "failure_statuses", "ejection", "keep_host"});
  upstream_config upstream{.line = table.line()};
  auto& [balancing, client, max_attempts, failure_statuses] = upstream.options;
  balancing.name = table.need("name").text();
  for (const upstream_config& earlier : whole.upstreams) {
    if (!table.need("name").is(earlier.options.balancing.name)) continue;
    table.need("name").refuse("is that of the upstream on line " + std::to_string(earlier.line) + " too");
  }
  for (const setting& entry : table.need("backends").list()) upstream.backends.push_back(read_backend(entry));
  if (const auto value = table.find("connect_timeout")) client.connect_timeout = value->timeout();
  if (const auto value = table.find("response_timeout"))
    client.header_timeout = client.stall_timeout = value->timeout();
  if (const auto value = table.find("max_attempts")) max_attempts = value->count(1);
  if (const auto value = table.find("max_failures")) balancing.max_failures = value->count(0);
  for (const setting& status : table.list("failure_statuses")) failure_statuses.push_back(status.number(200, 599));
  if (const auto value = table.find("ejection")) {
    balancing.ejection = value->timeout();
    balancing.max_ejection = 10 * std::chrono::duration<double>{balancing.ejection.length()};
  }
  if (const auto value = table.find("keep_host")) upstream.keep_host = value->flag();
  // Admission is the only queue: in one for connections, urgent requests would wait behind the others.
  client.max_connections_per_host = whole.server.max_connections;
  client.max_idle_per_host = client.max_idle = 1024;
  return upstream;
}

route_config read_route(const setting& table, const config& whole) {
  table.allow({"match", "upstream", "priority", "limit", "cache"});
  route_config route{.line = table.need("match").line(), .match = table.need("match").text()};
  const setting upstream = table.need("upstream");
  const auto found = std::ranges::find_if(
      whole.upstreams, [&](const upstream_config& each) { return upstream.is(each.options.balancing.name); });
  if (found == whole.upstreams.end()) {
    upstream.refuse("is \"" + upstream.text() + "\", and no [[upstream]] has that name");
  }
  route.upstream = static_cast<std::size_t>(found - whole.upstreams.begin());
  if (const auto value = table.find("priority")) route.priority = value->priority();
  if (const auto value = table.find("limit")) route.limit = value->count(1);
  if (const auto value = table.find("cache")) {
    route.cache = value->flag();
    if (route.cache && !whole.cache) value->refuse("is true, and there is no [cache] table");
  }
  return route;
}

group_config read_group(const setting& table) {
  table.allow({"name", "tag", "processors", "cpus"});
  group_config group{.line = table.line(), .name = table.need("name").text(), .tag = table.need("tag").text()};
  if (const auto value = table.find("processors")) group.processors = value->number(1, 1024);
  for (const setting& cpu : table.list("cpus")) group.cpus.push_back(cpu.number(0));
  return group;
}

cache_config read_cache(const setting& table, const fs::path& folder) {
  table.allow({"redis", "password_file", "prefix", "timeout", "max_body", "readers", "writers", "private_headers"});
  cache_config cache{.redis = read_address(table.need("redis"))};
  if (const auto value = table.find("password_file")) {
    cache.password = read_named_file(*value, folder);
    cache.password.erase(cache.password.find_last_not_of("\r\n") + 1);
  }
  if (const auto value = table.find("prefix")) cache.prefix = value->text();
  if (const auto value = table.find("timeout")) cache.timeout = value->timeout();
  if (const auto value = table.find("max_body")) cache.max_body = value->bytes();
  if (const auto value = table.find("readers")) cache.readers = value->count(1);
  if (const auto value = table.find("writers")) cache.writers = value->count(1);
  for (const setting& name : table.list("private_headers")) {
    // A name that no field can have would protect nothing.
    at_line(name.line(), [&] { return http::headers{{name.text(), ""}}; });
    cache.private_headers.push_back(name.text());
  }
  return cache;
}

void read_admission(const setting& table, config& whole) {
  table.allow({"urgent", "normal", "batch", "patience"});
  if (const auto value = table.find("urgent")) whole.admission.urgent.limit = value->count(1);
  if (const auto value = table.find("normal")) whole.admission.normal.limit = value->count(1);
  if (const auto value = table.find("batch")) whole.admission.batch.limit = value->count(1);
  if (const auto value = table.find("patience")) whole.patience = value->timeout();
}

void read_drain(const setting& table, config& whole) {
  table.allow({"delay", "timeout"});
  if (const auto value = table.find("delay")) whole.drain_delay = value->duration();
  if (const auto value = table.find("timeout")) whole.drain_timeout = value->timeout();
}

config read_top_level(const setting& top, const fs::path& folder) {
  top.allow({"listen", "admin", "debug", "access_log", "trust_forwarded", "max_connections", "max_body", "tls", "drain",
             "admission", "cache", "upstream", "route", "group"});
  config whole;
  if (const auto value = top.find("listen")) whole.listen = read_address(*value);
  if (const auto value = top.find("admin")) whole.admin = read_address(*value);
  if (const auto value = top.find("debug")) whole.debug = read_address(*value);
  if (const auto value = top.find("access_log")) whole.access_log = value->flag();
  if (const auto value = top.find("trust_forwarded")) whole.trust_forwarded = value->flag();
  if (const auto value = top.find("max_connections")) whole.server.max_connections = value->count(1);
  if (const auto value = top.find("max_body")) whole.server.max_body_bytes = value->bytes();
  if (const auto table = top.find("tls")) whole.server.tls = read_tls(*table, folder);
  if (const auto table = top.find("drain")) read_drain(*table, whole);
  if (const auto table = top.find("admission")) read_admission(*table, whole);
  if (const auto table = top.find("cache")) whole.cache = read_cache(*table, folder);
  for (const setting& table : top.list("upstream")) whole.upstreams.push_back(read_upstream(table, whole));
  for (const setting& table : top.list("route")) whole.routes.push_back(read_route(table, whole));
  for (const setting& table : top.list("group")) whole.groups.push_back(read_group(table));
  if (whole.routes.empty()) throw config_error{0, "there is no [[route]], so nothing would be served"};
  return whole;
}

}  // namespace

config read_config(const fs::path& file) {
  const weft::result<std::string> text = read_file(file);
  if (!text) throw config_error{0, text.error().message()};
  try {
    const toml::table document = toml::parse(*text);
    return read_top_level({document, ""}, file.parent_path());
  } catch (const toml::parse_error& error) {
    throw config_error{error.source().begin.line, std::string{error.description()}};
  }
}

}  // namespace gateway
