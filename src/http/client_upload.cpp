// The goroutine that writes a request's head and body, and the ways in which it ends.
#include "client_upload.hpp"

#include <chrono>
#include <memory>
#include <mutex>

#include "framing.hpp"

namespace weft::http {
namespace {

using namespace std::chrono_literals;

// Some servers never send 100 Continue.
constexpr auto continue_patience = 1s;
// A response may overtake the return of the last write. Go waits as long.
constexpr auto finish_patience = 50ms;
// A server that refuses a body may have answered before it stopped reading.
constexpr time_limit refusal_patience = 100ms;

}  // namespace

client_upload::client_upload(const context& ctx, const client_message& message, const transport& wire,
                             const client_options& options)
    : ctx_(with_cancel(ctx)), message_(message), wire_(wire), options_(options) {
  wire_.socket().set_read_deadline(time_point::max());
  running_ = async([this] { run(); });
}

void client_upload::run() noexcept {
  try {
    is_complete_ = send().has_value();
  } catch (...) {
    source_exception_ = std::current_exception();
  }
  // The server waits for the rest of the body, and the reader for the server.
  if (source_error_ || source_exception_) return wire_.socket().close();
  const time_limit patience = is_complete_ ? options_.header_timeout : refusal_patience;
  const std::lock_guard guard{lock_};
  if (!is_answered_) wire_.socket().set_read_deadline(patience.after(now()));
}

result<void> client_upload::write(std::initializer_list<const_buffer> parts) {
  wire_.socket().set_write_deadline(options_.stall_timeout.after(now()));
  return wire_.write_vectored(ctx_, parts);
}

result<void> client_upload::send() {
  const client_request& request = message_.request;
  if (const result<void> written = write({message_.head()}); !written) return written;
  if (request.headers.has_token("Expect", "100-continue")) {
    static_cast<void>(go_ahead_.acquire(with_timeout(ctx_, continue_patience)));
  }
  return request.stream != nullptr ? send_stream(*request.stream) : send_text(request.body);
}

result<void> client_upload::send_text(std::string_view text) {
  for (std::size_t start = 0; start < text.size(); start += upload_piece) {
    if (const result<void> written = write({text.substr(start, upload_piece)}); !written) return written;
  }
  return {};
}

result<void> client_upload::send_stream(body_reader& stream) {
  const std::optional<std::uint64_t> size = stream.size();
  const auto buffer = std::make_unique_for_overwrite<char[]>(upload_piece);
  const auto read = [&](mutable_buffer into) -> result<std::size_t> {
    if (const std::error_code ended = ctx_.err()) return std::unexpected{ended};
    result<std::size_t> count = stream.read(ctx_, into);
    if (!count && !ctx_.err()) source_error_ = count.error();
    return count;
  };
  const auto mismatch = [this] { return std::unexpected{source_error_ = errc::length_mismatch}; };

  for (std::uint64_t total = 0;;) {
    const result<std::size_t> count = read({buffer.get(), upload_piece});
    if (!count) return std::unexpected{count.error()};
    const const_buffer piece{buffer.get(), *count};
    total += *count;
    if (!size) {
      if (*count == 0) return write({last_chunk, line_end});
      std::string chunk_header;
      append_chunk_header(chunk_header, *count);
      if (const result<void> written = write({chunk_header, piece, line_end}); !written) return written;
    } else if (*count == 0 || total > *size) {
      return mismatch();
    } else if (total == *size) {
      // Looked for before the last write, so that a server never takes the start of a longer body for the whole.
      char surplus = 0;
      const result<std::size_t> more = read({&surplus, 1});
      if (!more) return std::unexpected{more.error()};
      return *more != 0 ? mismatch() : write({piece});
    } else if (const result<void> written = write({piece}); !written) {
      return written;
    }
  }
}

void client_upload::answered(int status) {
  {
    const std::lock_guard guard{lock_};
    is_answered_ = true;
  }
  status >= 200 && status < 300 ? proceed() : stop();
}

bool client_upload::finish() {
  if (!running_.ready()) static_cast<void>(running_.wait(with_timeout(ctx_, finish_patience)));
  stop();
  return is_complete_;
}

void client_upload::stop() noexcept {
  ctx_.cancel();
  running_.wait();
}

std::error_code client_upload::explain(std::error_code read_error) {
  stop();
  if (source_exception_) std::rethrow_exception(std::exchange(source_exception_, nullptr));
  return source_error_ ? source_error_ : read_error;
}

}  // namespace weft::http
