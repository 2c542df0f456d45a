// A depth-first search for an order, which remembers the states that led nowhere.
#include "property/history.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <climits>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

namespace weft_test {
namespace {

struct state {
  // False if a queue could not give this result now.
  bool apply(const call_record& call, std::size_t capacity) {
    switch (call.what) {
      case effect::sent:
        queue.push_back(call.value);
        return !closed && queue.size() <= std::max<std::size_t>(capacity, 1);
      case effect::received:
        if (queue.empty() || queue.front() != call.value) return false;
        queue.erase(queue.begin());
        return true;
      case effect::found_full: return !closed && queue.size() == capacity;
      case effect::found_empty: return queue.empty();
      case effect::found_closed: return closed;
      case effect::found_drained: return closed && queue.empty();
      case effect::closed: return !std::exchange(closed, true);
    }
    return false;
  }

  bool operator<(const state& other) const { return std::tie(placed, queue) < std::tie(other.placed, other.queue); }

  std::uint64_t placed = 0;  // a bit for each call that has its instant
  std::vector<int> queue;
  bool closed = false;
};

class search {
 public:
  search(std::span<const call_record> history, std::size_t capacity) : history_(history), capacity_(capacity) {}

  // `sender` is the send that has just overfilled an unbuffered channel: its receive must follow at once.
  bool completes(const state& from, const call_record* sender = nullptr) {
    if (std::popcount(from.placed) == std::ssize(history_)) return sender == nullptr;
    if (!seen_.insert(from).second) return false;
    int first_return = sender != nullptr ? sender->returned : INT_MAX;
    for (std::size_t index = 0; index != history_.size(); ++index) {
      if ((from.placed >> index & 1U) == 0) first_return = std::min(first_return, history_[index].returned);
    }
    for (std::size_t index = 0; index != history_.size(); ++index) {
      const call_record& call = history_[index];
      if ((from.placed >> index & 1U) != 0 || call.began > first_return) continue;
      if (sender != nullptr && call.what != effect::received) continue;
      state next = from;
      next.placed |= std::uint64_t{1} << index;
      if (next.apply(call, capacity_) && completes(next, next.queue.size() > capacity_ ? &call : nullptr)) return true;
    }
    return false;
  }

 private:
  std::span<const call_record> history_;
  std::size_t capacity_;
  std::set<state> seen_;
};

}  // namespace

bool is_linearizable(std::span<const call_record> history, std::size_t capacity) {
  return search{history, capacity}.completes({});
}

std::string describe(std::span<const call_record> history) {
  constexpr std::array names{"sent",         "received",      "found full", "found empty",
                             "found closed", "found drained", "closed"};
  std::string text;
  for (const call_record& call : history) {
    text.append("\n").append(std::to_string(call.began)).append("-").append(std::to_string(call.returned));
    text.append(" ").append(names.at(static_cast<std::size_t>(call.what)));
    if (call.what <= effect::received) text.append(" ").append(std::to_string(call.value));
  }
  return text;
}

}  // namespace weft_test
