// Variables of which each goroutine has its own copy.
#pragma once

#include <atomic>
#include <concepts>
#include <cstdint>

namespace weft {
namespace detail {

// Names one local among all that ever exist. Its number is drawn on first use, so that a local is constinit.
class local_key {
 public:
  constexpr local_key() noexcept = default;
  local_key(const local_key&) = delete;
  local_key& operator=(const local_key&) = delete;
  // Destroys the caller's value. Other goroutines' values last until those end.
  ~local_key();

  // The caller's value, made on first use.
  [[nodiscard]] void* value(void* (*create)(), void (*destroy)(void*) noexcept);

 private:
  std::atomic<std::uint64_t> number_{0};
};

}  // namespace detail

// What thread_local is to a thread. Each goroutine and each plain thread gets a value-initialised T on first use.
// It is destroyed on that goroutine when it ends, latest first; its destructor may wait.
template <std::default_initializable T>
class local {
 public:
  [[nodiscard]] T* get() const {
    return static_cast<T*>(
        key_.value([]() -> void* { return new T(); }, [](void* value) noexcept { delete static_cast<T*>(value); }));
  }
  T& operator*() const { return *get(); }
  T* operator->() const { return get(); }

 private:
  mutable detail::local_key key_;
};

}  // namespace weft
