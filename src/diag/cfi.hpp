// Call frame information: what the compiler's unwind tables say about one address of code.
//
// The toolchain's unwinder starts only from its caller, and faults on a stack that changes under it. Dumps and
// profiles need neither limit, so they read the tables themselves. Only the stack pointer, the frame pointer and the
// return address are followed: compilers describe frames by those.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>

namespace weft::diag {

// DWARF's numbers.
#if defined(__x86_64__)
inline constexpr std::uint64_t fp_register = 6;
inline constexpr std::uint64_t sp_register = 7;
inline constexpr std::uint64_t pc_register = 16;
#else
inline constexpr std::uint64_t fp_register = 29;
inline constexpr std::uint64_t sp_register = 31;
inline constexpr std::uint64_t pc_register = 32;
#endif

// Reads the encodings of a table, which is trusted as the toolchain's unwinder trusts it.
struct table_reader {
  template <class T>
  [[nodiscard]] T fixed() noexcept {
    T value;
    std::memcpy(&value, next, sizeof value);
    next += sizeof value;
    return value;
  }
  [[nodiscard]] std::uint8_t byte() noexcept { return *next++; }
  std::uint64_t unsigned_number() noexcept;
  std::int64_t signed_number() noexcept;
  // In one of the DW_EH_PE encodings.
  std::uintptr_t pointer(std::uint8_t encoding) noexcept;
  // Skips bytes that their length precedes, and returns where that length is.
  const std::uint8_t* block() noexcept;

  const std::uint8_t* next;
};

// Where the caller's value of a register is.
struct register_rule {
  enum class place : std::uint8_t { unchanged, undefined, at_offset, at_expression, elsewhere };

  place kind = place::unchanged;
  std::int64_t offset = 0;  // from the frame's base
  const std::uint8_t* expression = nullptr;
};

struct frame_rules {
  std::uintptr_t function = 0;
  // The frame's base is the caller's stack pointer: the expression's value if there is one, else register plus offset.
  std::uint64_t base_register = 0;
  std::int64_t base_offset = 0;
  const std::uint8_t* base_expression = nullptr;
  register_rule return_address;
  register_rule frame_pointer;
  bool is_signal_frame = false;  // its caller was interrupted, and has made no call
};

// Nothing if `address`, which may be any number, is in no function with a table. Safe in a signal handler.
[[nodiscard]] std::optional<frame_rules> rules_at(std::uintptr_t address) noexcept;

}  // namespace weft::diag
