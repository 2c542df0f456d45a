// Admission by class: what to do with new work when too much is unfinished. Plain `go` never drops work; only the
// calls here do, and each returns what happened.
#pragma once

#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <system_error>
#include <type_traits>
#include <utility>
#include <vector>

#include <weft/context.hpp>
#include <weft/error.hpp>
#include <weft/goroutine.hpp>
#include <weft/time_limit.hpp>

namespace weft {

// How work got in.
enum class admitted : std::uint8_t {
  as_usual,
  as_sample,    // normal work in an overload: the one in ten
  on_overflow,  // batch work in an overload: it runs on the added processors
};

// Why it did not. Each also equals std::errc::resource_unavailable_try_again.
enum class admission_errc {
  rejected = 1,  // urgent work in an overload
  shed,          // normal work in an overload: the nine in ten
  full,          // the backlog is at its hard bound
  too_late,      // the wait for a processor would take too much of the time until the context's deadline
};

[[nodiscard]] std::error_code make_error_code(admission_errc code) noexcept;

// A class's backlog is its work that has been admitted and has not finished.
struct backlog_limits {
  // An overload begins when new work finds this backlog.
  detail::byte_count limit;
  // The backlog never exceeds it. Without one, twice the limit.
  std::optional<detail::byte_count> bound{};
  // During an overload, new work is let in as usual only below this part of the limit,
  double resume = 0.9;
  // and only if it would wait no longer than this for a processor.
  time_limit max_wait = std::chrono::milliseconds{100};
  // The overload ends once that has held for this long.
  time_limit calm = std::chrono::milliseconds{500};
};

struct admission_options {
  // The label of its metrics, and the start of its overflow group's name.
  std::string name = "admission";
  // In an overload, urgent work is rejected, normal work is sampled, and batch work gets more processors.
  backlog_limits urgent{.limit = 500};
  backlog_limits normal{.limit = 5'000};
  backlog_limits batch{.limit = 100'000};
  // The sample of normal work is one in so many.
  int one_in = 10;
  // The batch work's added processors are a background proc_group, which exists only during an overload. Without a
  // number it has max_procs(); with 0 there is none.
  std::optional<int> overflow_procs{};
  std::vector<int> overflow_cpus{};
  // Work is refused as too late if it would wait for longer than this part of the time until its deadline.
  double deadline_share = 0.5;
  // Called once for each overload, by the caller that meets it first. Without one, a line goes to standard error.
  std::function<void(priority)> on_overload{};
};

// One class at one moment.
struct admission_stats {
  std::size_t backlog = 0;
  std::size_t waiting = 0;  // the part of the backlog that has not had a processor yet
  std::chrono::nanoseconds expected_wait{};
  bool overloaded = false;
  int overflow_procs = 0;

  // Totals.
  std::uint64_t overloads = 0;
  std::uint64_t admitted = 0;
  std::uint64_t refused = 0;
};

namespace detail {

class admission_state;

// Where admitted work is to run.
enum class venue : std::uint8_t { unknown, caller, new_goroutine };

template <class F>
using value_of = std::decay_t<std::invoke_result_t<F>>;

template <class F>
concept fallback = std::invocable<F&, std::error_code> || std::invocable<F&>;

template <fallback F>
decltype(auto) call_fallback(F& callable, std::error_code cause) {
  if constexpr (std::invocable<F&, std::error_code>) {
    return std::invoke(callable, cause);
  } else {
    return std::invoke(callable);
  }
}

}  // namespace detail

// A copyable handle, which any goroutine or thread may use. Admitted work may outlive the last one.
//
// Each call that admits fails with an admission_errc, or with the error of a context that has ended. A fallback takes
// that error or nothing, and runs on the caller.
class admission {
 public:
  // One place in a backlog, held until it is destroyed. Move-only.
  class ticket {
   public:
    ticket(ticket&&) noexcept = default;
    ticket& operator=(ticket&& other) noexcept;
    ~ticket() { release(); }

    // Gives the place back now. A second call does nothing.
    void release() noexcept;

    [[nodiscard]] admitted how() const noexcept { return how_; }

   private:
    friend class admission;
    friend class detail::admission_state;

    ticket() noexcept = default;

    [[nodiscard]] go_options start_options() const noexcept;
    // The work has a processor. It may be sent on to the overflow group.
    void begin() noexcept;

    std::shared_ptr<detail::admission_state> state_;
    detail::nanos admitted_at_ = 0;
    priority level_{};
    admitted how_{};
    bool waiting_ = false;
    bool movable_ = false;
  };

  admission() : admission(admission_options{}) {}
  // Throws usage_error, naming the setting, if one is impossible.
  explicit admission(admission_options options);
  admission(const admission&) noexcept = default;
  admission& operator=(const admission&) noexcept = default;
  ~admission() = default;

  // Starts `work` as a goroutine of that priority. Does not wait. Work that is admitted always runs; work that is not
  // is left as it was.
  template <detail::task F>
  [[nodiscard]] WEFT_INLINE result<admitted> go(const context& ctx, priority level, F&& work) const {
    result<ticket> place = take(ctx, level, detail::venue::new_goroutine);
    if (!place) return std::unexpected{place.error()};
    const admitted how = place->how();
    const go_options options = place->start_options();
    detail::spawn<admitted_body<std::decay_t<F>>>(&options, std::move(*place), std::forward<F>(work));
    return how;
  }

  template <detail::task F>
  [[nodiscard]] WEFT_INLINE result<admitted> go(priority level, F&& work) const {
    return go(context{}, level, std::forward<F>(work));
  }

  // The same, but calls `otherwise` before it returns an error.
  template <detail::task F, detail::fallback Fallback>
  WEFT_INLINE result<admitted> go(const context& ctx, priority level, F&& work, Fallback otherwise) const {
    const result<admitted> outcome = go(ctx, level, std::forward<F>(work));
    if (!outcome) static_cast<void>(detail::call_fallback(otherwise, outcome.error()));
    return outcome;
  }

  template <detail::task F, detail::fallback Fallback>
  WEFT_INLINE result<admitted> go(priority level, F&& work, Fallback otherwise) const {
    return go(context{}, level, std::forward<F>(work), std::move(otherwise));
  }

  // Waits for its turn behind the class's other work, then calls `work` on the caller, at that priority, and returns
  // what that returns or throws. It also fails if `ctx` has ended by its turn.
  template <std::invocable F>
  [[nodiscard]] result<detail::value_of<F>> run(const context& ctx, priority level, F&& work) const {
    result<ticket> place = take(ctx, level, detail::venue::caller);
    if (!place) return std::unexpected{place.error()};
    const turn taken{std::move(*place)};
    if (const std::error_code ended = ctx.err()) return std::unexpected{ended};
    if constexpr (std::is_void_v<detail::value_of<F>>) {
      std::invoke(std::forward<F>(work));
      return {};
    } else {
      return result<detail::value_of<F>>{std::in_place, std::invoke(std::forward<F>(work))};
    }
  }

  template <std::invocable F>
  [[nodiscard]] result<detail::value_of<F>> run(priority level, F&& work) const {
    return run(context{}, level, std::forward<F>(work));
  }

  // The same, but in place of an error it returns what `otherwise` does, such as a cached answer.
  template <std::invocable F, detail::fallback Fallback>
  detail::value_of<F> run(const context& ctx, priority level, F&& work, Fallback otherwise) const {
    result<detail::value_of<F>> outcome = run(ctx, level, std::forward<F>(work));
    if (!outcome) return detail::call_fallback(otherwise, outcome.error());
    return *std::move(outcome);
  }

  template <std::invocable F, detail::fallback Fallback>
  detail::value_of<F> run(priority level, F&& work, Fallback otherwise) const {
    return run(context{}, level, std::forward<F>(work), std::move(otherwise));
  }

  // Only counts, for work that the program runs in a way of its own. Does not wait.
  [[nodiscard]] result<ticket> admit(const context& ctx, priority level) const {
    return take(ctx, level, detail::venue::unknown);
  }
  [[nodiscard]] result<ticket> admit(priority level) const { return admit(context{}, level); }

  // Does not wait.
  [[nodiscard]] admission_stats stats(priority level) const;

 private:
  // The place is given back after the callable, and all that it holds, has been destroyed.
  template <class F>
  class admitted_body {
   public:
    template <class Argument>
    admitted_body(ticket place, Argument&& work) : place_(std::move(place)), work_(std::forward<Argument>(work)) {}

    void operator()() {
      place_.begin();
      static_cast<void>(detail::call_last(work_));
    }

   private:
    ticket place_;
    F work_;
  };

  // Queues the caller as its ticket says, and afterwards gives it back its priority and group.
  class turn {
   public:
    explicit turn(ticket place) noexcept;
    turn(const turn&) = delete;
    turn& operator=(const turn&) = delete;
    ~turn();

   private:
    ticket place_;
    priority level_before_;
    std::uint32_t group_before_;
  };

  [[nodiscard]] result<ticket> take(const context& ctx, priority level, detail::venue where) const;

  std::shared_ptr<detail::admission_state> state_;
};

}  // namespace weft

template <>
struct std::is_error_code_enum<weft::admission_errc> : std::true_type {};
