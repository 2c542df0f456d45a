// The process's cgroups, the CPU quota that they impose, and the number of processors that follows from it.
#pragma once

#include <filesystem>
#include <optional>
#include <string_view>
#include <vector>

namespace weft::os {

// Where a controller keeps the files of the process's cgroup.
struct cgroup_place {
  bool unified = false;  // version 2
  // The directories of the cgroup and its visible parents; the last is the cgroup's own. Empty if none is mounted.
  std::vector<std::filesystem::path> levels{};
};

// For a controller such as "cpu" or "memory". It reads files, and takes `root`, as cpu_quota() does.
[[nodiscard]] cgroup_place find_cgroup(std::string_view controller, const std::filesystem::path& root = "/");

// The tightest quota, in CPUs, among the process's cgroup and its visible parents; nullopt if there is none.
// Version 1 wins where both versions are present. An odd or unreadable file counts as no quota.
// `root` stands for "/", so that tests can supply a tree of their own.
//
// Each call reads the files anew, so it sees a changed limit or a move to another cgroup. It allocates and
// makes blocking system calls: do not call it from the monitor or under a runtime lock.
[[nodiscard]] std::optional<double> cpu_quota(const std::filesystem::path& root = "/");
[[nodiscard]] std::optional<double> cpu_quota(const cgroup_place& place);

// Go's formula: min(cpus, max(2, ceil(quota))), where `cpus` counts the affinity mask. Never less than 1.
[[nodiscard]] int default_procs(int cpus, std::optional<double> quota);

}  // namespace weft::os
