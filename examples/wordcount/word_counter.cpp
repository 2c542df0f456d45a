// A chunk is rewritten in place, letters in lower case and all else as zero, which makes each word a C string.
// Words are then found 64 bytes at a time from a bit mask, since a branch per byte would mostly be mispredicted.
#include "word_counter.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <functional>
#include <tuple>
#include <utility>

namespace wordcount {
namespace {

static_assert(std::endian::native == std::endian::little, "the first byte of a load must be its lowest");

constexpr std::size_t chunk_size = std::size_t{64} << 10;
constexpr std::size_t block_size = 64;
constexpr std::size_t first_slots = 1024;
constexpr std::uint64_t long_word = std::uint64_t{1} << 63;
constexpr std::uint64_t low_bits = 0x0101'0101'0101'0101;

std::uint64_t load(const char* text) {
  std::uint64_t eight = 0;
  std::memcpy(&eight, text, sizeof eight);
  return eight;
}

// The low bit of each byte that is a letter: after keep_letters, only they have bit 5 set.
std::uint64_t letter_flags(std::uint64_t eight) { return (eight >> 5) & low_bits; }

// The fixed length lets the compiler vectorise the loop.
void keep_letters(std::span<char, block_size> block) {
  for (char& byte : block) {
    const auto lower = static_cast<char>(byte | 0x20);
    byte = static_cast<unsigned char>(lower - 'a') < 26 ? lower : '\0';
  }
}

// Bit i tells whether byte i of the block is a letter.
std::uint64_t letter_mask(const char* block) {
  constexpr std::uint64_t gather = 0x0102'0408'1020'4080;  // moves the eight flags to the top byte
  std::uint64_t mask = 0;
  for (std::size_t i = 0; i < block_size; i += 8) mask |= (letter_flags(load(block + i)) * gather >> 56) << i;
  return mask;
}

}  // namespace

word_counter::word_counter() : chunk_(chunk_size + block_size), slots_(first_slots) {}

std::span<char> word_counter::buffer() { return std::span{chunk_}.first(chunk_size); }

void word_counter::count_chunk(std::size_t size) {
  char* const text = chunk_.data();
  bytes_ += size;
  std::fill_n(text + size, block_size, '\0');
  for (std::size_t i = 0; i < size; i += block_size) keep_letters(std::span<char, block_size>{text + i, block_size});

  // Letters at the start complete the previous chunk's last word; those at the end wait for the next chunk.
  const std::size_t head = std::strlen(text);
  unfinished_.append(text, head);
  if (head == size) return;
  end_text();
  const std::size_t tail = std::string_view{text, size}.rfind('\0') + 1;
  unfinished_.assign(text + tail, size - tail);
  std::fill(text, text + head, '\0');
  std::fill(text + tail, text + size, '\0');

  std::uint64_t previous = 0;
  for (std::size_t i = 0; i < tail; i += block_size) {
    const std::uint64_t letters = letter_mask(text + i);
    for (std::uint64_t starts = letters & ~(letters << 1 | previous >> 63); starts != 0; starts &= starts - 1) {
      count_word(text + i + std::countr_zero(starts));
    }
    previous = letters;
  }
}

void word_counter::end_text() {
  if (unfinished_.empty()) return;
  unfinished_.append(8, '\0');
  count_word(unfinished_.data());
  unfinished_.clear();
}

// `letters` ends with a zero, and at least eight bytes can be read there.
inline void word_counter::count_word(const char* letters) {
  ++words_;
  const std::uint64_t eight = load(letters);
  if (const std::uint64_t gaps = letter_flags(eight) ^ low_bits; gaps != 0) {
    const auto bits = static_cast<std::size_t>(std::countr_zero(gaps));
    add(eight & ((std::uint64_t{1} << bits) - 1), {.word = {letters, bits / 8}, .count = 1});
  } else {
    const std::string_view word{letters};
    add(std::hash<std::string_view>{}(word) | long_word, {.word = word, .count = 1});
  }
}

// The word's slot, or the free one where it belongs.
inline word_counter::slot& word_counter::find(std::uint64_t key, std::string_view word) {
  constexpr std::uint64_t golden_ratio = 0x9e37'79b9'7f4a'7c15;
  for (std::size_t i = (key ^ key >> 32) * golden_ratio >> 32;; ++i) {
    slot& candidate = slots_[i & (slots_.size() - 1)];
    if (candidate.key == key && (key < long_word || candidate.entry.word == word)) return candidate;
    if (candidate.key == 0) return candidate;
  }
}

inline void word_counter::add(std::uint64_t key, word_count entry) {
  slot& found = find(key, entry.word);
  if (found.key != 0) [[likely]] {
    found.entry.count += entry.count;
  } else {
    insert(found, key, entry);
  }
}

void word_counter::insert(slot& vacant, std::uint64_t key, word_count entry) {
  auto* const spelling = static_cast<char*>(spellings_.allocate(entry.word.size(), 1));
  std::ranges::copy(entry.word, spelling);
  vacant = {.key = key, .entry = {.word = {spelling, entry.word.size()}, .count = entry.count}};
  if (++used_ * 2 <= slots_.size()) return;
  for (const slot& old : std::exchange(slots_, std::vector<slot>(slots_.size() * 2))) {
    if (old.key != 0) find(old.key, old.entry.word) = old;
  }
}

void word_counter::merge(const word_counter& other) {
  bytes_ += other.bytes_;
  words_ += other.words_;
  for (const slot& theirs : other.slots_) {
    if (theirs.key != 0) add(theirs.key, theirs.entry);
  }
}

std::vector<word_count> word_counter::most_frequent(std::size_t limit) const {
  std::vector<word_count> all;
  all.reserve(used_);
  for (const slot& each : slots_) {
    if (each.key != 0) all.push_back(each.entry);
  }
  const auto cut = all.begin() + static_cast<std::ptrdiff_t>(std::min(limit, all.size()));
  std::ranges::partial_sort(all, cut, [](const word_count& a, const word_count& b) {
    return std::tie(b.count, a.word) < std::tie(a.count, b.word);
  });
  all.erase(cut, all.end());
  return all;
}

}  // namespace wordcount
