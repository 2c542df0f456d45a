// Beast's parser behind weft's interface. This is the only file that includes Boost.
#include "parser.hpp"

#include <algorithm>
#include <cstring>
#include <functional>

#include <boost/beast/http/basic_parser.hpp>

#include <weft/http/error.hpp>

#include "text.hpp"

namespace weft::http {
namespace {

namespace beast = boost::beast;

// Whether the line ends in a well-formed version whose major number is not 1.
bool names_other_version(std::string_view input) noexcept {
  const std::string_view line = take_until(input, '\r');
  constexpr std::string_view example = " HTTP/2.0";
  if (line.size() < example.size()) return false;
  const std::string_view version = line.substr(line.size() - example.size());
  return version.starts_with(" HTTP/") && version[7] == '.' && parse_decimal(version.substr(6, 1)).value_or(1) != 1;
}

errc translate(const beast::error_code& error, std::string_view input, bool in_body) noexcept {
  using enum beast::http::error;
  switch (static_cast<beast::http::error>(error.value())) {
    case header_limit: return errc::header_too_large;
    case body_limit: return errc::body_too_large;
    case bad_version: return names_other_version(input) ? errc::unsupported_version : errc::bad_start_line;
    case bad_method:
    case bad_target:
    case bad_status:
    case bad_reason: return errc::bad_start_line;
    case bad_content_length:
    case multiple_content_length:
    case bad_transfer_encoding: return errc::ambiguous_framing;
    default: return in_body ? errc::bad_chunk : errc::bad_header;
  }
}

template <bool IsRequest>
class beast_parser final : public parser {
 public:
  void begin(const message_limits& limits, bool skip_body) override {
    head.method.clear();
    head.target.clear();
    head.minor_version = 1;
    head.fields.clear();
    head.trailers.clear();
    has_head_ = is_done_ = false;
    plain_bytes_ = 0;
    message_.emplace(*this, limits);
    message_->skip(skip_body);
  }

  result<progress> put(std::string_view input, std::span<char> body) override { return message_->feed(input, body); }

  result<void> put_end() override {
    if (!message_->need_eof()) return std::unexpected{make_error_code(errc::truncated)};
    is_done_ = true;
    return {};
  }

 private:
  // Beast's parser serves one message.
  class message final : public beast::http::basic_parser<IsRequest> {
   public:
    message(beast_parser& owner, const message_limits& limits) : owner_(owner), limits_(limits) {
      // Beast's limits are counted here instead: the one on the header starts afresh with each call, and the one on
      // the body would hide a framing error.
      this->header_limit(UINT32_MAX);
      this->body_limit(boost::none);
    }

    result<progress> feed(std::string_view input, std::span<char> body) {
      const bool is_framing = owner_.plain_bytes_ == 0;
      const std::size_t allowed = limits_.header_bytes - framing_bytes_;
      input_ = is_framing ? input.substr(0, allowed) : input;
      body_ = body;
      produced_ = 0;
      // Beast asserts that it has all of "0\r\n\r\n" once it has seen the first line of it. No body is shorter.
      const bool is_too_short = is_framing && owner_.has_head_ && input_.size() < 5;
      beast::error_code error;
      const std::size_t consumed =
          is_too_short ? 0 : this->put(boost::asio::const_buffer{input_.data(), input_.size()}, error);
      if (refusal_) return std::unexpected{make_error_code(*refusal_)};
      const bool needs_more = is_too_short || (error && error == beast::http::error::need_more);
      if (error && !needs_more) return std::unexpected{make_error_code(translate(error, input_, owner_.has_head_))};
      if (needs_more && input.size() >= allowed) return std::unexpected{make_error_code(errc::header_too_large)};
      framing_bytes_ = needs_more ? framing_bytes_ + consumed : 0;
      owner_.is_done_ = this->is_done();
      return progress{.consumed = consumed, .produced = produced_};
    }

   private:
    void refuse(errc why, beast::error_code& error) {
      refusal_ = why;
      error = beast::http::error::bad_value;
    }

    void on_request_impl(beast::http::verb /*known*/, beast::string_view method, beast::string_view target, int version,
                         beast::error_code& /*error*/) override {
      owner_.head.method.append(method.data(), method.size());
      owner_.head.target.append(target.data(), target.size());
      owner_.head.minor_version = version % 10;
    }

    void on_response_impl(int status, beast::string_view reason, int version, beast::error_code& error) override {
      owner_.head.status = status;
      owner_.head.reason.assign(reason.data(), reason.size());
      owner_.head.minor_version = version % 10;
      if (status < 100) refuse(errc::bad_start_line, error);
    }

    // Beast joins a folded value in a buffer of its own, unless the fold comes before the value.
    [[nodiscard]] bool is_folded(std::string_view name, std::string_view value) const noexcept {
      if (std::less{}(value.data(), name.end()) || std::less{}(input_.end(), value.data())) return true;
      return std::find(name.end(), value.begin(), '\n') != value.begin();
    }

    void on_field_impl(beast::http::field known, beast::string_view name, beast::string_view value,
                       beast::error_code& error) override {
      if (IsRequest && is_folded(name, value)) return refuse(errc::bad_header, error);
      detail::headers_access::append(owner_.has_head_ ? owner_.head.trailers : owner_.head.fields, name, value);
      if (known == beast::http::field::transfer_encoding) {
        is_only_chunked_ = !has_encoding_ && equal_ignoring_case(value, "chunked");
        const std::string_view codings = value;
        ends_in_chunked_ = equal_ignoring_case(trim(codings.substr(codings.rfind(',') + 1)), "chunked");
        has_encoding_ = true;
      } else if (known == beast::http::field::content_length) {
        if (IsRequest && (has_length_ || !parse_decimal(value))) return refuse(errc::ambiguous_framing, error);
        has_length_ = true;
      }
    }

    void on_header_impl(beast::error_code& error) override {
      message_head& parsed = owner_.head;
      if (has_encoding_) {
        const bool is_chunked = this->chunked() && ends_in_chunked_;
        if (has_length_ || parsed.minor_version == 0 || !is_chunked) return refuse(errc::ambiguous_framing, error);
        if (!is_only_chunked_) return refuse(errc::unsupported_encoding, error);
      }
      parsed.keep_alive = this->keep_alive();
      parsed.body_size.reset();
      if (this->is_done()) {
        parsed.body_size = 0;
      } else if (has_length_) {
        parsed.body_size = owner_.plain_bytes_ = this->content_length().value_or(0);
        if (owner_.plain_bytes_ > limits_.body_bytes) return refuse(errc::body_too_large, error);
      } else if (!has_encoding_) {
        owner_.plain_bytes_ = UINT64_MAX;
      }
      owner_.has_head_ = true;
    }

    void on_chunk_header_impl(std::uint64_t size, beast::string_view extensions, beast::error_code& error) override {
      // Beast takes any number of leading zeros. Before the extensions come a line end and the size.
      if (extensions.data() - input_.data() > 2 + 16) return refuse(errc::bad_chunk, error);
      // It lets a quoted extension hold a line feed, at which another reader would end the line.
      if (std::ranges::any_of(extensions, is_control)) return refuse(errc::bad_chunk, error);
      if (size > limits_.body_bytes - body_bytes_) return refuse(errc::body_too_large, error);
      // Extensions are not kept, so without this a small body could be sent for ever.
      extension_bytes_ += extensions.size();
      if (extension_bytes_ > limits_.header_bytes && extension_bytes_ - limits_.header_bytes > body_bytes_) {
        return refuse(errc::header_too_large, error);
      }
      owner_.plain_bytes_ = size;
    }

    std::size_t on_body_impl(beast::string_view bytes, beast::error_code& error) override {
      produced_ = std::min(bytes.size(), body_.size());
      if (produced_ > limits_.body_bytes - body_bytes_) refuse(errc::body_too_large, error);
      if (produced_ != 0 && body_.data() != bytes.data()) std::memcpy(body_.data(), bytes.data(), produced_);
      body_bytes_ += produced_;
      owner_.plain_bytes_ -= produced_;
      return produced_;
    }

    std::size_t on_chunk_body_impl(std::uint64_t /*left*/, beast::string_view bytes,
                                   beast::error_code& error) override {
      return on_body_impl(bytes, error);
    }

    void on_body_init_impl(const boost::optional<std::uint64_t>& /*length*/, beast::error_code& /*error*/) override {}
    void on_finish_impl(beast::error_code& /*error*/) override {}

    beast_parser& owner_;
    message_limits limits_;
    std::string_view input_;  // these three are of the current call
    std::span<char> body_;
    std::size_t produced_ = 0;
    std::size_t framing_bytes_ = 0;  // consumed of a head that is not complete
    std::uint64_t body_bytes_ = 0;
    std::uint64_t extension_bytes_ = 0;
    std::optional<errc> refusal_;
    bool has_length_ = false;
    bool has_encoding_ = false;
    bool is_only_chunked_ = false;
    bool ends_in_chunked_ = false;
  };

  std::optional<message> message_;
};

}  // namespace

std::unique_ptr<parser> parser::make(message_kind kind) {
  if (kind == message_kind::request) return std::make_unique<beast_parser<true>>();
  return std::make_unique<beast_parser<false>>();
}

}  // namespace weft::http
