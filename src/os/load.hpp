// The system's load: from the process's cgroup, version 1 or 2, where that has a figure, and else from /proc.
#pragma once

#include <filesystem>
#include <optional>

#include "os/cgroup.hpp"

namespace weft::os {

// A figure that cannot be read is 0. Times are totals in seconds, of which only differences mean something.
struct load_reading {
  std::optional<double> cpu_quota{};
  double cpu_time = 0;
  // While something waited for a disk. Without version 2's figure, a CPU's mean I/O wait.
  double io_wait_time = 0;
  // While everything waited for memory. Only version 2 tells.
  double memory_stall_time = 0;
  // Pages that are dirty or being written, over the number at which the kernel makes writers wait.
  double dirty_ratio = 0;
  // The greatest part of a limit, or of the machine's memory, that is in use and cannot easily be reclaimed.
  double memory_use = 0;
};

// It finds the cgroups once, and reads their files at each call. Both block and allocate.
class load_gauge {
 public:
  // `root` stands for "/", so that tests can supply a tree of their own.
  explicit load_gauge(const std::filesystem::path& root = "/");

  [[nodiscard]] load_reading read() const;

 private:
  std::filesystem::path proc_;
  cgroup_place quota_;
  cgroup_place usage_;
  cgroup_place memory_;
  cgroup_place disk_;
};

// What the process's own threads have used, in seconds.
[[nodiscard]] double process_cpu_time() noexcept;

}  // namespace weft::os
