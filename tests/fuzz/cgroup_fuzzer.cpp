// The input is four files with a line "---" between them: /proc/self/cgroup, mountinfo, and the limits of the cgroups
// mounted at /c and /c/a. Each limit is written in both versions, into a temporary tree.
#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <sstream>
#include <string>

#include "fuzz/fuzz.hpp"
#include "os/cgroup.hpp"
#include "support/scratch_folder.hpp"

namespace weft_test {
namespace {

namespace fs = std::filesystem;

class tree {
 public:
  // A new file each time: some file systems go to the disk when one is truncated.
  void write(const fs::path& file, std::string_view text) const {
    fs::remove(folder_.root() / file);
    folder_.write(file.native(), text);
  }

  void limit(const fs::path& level, std::string_view text) const {
    const std::size_t space = std::min(text.find(' '), text.size());
    write(level / "cpu.max", text);
    write(level / "cpu.cfs_quota_us", text.substr(0, space));
    write(level / "cpu.cfs_period_us", text.substr(space));
  }

  [[nodiscard]] std::optional<double> quota() const { return weft::os::cpu_quota(folder_.root()); }

 private:
  scratch_folder folder_;
};

// More lenient than weft, which is enough to tell where a quota came from.
bool states(std::string_view limit, double quota) {
  std::uint64_t time = 0;
  std::uint64_t period = 0;
  std::istringstream{std::string{limit}} >> time >> period;
  return period != 0 && static_cast<double>(time) / static_cast<double>(period) == quota;
}

}  // namespace

void fuzz(std::string_view input) {
  static const tree files;
  std::vector<std::string_view> parts = split(input, "---\n");
  parts.resize(4);
  files.write("proc/self/cgroup", parts[0]);
  files.write("proc/self/mountinfo", parts[1]);
  files.limit("c", parts[2]);
  files.limit("c/a", parts[3]);
  const std::optional<double> quota = files.quota();
  const int procs = weft::os::default_procs(8, quota);
  ensure(procs >= 2 && procs <= 8, "the processors are between two and the CPUs");
  if (!quota) return;
  ensure(*quota > 0 && (states(parts[2], *quota) || states(parts[3], *quota)), "the quota is one that a file states");

  files.write("proc/self/mountinfo", std::string{"1 0 8:1 / / rw - ext4 /dev/a rw\n"}.append(parts[1]));
  ensure(files.quota() == quota, "another file system changes nothing");
  files.limit("c", "max 100000\n");
  ensure(files.quota().value_or(*quota) >= *quota, "lifting a limit never lowers the quota");
}

}  // namespace weft_test
