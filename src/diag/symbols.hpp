// Names, files and lines for addresses of code. What has been looked up is kept, up to a bound.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include <weft/debug/stacks.hpp>

namespace weft::diag {

// Whose code a frame is.
enum class author : std::uint8_t {
  program,
  weft_api,
  weft_inside,
  invoker,  // std::invoke and its helpers
};

struct symbol {
  debug::frame frame;
  author by = author::program;
};

// The functions at each address, innermost first: at least one.
using symbol_table = std::unordered_map<std::uintptr_t, std::shared_ptr<const std::vector<symbol>>>;

// Past this many, the next look-up starts afresh. symbolize() takes any number, and so does the debug server.
inline constexpr std::size_t most_kept_addresses = std::size_t{1} << 16U;

// Fills in the values for the table's keys. A goroutine may wait meanwhile.
void look_up_symbols(symbol_table& wanted);

// Prints the frames at `addresses`, not demangled, without calling malloc.
void print_bare_frames(std::span<const std::uintptr_t> addresses) noexcept;

}  // namespace weft::diag
