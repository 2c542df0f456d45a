// Turning many traces into the stacks that people read. Equal traces share one, and symbols are looked up once for all.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include <weft/debug/stacks.hpp>

namespace weft::diag {

// The frames by which weft starts a goroutine are always left out. Those inside a weft call say nothing about a
// wait, but a CPU profile needs them.
enum class inner_frames : bool { trimmed, kept };

// For hashing.
[[nodiscard]] inline std::string_view bytes_of(std::span<const std::uintptr_t> addresses) noexcept {
  return {reinterpret_cast<const char*>(addresses.data()), addresses.size_bytes()};
}

class stack_book {
 public:
  explicit stack_book(inner_frames inner) noexcept : inner_(inner) {}

  // What these two return stays empty until resolve().
  [[nodiscard]] std::shared_ptr<const debug::stack_trace> add(std::span<const std::uintptr_t> addresses,
                                                              bool truncated);
  // The program's call that started a goroutine, by the address that it returns to.
  [[nodiscard]] std::shared_ptr<const debug::frame> add_creator(const void* return_address);

  // A goroutine may wait meanwhile.
  void resolve();

 private:
  struct page {
    std::vector<std::uintptr_t> addresses;
    debug::stack_trace stack;
  };

  inner_frames inner_;
  std::unordered_map<std::string_view, std::shared_ptr<page>> stacks_;  // by the bytes of the page's addresses
  std::unordered_map<std::uintptr_t, std::shared_ptr<debug::frame>> creators_;
};

}  // namespace weft::diag
