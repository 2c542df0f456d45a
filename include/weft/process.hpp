// Child processes, with pipes to them and a wait that parks.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <weft/context.hpp>
#include <weft/error.hpp>
#include <weft/file.hpp>

namespace weft {

// Where one of a child's three standard descriptors leads.
enum class stdio : std::uint8_t {
  inherit,  // where the parent's does
  null,     // to /dev/null
  pipe,     // to the process's in(), out() or err()
  out,      // for `err` only: where `out` does
};

struct process_options {
  // NAME=VALUE entries that replace the parent's environment.
  std::optional<std::vector<std::string>> environment{};
  // The child's working directory, from which a relative program path starts too. Empty for the parent's.
  std::string directory{};
  stdio in = stdio::inherit;
  stdio out = stdio::inherit;
  stdio err = stdio::inherit;
};

struct alignas(8) exit_status {
  int code = 0;    // -1 if a signal ended the process
  int signal = 0;  // 0 if it exited

  [[nodiscard]] bool success() const noexcept { return code == 0; }
  bool operator==(const exit_status&) const noexcept = default;
};

// Move-only, and may be used by several goroutines at once. Destroying it kills a child that still runs and collects
// it, so none is left as a zombie. If it may not kill the child, it closes the pipes and waits for the child to end.
// Calls on one that was moved from throw usage_error.
class process {
 public:
  // Runs command[0], which the parent's PATH locates unless it has a slash; no shell is involved. The child gets only
  // the three standard descriptors, no blocked signals, and the default action for SIGPIPE. A program that cannot
  // be run is an error here. Throws usage_error for an empty command, or stdio::out anywhere but in `err`.
  [[nodiscard]] static result<process> start(const std::vector<std::string>& command,
                                             const process_options& options = {});

  process(process&&) noexcept;
  process& operator=(process&&) noexcept;
  ~process();

  // Waits for the child to end; every call gives the same status. Giving up leaves the child running. A child that
  // has filled a pipe, or reads one, ends only if the parent reads or closes its end.
  [[nodiscard]] result<exit_status> wait(const context& ctx = {}) const;

  // Does not wait. After wait() it fails with std::errc::no_such_process, even if the id has been reused.
  result<void> kill(int signal = SIGKILL) const;  // NOLINT(modernize-use-nodiscard): wait() tells how it ended

  [[nodiscard]] pid_t id() const;

  // The parent's ends of the pipes, which may be moved away. Closed files for those that are not stdio::pipe.
  [[nodiscard]] file& in() const;
  [[nodiscard]] file& out() const;
  [[nodiscard]] file& err() const;

 private:
  struct child;
  explicit process(std::unique_ptr<child> started) noexcept;
  [[nodiscard]] child& get() const;

  std::unique_ptr<child> child_;
};

}  // namespace weft
