// Compression, as pprof and Perfetto read it.
#pragma once

#include <string>
#include <string_view>

namespace weft::profiling {

// Throws std::bad_alloc if zlib has no memory.
[[nodiscard]] std::string gzip(std::string_view plain);

}  // namespace weft::profiling
