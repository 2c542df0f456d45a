// Looking responses up, and recording them as they stream by.
//
// A URL's key holds its response, unless that has a Vary. Then it holds an index: an entry with only that field and a
// generation. Each variant has a key of its own, made with the generation, so removing the index hides them all.
#include "cache.hpp"

#include <chrono>
#include <optional>
#include <sstream>
#include <utility>

#include "cache_rules.hpp"

namespace gateway {
namespace {

namespace http = weft::http;
using namespace std::chrono_literals;
using std::chrono::seconds;
// Entries pass between machines.
using wall_clock = std::chrono::system_clock;

// In Redis: the status and the birth, a line for each field, an empty line, and the body.
struct entry {
  static constexpr int index_status = 0;

  // Empty if the text is no entry.
  [[nodiscard]] static std::optional<entry> parse(const std::string& text) {
    const std::size_t head_end = text.find("\r\n\r\n");
    if (head_end == std::string::npos) return std::nullopt;
    std::istringstream head{text.substr(0, head_end)};
    entry parsed{.body = text.substr(head_end + 4)};
    if (!(head >> parsed.status >> parsed.birth) || parsed.birth < 0) return std::nullopt;
    if (parsed.status != index_status && (parsed.status < 200 || parsed.status > 599)) return std::nullopt;
    try {
      for (std::string name, value; std::getline(head >> std::ws, name, ':') && std::getline(head, value);) {
        parsed.fields.add(name, value);
      }
    } catch (const weft::usage_error&) {
      return std::nullopt;
    }
    return parsed;
  }

  [[nodiscard]] std::string text() const {
    return (std::to_string(status) + ' ' + std::to_string(birth)).append("\r\n").append(fields.text()) + "\r\n" + body;
  }

  [[nodiscard]] seconds age() const {
    const auto lived = wall_clock::now().time_since_epoch() - std::chrono::nanoseconds{birth};
    return std::max(0s, std::chrono::floor<seconds>(lived));
  }

  // Of an index.
  [[nodiscard]] std::string variant_key(const std::string& key, const http::headers& request) const {
    return key + '\n' + std::to_string(birth) + variant_of(request, fields);
  }

  int status = index_status;
  // Nanoseconds from the Unix epoch until the back end made it. It is also an index's generation.
  std::int64_t birth = std::chrono::nanoseconds{wall_clock::now().time_since_epoch()}.count();
  http::headers fields{};
  std::string body{};
};

// Keeps a copy of a response for as long as it may still be stored.
class recorder final : public http::response_filter {
 public:
  recorder(http::response_writer& out, std::size_t max_body) noexcept : response_filter(out), max_body_(max_body) {}

  void abort() noexcept override {
    body_.reset();
    response_filter::abort();
  }

  // Call once the handler has returned. Empty unless the client got all of it.
  [[nodiscard]] std::optional<entry> take() {
    if (!body_ || !trailers().empty()) return std::nullopt;
    entry whole{.status = status(), .fields = headers(), .body = std::move(*body_)};
    whole.birth -= std::chrono::nanoseconds{parse_seconds(headers().get("Age")).value_or(0s)}.count();
    whole.fields.erase("Cache-Status");
    return whole;
  }

 private:
  weft::result<void> write_body(const weft::context& ctx, weft::const_buffer data) override {
    if (body_size() + data.size() > max_body_ || (body_size() == 0 && time_to_live(status(), headers()) <= 0s)) {
      body_.reset();
    }
    if (body_) body_->append(reinterpret_cast<const char*>(data.data()), data.size());
    return noted(response_filter::write_body(ctx, data));
  }

  weft::result<void> flush_body(const weft::context& ctx) override { return noted(response_filter::flush_body(ctx)); }

  weft::result<void> noted(weft::result<void> outcome) noexcept {
    if (!outcome) body_.reset();
    return outcome;
  }

  std::size_t max_body_;
  std::optional<std::string> body_{std::in_place};
};

void replay(entry stored, http::response_writer& out) {
  out.headers() = std::move(stored.fields);
  out.headers().set("Age", std::to_string(stored.age().count()));
  out.headers().add("Cache-Status", "gateway; hit");
  static_cast<void>(out.send(stored.status, {}, stored.body));
}

// `index` is what the look-up found, if that was one.
void keep(cache_store& store, std::string key, const http::headers& request, const entry& fresh, seconds lifetime,
          std::optional<entry> index) {
  if (const std::vector<std::string_view> varying = fresh.fields.get_list("Vary"); !varying.empty()) {
    if (!index || index->fields.get_list("Vary") != varying) {
      index = entry{};
      for (const std::string_view name : varying) index->fields.add("Vary", name);
    }
    store.put(key, index->text(), lifetime);
    key = index->variant_key(key, request);
  }
  store.put(std::move(key), fresh.text(), lifetime);
}

}  // namespace

// Back ends build links from the host and the scheme, as the client or a proxy in front gave them.
std::string cache::key_of(const http::request& in) const {
  static const http::headers origin{
      {"Vary", "X-Forwarded-Host, X-Forwarded-Proto, X-Forwarded-Port, X-Forwarded-Prefix"}};
  std::string key = settings_.prefix + (in.tls() != nullptr ? "https://" : "http://");
  return key.append(in.host()).append(in.target()).append(variant_of(in.headers(), origin));
}

void cache::serve(http::request& in, http::response_writer& out, const http::handler& next) {
  if (in.method() != "GET" || in.body().size() != 0 || !is_shareable(in.headers(), settings_.private_headers)) {
    bypasses_.add();
    out.headers().add("Cache-Status", "gateway; fwd=bypass");
    return next(in, out);
  }
  std::string key = key_of(in);
  std::optional<entry> found = entry::parse(store_.get(key));
  std::optional<entry> index;
  if (found && found->status == entry::index_status) {
    index = std::move(found);
    found = entry::parse(store_.get(index->variant_key(key, in.headers())));
  }
  if (found && found->status != entry::index_status && found->age() < age_limit(in.headers())) {
    hits_.add();
    return replay(std::move(*found), out);
  }

  misses_.add();
  out.headers().add("Cache-Status", "gateway; fwd=miss");
  recorder recording{out, settings_.max_body};
  next(in, recording);
  const seconds lifetime = time_to_live(out.status(), out.headers());
  if (lifetime <= 0s) return;
  if (const std::optional<entry> fresh = recording.take()) {
    keep(store_, std::move(key), in.headers(), *fresh, lifetime, std::move(index));
  }
}

void cache::invalidate(http::request& in, http::response_writer& out, const http::handler& next) {
  next(in, out);
  const bool is_safe = in.method() == "GET" || in.method() == "HEAD" || in.method() == "OPTIONS";
  if (!is_safe && out.status() < 400) store_.erase(key_of(in));
}

}  // namespace gateway
