// Writing a profile or a trace to its file.
#pragma once

#include <string>
#include <string_view>

#include <weft/file.hpp>

namespace weft::profiling {

// Closes it too, since some file systems report a failed write only then.
[[nodiscard]] inline result<void> fill(const file& empty, std::string_view bytes) {
  if (const result<void> written = empty.write(bytes); !written) return written;
  return empty.close();
}

// Replaces the file.
[[nodiscard]] inline result<void> save(const std::string& path, std::string_view bytes) {
  const result<file> created = file::create(path);
  if (!created) return std::unexpected{created.error()};
  return fill(*created, bytes);
}

}  // namespace weft::profiling
