// Starting goroutines, and what a goroutine can ask about itself.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include <weft/detail/count.hpp>
#include <weft/detail/scope.hpp>
#include <weft/detail/spawn.hpp>
#include <weft/priority.hpp>

namespace weft {

class proc_group;

// How to start a goroutine.
struct go_options {
  // Shown in dumps and fatal messages. It is copied.
  std::string_view name{};
  // Bytes of address space; only the pages that are touched cost memory. 0 means 256 KiB. Rounded up to a power of
  // two of at least 16 KiB. More than 1 GiB throws usage_error.
  detail::byte_count stack_size{};
  // It is not inherited.
  weft::priority priority = weft::priority::normal;
  // Where it runs. Null means its creator's group.
  const proc_group* group = nullptr;
};

// Runs `callable` as a new goroutine. Does not wait. An exception that escapes it ends the process.
template <detail::task F>
WEFT_INLINE void go(F&& callable) {
  detail::spawn<std::decay_t<F>>(nullptr, std::forward<F>(callable));
}

template <detail::task F>
WEFT_INLINE void go(const go_options& options, F&& callable) {
  detail::spawn<std::decay_t<F>>(&options, std::forward<F>(callable));
}

WEFT_MISTAKE(void go(detail::any, detail::any = {}, ...), "pass a callable with no parameters; use captures");
WEFT_MISTAKE(void go(const go_options&, detail::any), "pass a callable with no parameters; use captures");

namespace detail {
[[nodiscard]] switch_plan plan_yield(thread_state& thread) noexcept;
}

// Lets other goroutines run. On a plain thread it yields the thread.
inline void yield() noexcept {
  detail::scope entered{detail::call::may_wait};
  entered.switch_away(detail::plan_yield(entered.thread()));
}

// Never reused; 0 on a plain thread.
[[nodiscard]] std::uint64_t goroutine_id() noexcept;

// The name that the calling goroutine was started with, if any.
[[nodiscard]] std::string goroutine_name();

// How many goroutines the program has started that have not ended.
[[nodiscard]] std::size_t goroutine_count() noexcept;

// Whether the process has begun to exit, so that goroutines no longer run. A static object's destructor must then not
// wait for one.
[[nodiscard]] bool is_exiting() noexcept;

}  // namespace weft
