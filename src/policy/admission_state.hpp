// What an admission's handles and tickets share: the books of each class, and the overflow group.
//
// Invariants: each class's lock guards its books, and the batch class's also guards `overflow_`. They are leaves, and
// are held only inside a scope, so no holder is preempted. A goroutine, the keeper, owns the overflow group, and
// withdraws it only when no ticket is for it.
#pragma once

#include <array>
#include <memory>

#include <weft/admission.hpp>
#include <weft/metrics.hpp>

#include "policy/admission_rule.hpp"
#include "sched/priority_turns.hpp"

namespace weft::detail {

class admission_state : public std::enable_shared_from_this<admission_state> {
 public:
  explicit admission_state(admission_options options);

  [[nodiscard]] result<admission::ticket> take(nanos deadline, priority level, venue where);
  // The work has a processor. True if it has been given to the overflow group instead.
  [[nodiscard]] bool begin(admission::ticket& place) noexcept;
  void finish(const admission::ticket& place) noexcept;

  // For the holder of a ticket that is for it.
  [[nodiscard]] const proc_group& overflow_group() const noexcept;

  [[nodiscard]] admission_stats stats(priority level) const noexcept { return read(level).stats; }

 private:
  using verdict_counts = std::array<std::uint64_t, std::to_underlying(policy::verdict::too_late) + 1>;

  struct alignas(64) books {
    mutable biased_lock lock;
    std::size_t backlog = 0;
    std::size_t waiting = 0;
    policy::overload overload;
    policy::queue_pace pace;
    std::uint64_t overloads = 0;
    verdict_counts verdicts{};
  };

  struct overflow_books {
    bool has_keeper = false;
    const proc_group* group = nullptr;
    int procs = 0;
    std::size_t backlog = 0;  // the part of the batch backlog that is for the group
  };

  struct reading {
    admission_stats stats;
    verdict_counts verdicts;
  };

  // Calls `action` with a class's books, under their lock.
  template <class Self, class Action>
  static auto with_books(Self& self, priority level, Action action) noexcept {
    const scope entered{call::stays};
    const holding guard{entered.thread(), self.books_[level].lock};
    return action(self.books_[level]);
  }

  [[nodiscard]] reading read(priority level) const noexcept;
  void report(metrics::report& out) const;
  void announce_overload(priority level) const;

  void keep_overflow();
  void hold_overflow_group();
  [[nodiscard]] bool is_batch_overloaded(const books& batch) const noexcept;

  const admission_options options_;
  const sched::by_priority<policy::admission_rule> rules_;
  sched::by_priority<books> books_;
  overflow_books overflow_;
  metrics::collector reporter_;
};

}  // namespace weft::detail
