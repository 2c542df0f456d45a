// A small value that one thread at a time publishes, and any thread reads whole.
//
// Invariants: version n is in buffers_[n % 2], and the writer fills the other buffer. So the writer never waits, and a
// writer that is stopped halfway holds up no reader. A reader tries again only if a newer version has come out.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace weft::sched {

template <class Atomics, class Value>
  requires(std::is_trivially_copyable_v<Value> && sizeof(Value) % sizeof(std::uint64_t) == 0)
class double_buffer {
 public:
  // Returns what `use` makes of a value that was current throughout that call: all zeros until one is published. Other
  // calls of it, whose results are dropped, may get a torn one.
  template <std::invocable<const Value&> Use>
  [[nodiscard]] std::invoke_result_t<Use, const Value&> read(Use use) const noexcept {
    for (;;) {
      const std::uint64_t current = version();
      const auto made = use(at(current));
      if (version() == current) return made;
    }
  }

  // These two are for the writer.
  [[nodiscard]] Value latest() const noexcept { return at(version()); }

  void publish(const Value& next) noexcept {
    const std::uint64_t following = version() + 1;
    const auto copy = std::bit_cast<words>(next);
    for (std::size_t index = 0; index != copy.size(); ++index) {
      buffers_[following % 2][index].store(copy[index], std::memory_order_release);
    }
    version_.store(following, std::memory_order_release);
  }

 private:
  using words = std::array<std::uint64_t, sizeof(Value) / sizeof(std::uint64_t)>;
  using word = typename Atomics::template atomic<std::uint64_t>;

  // Acquire: pairs with the last store in publish().
  [[nodiscard]] std::uint64_t version() const noexcept { return version_.load(std::memory_order_acquire); }

  // The value of a version that was current. It may be torn, unless version() is still the same afterwards.
  [[nodiscard]] Value at(std::uint64_t version) const noexcept {
    words copy;
    // Acquire: pairs with publish(). Whoever sees a word of version n + 2 then sees that version n + 1 is out.
    for (std::size_t index = 0; index != copy.size(); ++index) {
      copy[index] = buffers_[version % 2][index].load(std::memory_order_acquire);
    }
    return std::bit_cast<Value>(copy);
  }

  word version_{0};
  std::array<std::array<word, std::tuple_size_v<words>>, 2> buffers_{};
};

}  // namespace weft::sched
