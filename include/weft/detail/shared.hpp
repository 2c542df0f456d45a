// The counted pointer behind weft's copyable handles. The count lives in the object, which decides how it ends.
#pragma once

#include <atomic>
#include <cstddef>
#include <utility>

namespace weft::detail {

class counted {
 public:
  explicit counted(std::size_t references = 1) noexcept : references_(references) {}

  // Relaxed: the caller already holds a reference.
  void retain() noexcept { references_.fetch_add(1, std::memory_order_relaxed); }

  // True for the last reference, which need not be counted off: nobody can add to it. Acquire: pairs with count_off().
  [[nodiscard]] bool release() noexcept { return references_.load(std::memory_order_acquire) == 1 || count_off(); }

 protected:
  // Each release pairs with the last one's acquire, and publishes its holder's writes.
  [[nodiscard]] bool count_off() noexcept { return references_.fetch_sub(1, std::memory_order_acq_rel) == 1; }

  // For an object that was found without a reference; all of its references must be counted off. False if its last
  // one has gone.
  [[nodiscard]] bool retain_if_alive() noexcept {
    // Relaxed: the lock under which the object was found orders everything else.
    std::size_t seen = references_.load(std::memory_order_relaxed);
    while (seen != 0 && !references_.compare_exchange_weak(seen, seen + 1, std::memory_order_relaxed)) {
    }
    return seen != 0;
  }

 private:
  std::atomic<std::size_t> references_;
};

// T derives from counted, and has a destroy() that runs when the last reference goes.
template <class T>
class shared {
 public:
  constexpr shared() noexcept = default;
  // Takes over one reference.
  explicit shared(T* object) noexcept : object_(object) {}
  shared(const shared& other) noexcept : object_(other.object_) {
    if (object_ != nullptr) object_->retain();
  }
  shared(shared&& other) noexcept : object_(other.leak()) {}
  shared& operator=(shared other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~shared() {
    if (object_ != nullptr && object_->release()) object_->destroy();
  }

  // Adds a reference to an object that the caller knows to be alive, or to none.
  [[nodiscard]] static shared borrow(T* object) noexcept {
    if (object != nullptr) object->retain();
    return shared{object};
  }

  [[nodiscard]] T* get() const noexcept { return object_; }
  [[nodiscard]] T* leak() noexcept { return std::exchange(object_, nullptr); }
  T* operator->() const noexcept { return object_; }
  explicit operator bool() const noexcept { return object_ != nullptr; }
  bool operator==(const shared&) const noexcept = default;

 private:
  T* object_ = nullptr;
};

}  // namespace weft::detail
