// The CPU quota that the process's cgroups impose, and the number of processors that follows from it.
#pragma once

#include <filesystem>
#include <optional>

namespace weft::os {

// The tightest quota, in CPUs, among the process's cgroup and its visible parents; nullopt if there is none.
// Version 1 wins where both versions are present. An odd or unreadable file counts as no quota.
// `root` stands for "/", so that tests can supply a tree of their own.
//
// Each call reads the files anew, so it sees a changed limit or a move to another cgroup. It allocates and
// makes blocking system calls: do not call it from the monitor or under a runtime lock.
[[nodiscard]] std::optional<double> cpu_quota(const std::filesystem::path& root = "/");

// Go's formula: min(cpus, max(2, ceil(quota))), where `cpus` counts the affinity mask. Never less than 1.
[[nodiscard]] int default_procs(int cpus, std::optional<double> quota);

}  // namespace weft::os
