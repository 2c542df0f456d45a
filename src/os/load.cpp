// Each figure is looked for in the cgroup first. The files are those of the kernel's cgroup-v1/, cgroup-v2.rst,
// accounting/psi.rst and filesystems/proc.rst.
#include "os/load.hpp"

#include <unistd.h>

#include <algorithm>
#include <limits>

#include "os/clock.hpp"
#include "os/memory.hpp"
#include "os/system_files.hpp"
#include "os/text.hpp"

namespace weft::os {
namespace {

namespace fs = std::filesystem;

constexpr double unlimited = std::numeric_limits<double>::infinity();

std::optional<double> scaled(std::optional<std::uint64_t> number, double unit = 1) {
  return number ? std::optional{static_cast<double>(*number) * unit} : std::nullopt;
}

std::optional<double> field(std::string_view text, std::string_view key, double unit = 1) {
  return scaled(number_after(text, key), unit);
}

std::optional<double> sole_number(std::string_view text, double unit = 1) {
  return scaled(whole_number<std::uint64_t>(trimmed(text)), unit);
}

std::string own_file(const cgroup_place& place, std::string_view name) {
  return place.levels.empty() ? std::string{} : read_text(place.levels.back() / name);
}

// A pressure file has the lines "some avg10=0.00 avg60=0.00 avg300=0.00 total=MICROSECONDS" and "full ...".
std::optional<double> stall_time(std::string_view text, std::string_view line) {
  return field(text.substr(std::min(text.find(line), text.size())), "total", 1e-6);
}

struct machine_times {
  double busy = 0;
  double mean_io_wait = 0;
};

// The first line is "cpu USER NICE SYSTEM IDLE IOWAIT IRQ SOFTIRQ ...", in ticks. One for each CPU follows.
machine_times read_machine_times(const fs::path& proc) {
  const std::string text = read_text(proc / "stat");
  const std::vector<std::string_view> lines = split(text, "\n");
  const std::vector<std::string_view> total = split(lines.empty() ? "" : lines.front(), blanks);
  if (total.size() < 8 || total.front() != "cpu") return {};
  const auto cpus = std::ranges::count_if(lines, [](std::string_view line) { return line.starts_with("cpu"); }) - 1;
  const double tick = 1 / static_cast<double>(::sysconf(_SC_CLK_TCK));
  const auto column = [&](std::size_t index) { return sole_number(total[index], tick).value_or(0); };
  return {.busy = column(1) + column(2) + column(3) + column(6) + column(7),
          .mean_io_wait = column(5) / static_cast<double>(std::max<std::ptrdiff_t>(cpus, 1))};
}

struct cgroup_memory {
  double limit = unlimited;  // the tightest
  double use = 0;            // of the fullest level, without the page cache, which fills any limit
};

// No limit is spelled "max" in version 2, and as a huge number in version 1.
cgroup_memory read_cgroup_memory(const cgroup_place& place) {
  cgroup_memory seen;
  for (const fs::path& level : place.levels) {
    const auto bytes = [&](std::string_view name) { return sole_number(read_text(level / name)); };
    const double limit =
        place.unified ? std::min(bytes("memory.max").value_or(unlimited), bytes("memory.high").value_or(unlimited))
                      : bytes("memory.limit_in_bytes").value_or(unlimited);
    if (limit == 0 || limit > 1e18) continue;
    const double used = bytes(place.unified ? "memory.current" : "memory.usage_in_bytes").value_or(0);
    const std::string stat = read_text(level / "memory.stat");
    const std::string prefix = place.unified ? "" : "total_";
    const double spare =
        field(stat, prefix + "inactive_file").value_or(0) + field(stat, prefix + "active_file").value_or(0);
    seen = {.limit = std::min(seen.limit, limit), .use = std::max(seen.use, (used - spare) / limit)};
  }
  return seen;
}

std::optional<double> unwritten(std::string_view text, std::string_view dirty, std::string_view writeback,
                                double unit = 1) {
  const std::optional<double> waiting = field(text, dirty, unit);
  return waiting ? std::optional{*waiting + field(text, writeback, unit).value_or(0)} : std::nullopt;
}

// A cgroup may dirty the same part of its limit as the machine may of its memory.
double read_dirty_ratio(const fs::path& proc, const cgroup_place& place, double part_of_machine) {
  const auto page = static_cast<double>(page_size());
  const std::string machine = read_text(proc / "vmstat");
  const double threshold = field(machine, "nr_dirty_threshold", page).value_or(0);
  if (threshold == 0) return 0;
  const std::string stat = own_file(place, "memory.stat");
  const std::optional<double> own = place.unified ? unwritten(stat, "file_dirty", "file_writeback")
                                                  : unwritten(stat, "total_dirty", "total_writeback");
  if (own) return *own / (threshold * part_of_machine);
  return unwritten(machine, "nr_dirty", "nr_writeback", page).value_or(0) / threshold;
}

}  // namespace

load_gauge::load_gauge(const fs::path& root)
    : proc_(root / "proc"),
      quota_(find_cgroup("cpu", root)),
      usage_(find_cgroup("cpuacct", root)),
      memory_(find_cgroup("memory", root)),
      disk_(find_cgroup("io", root)) {}

load_reading load_gauge::read() const {
  const std::optional<double> cpu_time = usage_.unified ? field(own_file(usage_, "cpu.stat"), "usage_usec", 1e-6)
                                                        : sole_number(own_file(usage_, "cpuacct.usage"), 1e-9);
  const std::optional<double> io_wait = stall_time(own_file(disk_, "io.pressure"), "some");
  const machine_times machine = cpu_time && io_wait ? machine_times{} : read_machine_times(proc_);

  const std::string meminfo = read_text(proc_ / "meminfo");
  const double total = field(meminfo, "MemTotal", 1024).value_or(0);
  const double available = field(meminfo, "MemAvailable", 1024).value_or(total);
  const cgroup_memory memory = read_cgroup_memory(memory_);

  return {.cpu_quota = cpu_quota(quota_),
          .cpu_time = cpu_time.value_or(machine.busy),
          .io_wait_time = io_wait.value_or(machine.mean_io_wait),
          .memory_stall_time = stall_time(own_file(memory_, "memory.pressure"), "full").value_or(0),
          .dirty_ratio = read_dirty_ratio(proc_, memory_, memory.limit < total ? memory.limit / total : 1),
          .memory_use = std::max(memory.use, total > 0 ? 1 - available / total : 0)};
}

double process_cpu_time() noexcept { return static_cast<double>(read_clock(CLOCK_PROCESS_CPUTIME_ID)) / second; }

}  // namespace weft::os
