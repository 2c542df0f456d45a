// Bytes on their way between OpenSSL and a socket. Once they are all taken, it holds no memory.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <utility>

namespace weft::tls::detail {

class byte_queue {
 public:
  byte_queue() noexcept = default;
  byte_queue(byte_queue&& other) noexcept { *this = std::move(other); }
  byte_queue& operator=(byte_queue&& other) noexcept {
    storage_ = std::move(other.storage_);
    held_ = std::exchange(other.held_, {});
    room_ = std::exchange(other.room_, 0);
    return *this;
  }
  ~byte_queue() = default;

  [[nodiscard]] std::span<const std::byte> bytes() const noexcept { return held_; }
  [[nodiscard]] std::size_t size() const noexcept { return held_.size(); }
  [[nodiscard]] bool empty() const noexcept { return held_.empty(); }

  // Room for `count` more bytes. commit() adds those that were filled.
  std::span<std::byte> reserve(std::size_t count) {
    if (count > room_) {
      room_ = std::max(count, size());
      auto larger = std::make_unique_for_overwrite<std::byte[]>(size() + room_);
      std::copy_n(held_.data(), size(), larger.get());
      held_ = {larger.get(), size()};
      storage_ = std::move(larger);
    }
    return {held_.data() + size(), count};
  }

  void commit(std::size_t count) noexcept {
    held_ = {held_.data(), size() + count};
    room_ -= count;
  }

  void append(std::span<const std::byte> more) {
    std::copy_n(more.data(), more.size(), reserve(more.size()).data());
    commit(more.size());
  }

  void append(byte_queue&& more) {
    if (!empty()) return append(more.bytes());
    *this = std::move(more);
  }

  void drop(std::size_t count) noexcept {
    held_ = held_.subspan(count);
    if (empty()) *this = {};
  }

 private:
  std::unique_ptr<std::byte[]> storage_;
  std::span<std::byte> held_;
  std::size_t room_ = 0;  // after held_
};

}  // namespace weft::tls::detail
