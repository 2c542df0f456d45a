// gzip through zlib.
#include "profiling/gzip.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <memory>
#include <new>

namespace weft::profiling {

std::string gzip(std::string_view plain) {
  constexpr int window_with_gzip_header = MAX_WBITS + 16;
  constexpr int memory_level = 8;
  constexpr std::size_t step = std::size_t{64} << 10U;
  z_stream stream{};
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, window_with_gzip_header, memory_level, Z_DEFAULT_STRATEGY) !=
      Z_OK) {
    throw std::bad_alloc{};
  }
  const std::unique_ptr<z_stream, int (*)(z_stream*)> ending{&stream, deflateEnd};
  std::string packed;
  for (int status = Z_OK; status != Z_STREAM_END;) {
    const std::size_t offered = std::min(plain.size(), step);
    packed.resize(packed.size() + step);
    stream.next_in = reinterpret_cast<const Bytef*>(plain.data());
    stream.avail_in = static_cast<uInt>(offered);
    stream.next_out = reinterpret_cast<Bytef*>(packed.data() + packed.size() - step);
    stream.avail_out = step;
    status = deflate(&stream, offered == plain.size() ? Z_FINISH : Z_NO_FLUSH);
    plain.remove_prefix(offered - stream.avail_in);
    packed.resize(packed.size() - stream.avail_out);
  }
  return packed;
}

}  // namespace weft::profiling
