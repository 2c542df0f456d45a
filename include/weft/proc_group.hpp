// Groups of processors that are set apart, so that other work cannot delay theirs.
#pragma once

#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <weft/goroutine.hpp>

namespace weft {

struct proc_group_options {
  // Shown in metrics and dumps. No two groups have the same at once, and a process can use 63 in all.
  std::string_view name{};
  // They are taken from max_procs(); the main group keeps at least one.
  int procs = 1;
  // If there are any, the group's threads run only on these, and weft's other threads keep off them as long as that
  // leaves those a CPU, unless it is a background group.
  std::vector<int> cpus{};
  // The processors come on top of max_procs(), and their threads have the lowest priority (nice 19).
  bool background = false;
  // The processors come on top of max_procs(), at the usual priority: for light work that must always get a turn.
  bool extra = false;
};

// A group at one moment.
struct proc_group_load {
  int procs = 0;
  int idle_procs = 0;
  std::size_t queued = 0;                // runnable goroutines that wait for a processor
  std::chrono::nanoseconds busy_time{};  // summed over its processors; only differences mean something
};

// Processors, threads, queues and a poller of their own. A goroutine runs in the group that go_options names, or else
// in its creator's, and is never stolen by another. Channels, locks and sockets work between groups.
class proc_group {
 public:
  // Waits until the main group has let go of the processors. Impossible options throw usage_error and change nothing.
  explicit proc_group(const proc_group_options& options);
  proc_group(const proc_group&) = delete;
  proc_group& operator=(const proc_group&) = delete;
  // Gives the processors back, and waits until they have stopped. Goroutines that are left go on in the main group.
  ~proc_group();

  // The group of the goroutines that are in no other. Its name is "main".
  [[nodiscard]] static const proc_group& main() noexcept;

  // Runs `callable` as a new goroutine in this group. Does not wait.
  template <detail::task F>
  WEFT_INLINE void go(F&& callable) const {
    weft::go({.group = this}, std::forward<F>(callable));
  }

  // Moves the calling goroutine here, and waits for one of the group's processors. Throws usage_error on a plain,
  // locked or exclusive thread.
  void enter() const;

  // Calls `callable` in this group, as enter() does, and then moves the goroutine back.
  template <std::invocable F>
  std::invoke_result_t<F> run(F&& callable) const {
    const visit visiting{*this};
    return std::invoke(std::forward<F>(callable));
  }

  // Waits until surplus processors have stopped. An impossible number throws usage_error and changes nothing.
  void resize(int procs);

  // The most that resize() would accept now.
  [[nodiscard]] int most_procs() const noexcept;

  [[nodiscard]] std::string_view name() const noexcept;
  // It is 0 for the main group, and otherwise stays with the name.
  [[nodiscard]] std::uint32_t number() const noexcept { return number_; }
  [[nodiscard]] proc_group_load load() const noexcept;

 private:
  class visit {
   public:
    explicit visit(const proc_group& group);
    visit(const visit&) = delete;
    visit& operator=(const visit&) = delete;
    ~visit();

   private:
    std::uint32_t came_from_;
  };

  constexpr proc_group() noexcept = default;

  std::uint32_t number_ = 0;
};

// The name of the calling goroutine's group; "main" on a plain thread.
[[nodiscard]] std::string_view goroutine_group() noexcept;

}  // namespace weft
