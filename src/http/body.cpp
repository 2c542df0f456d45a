// Reading a whole body. Memory follows the bytes that have come, not the length that the peer announced.
#include <weft/http/body.hpp>

#include <algorithm>

#include <weft/http/error.hpp>

namespace weft::http {

result<std::string> body_reader::read_all(const context& ctx) {
  constexpr std::uint64_t first_size = 4096;
  const std::uint64_t announced = size().value_or(UINT64_MAX);
  const std::uint64_t limit = read_all_limit();
  if (size() > limit) return std::unexpected{make_error_code(errc::body_too_large)};
  std::string text;
  for (std::size_t used = 0;;) {
    if (used == text.size()) {
      // One byte more than was announced leaves room for the read that finds the end.
      std::uint64_t room = std::max<std::uint64_t>(first_size, 4 * used);
      if (used <= announced && announced <= room) room = announced + 1;
      if (limit <= room) room = limit + 1;
      text.resize_and_overwrite(room, [room](char* /*text*/, std::size_t /*room*/) { return room; });
    }
    const result<std::size_t> count = read(ctx, {text.data() + used, text.size() - used});
    if (!count) return std::unexpected{count.error()};
    if (*count == 0) {
      text.resize(used);
      return text;
    }
    used += *count;
    if (used > limit) return std::unexpected{make_error_code(errc::body_too_large)};
  }
}

}  // namespace weft::http
