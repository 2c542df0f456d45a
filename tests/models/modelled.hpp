// Include this first. weft's sources are then compiled as they ship, but that every std::atomic in them, and the
// atomics shim, is the checker's. Each operation tells it the line that it is on.
#pragma once

// Those that use std::atomic themselves must come before the macro.
#include <atomic>
#include <bit>
#include <condition_variable>
#include <cstring>
#include <filesystem>
#include <functional>
#include <memory>
#include <memory_resource>
#include <mutex>
#include <shared_mutex>
#include <stop_token>

#include <weft/detail/config.hpp>

#include "checker.hpp"

// The compiler instruments accesses for the checker; ThreadSanitizer itself is not there.
#undef WEFT_TSAN

namespace weft::models {

template <class T>
class variable {
  using order = std::memory_order;

 public:
  constexpr variable() noexcept : variable(T{}) {}
  constexpr variable(T first) noexcept : value_(first) {
    if (!std::is_constant_evaluated()) note_construction(self());
  }
  variable(const variable&) = delete;
  variable& operator=(const variable&) = delete;

  operator T() const noexcept { return load(); }

  T load(order asked = order::seq_cst, site where = site::current()) const noexcept {
    return from_bits(models::load(self(), asked, where));
  }
  void store(T value, order asked = order::seq_cst, site where = site::current()) noexcept {
    models::store(self(), bits_of(value), asked, where);
  }
  T exchange(T value, order asked = order::seq_cst, site where = site::current()) noexcept {
    return from_bits(modify(self(), change::exchange, bits_of(value), asked, where));
  }
  T fetch_add(T value, order asked = order::seq_cst, site where = site::current()) noexcept {
    return from_bits(modify(self(), change::add, bits_of(value), asked, where));
  }
  T fetch_sub(T value, order asked = order::seq_cst, site where = site::current()) noexcept {
    return from_bits(modify(self(), change::add, -bits_of(value), asked, where));
  }
  T fetch_and(T value, order asked = order::seq_cst, site where = site::current()) noexcept {
    return from_bits(modify(self(), change::bit_and, bits_of(value), asked, where));
  }
  T fetch_or(T value, order asked = order::seq_cst, site where = site::current()) noexcept {
    return from_bits(modify(self(), change::bit_or, bits_of(value), asked, where));
  }

  bool compare_exchange_strong(T& expected, T desired, order success, order failure,
                               site where = site::current()) noexcept {
    return compare(expected, {bits_of(expected), bits_of(desired), success, failure, false}, where);
  }
  bool compare_exchange_weak(T& expected, T desired, order success, order failure,
                             site where = site::current()) noexcept {
    return compare(expected, {bits_of(expected), bits_of(desired), success, failure, true}, where);
  }
  bool compare_exchange_strong(T& expected, T desired, order asked = order::seq_cst,
                               site where = site::current()) noexcept {
    return compare_exchange_strong(expected, desired, asked, asked, where);
  }
  bool compare_exchange_weak(T& expected, T desired, order asked = order::seq_cst,
                             site where = site::current()) noexcept {
    return compare_exchange_weak(expected, desired, asked, asked, where);
  }

 private:
  static constexpr std::size_t size = sizeof(T);  // NOLINT(bugprone-sizeof-expression): T may be a pointer
  using bits = std::conditional_t<
      size == 1, std::uint8_t,
      std::conditional_t<size == 2, std::uint16_t, std::conditional_t<size == 4, std::uint32_t, std::uint64_t>>>;

  static std::uint64_t bits_of(T value) noexcept { return std::bit_cast<bits>(value); }
  static T from_bits(std::uint64_t value) noexcept { return std::bit_cast<T>(static_cast<bits>(value)); }
  [[nodiscard]] word self() const noexcept { return {const_cast<T*>(&value_), size}; }

  bool compare(T& expected, comparison asked, site where) noexcept {
    const bool exchanged = compare_exchange(self(), asked, where);
    if (!exchanged) expected = from_bits(asked.expected);
    return exchanged;
  }

  T value_;
};

}  // namespace weft::models

// NOLINTBEGIN(bugprone-std-namespace-modification): it is what `std::atomic` is made to name
namespace std {
template <class T>
using weft_modelled_atomic = weft::models::variable<T>;
}
// NOLINTEND(bugprone-std-namespace-modification)

#define atomic weft_modelled_atomic

// The shipped shim gets another name, under which os/futex.cpp can still define it.
#define real_atomics shipped_atomics
#include <weft/detail/atomics.hpp>
#undef real_atomics

namespace weft::detail {

struct real_atomics : models::shim {
  template <class T>
  using atomic = std::atomic<T>;
};

}  // namespace weft::detail
