// An open-addressed table that only grows.
#include "diag/name_table.hpp"

#include <functional>

namespace weft::diag {
namespace {

// Not in the middle of a UTF-8 character.
std::string_view shortened(std::string_view name) noexcept {
  if (name.size() <= debug::longest_name) return name;
  std::size_t length = debug::longest_name;
  while (length > debug::longest_name - 3 && (static_cast<unsigned char>(name[length]) & 0xc0U) == 0x80U) --length;
  return name.substr(0, length);
}

}  // namespace

name_table::index name_table::find(std::string_view name, std::size_t& slot) const noexcept {
  for (;; slot = (slot + 1) % slots_.size()) {
    // Acquire: pairs with intern(), and sees the entry.
    const index found = slots_[slot].load(std::memory_order_acquire);
    if (found == unnamed || (*this)[found] == name) return found;
  }
}

name_table::index name_table::intern(std::string_view name) noexcept {
  if (name.empty()) return unnamed;
  name = shortened(name);
  std::size_t slot = std::hash<std::string_view>{}(name) % slots_.size();
  if (const index found = find(name, slot); found != unnamed) return found;
  if (size() == capacity) return overflow;

  const os::locked guard{adding_};
  if (const index found = find(name, slot); found != unnamed) return found;
  const index added = size();
  if (added == capacity) return overflow;
  entries_[added].length = static_cast<std::uint8_t>(name.copy(entries_[added].text.data(), name.size()));
  // Release, both: they publish the entry, to size() and to find().
  size_.store(added + 1, std::memory_order_release);
  slots_[slot].store(added, std::memory_order_release);
  return added;
}

std::string_view name_table::operator[](index known) const noexcept {
  if (known == overflow) return debug::other_names;
  return {entries_[known].text.data(), entries_[known].length};
}

}  // namespace weft::diag
