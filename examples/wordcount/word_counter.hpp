// Counts the words of texts that arrive in chunks. A word is a run of ASCII letters, lower-cased.
// Nothing here is concurrent: a counter belongs to one goroutine at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace wordcount {

struct word_count {
  std::string_view word;
  std::uint64_t count = 0;
};

class word_counter {
 public:
  word_counter();

  // Where to put a text's next chunk.
  [[nodiscard]] std::span<char> buffer();
  // Counts the first `size` bytes of buffer(). A word at their end may go on in the next chunk.
  void count_chunk(std::size_t size);
  // Ends the text, and with it a word that its last chunk left unfinished.
  void end_text();

  // Adds the counts of `other` to these.
  void merge(const word_counter& other);

  // At most `limit` words, by falling count and then alphabetically. They point into this counter.
  [[nodiscard]] std::vector<word_count> most_frequent(std::size_t limit) const;
  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }
  [[nodiscard]] std::uint64_t words() const { return words_; }
  [[nodiscard]] std::size_t distinct_words() const { return used_; }

 private:
  // A word shorter than eight letters is its own key. A longer one's key is a hash with the top bit set.
  struct slot {
    std::uint64_t key = 0;  // 0: free
    word_count entry;
  };

  void count_word(const char* letters);
  slot& find(std::uint64_t key, std::string_view word);
  void add(std::uint64_t key, word_count entry);
  void insert(slot& vacant, std::uint64_t key, word_count entry);

  std::vector<char> chunk_;
  std::string unfinished_;
  std::vector<slot> slots_;  // open addressing; a power of two, at most half full
  std::pmr::monotonic_buffer_resource spellings_;
  std::size_t used_ = 0;
  std::uint64_t bytes_ = 0;
  std::uint64_t words_ = 0;
};

}  // namespace wordcount
