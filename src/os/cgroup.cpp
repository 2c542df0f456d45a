// Finds a controller's limits in three steps: /proc/self/cgroup names the process's cgroup, /proc/self/mountinfo tells
// where that part of the hierarchy is mounted, and each directory from the mount point down may hold a limit.
#include "os/cgroup.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "os/system_files.hpp"
#include "os/text.hpp"

namespace weft::os {
namespace {

namespace fs = std::filesystem;
using fields = std::vector<std::string_view>;

enum class version : std::uint8_t { v1, v2 };

struct membership {
  version hierarchy;
  std::string_view path;
};

struct mount {
  std::string root;   // the cgroup that appears at `point`
  std::string point;  // a directory, as this process sees it
};

// mountinfo writes a space, tab, newline or backslash in a path as a backslash and three octal digits.
std::string unescape(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    const auto code =
        text.size() >= 4 && text[0] == '\\' ? whole_number<unsigned char>(text.substr(1, 3), 8) : std::nullopt;
    plain += code ? static_cast<char>(*code) : text[0];
    text.remove_prefix(code ? 4 : 1);
  }
  return plain;
}

bool lists(std::string_view controllers, std::string_view wanted) {
  const fields names = split(controllers, ", \t");
  return std::ranges::find(names, wanted) != names.end();
}

// Lines read "ID:CONTROLLERS:PATH", and the path may hold colons. Version 2's is "0::PATH".
std::optional<membership> find_membership(std::string_view text, std::string_view controller) {
  std::optional<membership> unified;
  for (const std::string_view line : split(text, "\n")) {
    const std::size_t first = line.find(':');
    const std::size_t second = line.find(':', first + 1);
    if (second == std::string_view::npos) continue;
    const std::string_view path = trimmed(line.substr(second + 1));
    if (!path.starts_with('/')) continue;
    if (lists(line.substr(first + 1, second - first - 1), controller)) return membership{version::v1, path};
    if (trimmed(line.substr(0, first)) == "0") unified = membership{version::v2, path};
  }
  return unified;
}

// A line reads "ID PARENT DEVICE ROOT POINT OPTIONS [TAG...] - TYPE SOURCE SUPER_OPTIONS". SOURCE may be empty.
std::optional<mount> parse_mount(std::string_view line, version hierarchy, std::string_view controller) {
  const fields all = split(line, blanks);
  const auto dash = std::ranges::find(all, "-");
  if (dash - all.begin() < 6 || all.end() - dash < 3) return std::nullopt;
  const bool wanted =
      hierarchy == version::v2 ? dash[1] == "cgroup2" : dash[1] == "cgroup" && lists(all.back(), controller);
  if (!wanted) return std::nullopt;
  return mount{.root = unescape(all[3]), .point = unescape(all[4])};
}

// The directories from the mount point down to the cgroup at `path`; none if the mount does not show it.
// A cgroup namespace spells what lies outside it with "..", in both the path and the mount's root.
std::vector<fs::path> visible_levels(const fs::path& root, const mount& mounted, std::string_view path) {
  const fields above = split(mounted.root, "/");
  const fields names = split(path, "/");
  const auto [unmatched, below] = std::ranges::mismatch(above, names);
  if (unmatched != above.end()) return {};
  std::vector<fs::path> levels{root / fs::path{mounted.point}.relative_path()};
  for (const std::string_view name : std::span{below, names.end()}) {
    if (name == "..") return {};
    levels.push_back(levels.back() / name);
  }
  return levels;
}

// The limit is "QUOTA PERIOD", in microseconds. No limit is spelled "max" in version 2 and -1 in version 1.
std::optional<double> read_quota(const fs::path& level, version hierarchy) {
  const std::string text = hierarchy == version::v2
                               ? read_text(level / "cpu.max")
                               : read_text(level / "cpu.cfs_quota_us") + ' ' + read_text(level / "cpu.cfs_period_us");
  const fields numbers = split(text, blanks);
  if (numbers.size() != 2) return std::nullopt;
  const std::uint64_t quota = whole_number<std::uint64_t>(numbers[0]).value_or(0);
  const std::uint64_t period = whole_number<std::uint64_t>(numbers[1]).value_or(0);
  if (quota == 0 || period == 0) return std::nullopt;
  return static_cast<double>(quota) / static_cast<double>(period);
}

}  // namespace

cgroup_place find_cgroup(std::string_view controller, const fs::path& root) {
  const std::string cgroups = read_text(root / "proc/self/cgroup");
  const std::optional<membership> member = find_membership(cgroups, controller);
  if (!member) return {};

  // A hierarchy may be mounted several times, and one mount may show more parents than another.
  cgroup_place found{.unified = member->hierarchy == version::v2};
  const std::string mounts = read_text(root / "proc/self/mountinfo");
  for (const std::string_view line : split(mounts, "\n")) {
    const std::optional<mount> mounted = parse_mount(line, member->hierarchy, controller);
    if (!mounted) continue;
    for (fs::path& level : visible_levels(root, *mounted, member->path)) found.levels.push_back(std::move(level));
  }
  return found;
}

std::optional<double> cpu_quota(const cgroup_place& place) {
  std::optional<double> tightest;
  for (const fs::path& level : place.levels) {
    const std::optional<double> quota = read_quota(level, place.unified ? version::v2 : version::v1);
    if (quota && (!tightest || *quota < *tightest)) tightest = quota;
  }
  return tightest;
}

std::optional<double> cpu_quota(const fs::path& root) { return cpu_quota(find_cgroup("cpu", root)); }

int default_procs(int cpus, std::optional<double> quota) {
  const double usable = std::max(cpus, 1);
  return static_cast<int>(std::min(usable, std::max(2.0, std::ceil(quota.value_or(usable)))));
}

}  // namespace weft::os
