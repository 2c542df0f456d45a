// Histories of concurrent calls on one channel, and whether some order of those calls explains their results.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

namespace weft_test {

enum class effect : std::uint8_t {
  sent,
  received,
  found_full,    // a send that would have had to wait
  found_empty,   // a try_recv without a value; the channel may be closed
  found_closed,  // a send or a close that threw
  found_drained,
  closed,
};

// A call that gave up has no effect, and is left out. The times are readings of one counter.
struct call_record {
  effect what;
  int value;  // unique among the sends
  int began;
  int returned;
};

// True if each of at most 64 calls can be given an instant between its two times, so that the results are those of a
// queue of that capacity. With a capacity of 0, a send and its receive share their instant.
[[nodiscard]] bool is_linearizable(std::span<const call_record> history, std::size_t capacity);

[[nodiscard]] std::string describe(std::span<const call_record> history);

}  // namespace weft_test
