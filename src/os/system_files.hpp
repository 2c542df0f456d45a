// The text files of /proc and of cgroups. These calls allocate, so they are not for the monitor or under a lock.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weft::os {

inline constexpr std::string_view blanks = " \t\r\n";

// A file's text; empty if it cannot be read whole.
[[nodiscard]] std::string read_text(const std::filesystem::path& file);

// The non-empty pieces of `text` between any of the `separators`.
[[nodiscard]] std::vector<std::string_view> split(std::string_view text, std::string_view separators);

// The whole number after the first word `key`, as in "key 1", "key: 1 kB" or "key=1".
[[nodiscard]] std::optional<std::uint64_t> number_after(std::string_view text, std::string_view key);

}  // namespace weft::os
