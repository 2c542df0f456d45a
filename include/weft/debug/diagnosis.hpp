// Diagnosis: watches the running program, and says in plain words what is wrong with it.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <weft/context.hpp>
#include <weft/debug/stacks.hpp>
#include <weft/error.hpp>

namespace weft::diag {
class crowd_watch;
}  // namespace weft::diag

namespace weft::debug {

// The group of processors that debug::serve runs in. What happens there is not the program's doing.
inline constexpr std::string_view server_group = "weft debug";

enum class problem : std::uint8_t {
  goroutine_leak,     // ever more goroutines are parked at one place
  thread_exhaustion,  // many threads are blocked in the kernel, while processors are idle
  spinning,           // threads spend most of their time looking for work
  skewed_load,        // one processor makes the work, and the others steal crumbs from it
  over_quota,         // there are more processors than the CPU quota pays for
  hot_lock,           // there are more processors than one lock lets work
};

// The enumerator's name.
[[nodiscard]] std::string_view to_string(problem kind) noexcept;

struct finding {
  problem kind = problem::goroutine_leak;
  std::string summary{};
  std::vector<std::string> evidence{};  // sentences, with what was measured
  std::string remedy{};
  std::shared_ptr<const stack_trace> stack{};  // where it happens; null if that is no one place
};

// A paragraph for each, or a line which says that nothing was found.
[[nodiscard]] std::string to_string(std::span<const finding> findings);

inline constexpr std::chrono::seconds usual_watch{2};

// Remembers how many goroutines it has seen at each place, and so also finds a leak that is too slow to show in one
// watch. It costs nothing between watches. For one goroutine or thread at a time.
class diagnostician {
 public:
  diagnostician();
  diagnostician(const diagnostician&) = delete;
  diagnostician& operator=(const diagnostician&) = delete;
  ~diagnostician();

  // Waits for `length`, and for three calls of goroutines(). Returns nothing for a healthy program. Fails only if
  // `ctx` ends. Throws usage_error unless `length` is positive.
  [[nodiscard]] result<std::vector<finding>> watch(const context& ctx,
                                                   std::chrono::duration<double> length = usual_watch);
  [[nodiscard]] std::vector<finding> watch(std::chrono::duration<double> length = usual_watch) {
    return *watch({}, length);
  }

 private:
  std::unique_ptr<diag::crowd_watch> crowds_;
};

// One watch by a new diagnostician.
[[nodiscard]] inline result<std::vector<finding>> diagnose(const context& ctx,
                                                           std::chrono::duration<double> length = usual_watch) {
  return diagnostician{}.watch(ctx, length);
}

[[nodiscard]] inline std::vector<finding> diagnose(std::chrono::duration<double> length = usual_watch) {
  return diagnostician{}.watch(length);
}

}  // namespace weft::debug
