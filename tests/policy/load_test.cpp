// The system's load, read from made-up files and from the real ones.
#include "os/load.hpp"

#include "os/made_up_tree.hpp"
#include "support/harness.hpp"

namespace weft_test {
namespace {

using weft::os::load_gauge;
using weft::os::load_reading;

class load_solo : public made_up_tree {
 protected:
  // Two CPUs and 1,000 MiB, of which a quarter is in use. 300 of 1,000 pages allowed are dirty or being written.
  void SetUp() override {
    write("proc/stat", "cpu  100 20 30 9000 400 40 10 7 0 0\ncpu0 1 1 1 1 1 1 1\ncpu1 1 1 1 1 1 1 1\nintr 5\n");
    write("proc/meminfo", "MemTotal:        1024000 kB\nMemFree:  1 kB\nMemAvailable:     768000 kB\n");
    write("proc/vmstat", "nr_dirty_threshold 1000\nnr_writeback_temp 9\nnr_dirty 200\nnr_writeback 100\n");
  }

  static std::string mib(long count) { return std::to_string(count << 20) + "\n"; }
  static std::string pages(long count) { return std::to_string(count * sysconf(_SC_PAGESIZE)) + "\n"; }
  static double ticks(double count) { return count / static_cast<double>(sysconf(_SC_CLK_TCK)); }

  [[nodiscard]] load_reading read() const { return load_gauge{root()}.read(); }
};

TEST_F(load_solo, without_a_cgroup_it_is_the_machines) {
  const load_reading seen = read();
  EXPECT_EQ(seen.cpu_quota, std::nullopt);
  EXPECT_DOUBLE_EQ(seen.cpu_time, ticks(200));
  EXPECT_DOUBLE_EQ(seen.io_wait_time, ticks(200));
  EXPECT_DOUBLE_EQ(seen.dirty_ratio, 0.3);
  EXPECT_DOUBLE_EQ(seen.memory_use, 0.25);
}

TEST_F(load_solo, version_2_gives_every_figure) {
  join("0::/pod/app\n", v2_mount());
  write("sys/fs/cgroup/pod/cpu.max", "150000 100000\n");
  write("sys/fs/cgroup/pod/cpu.stat", "usage_usec 99000000\n");
  const std::string own = "sys/fs/cgroup/pod/app/";
  write(own + "cpu.stat", "usage_usec 2500000\nuser_usec 2000000\n");
  const std::string stalls =
      "some avg10=1.00 avg60=0.00 avg300=0.00 total=700000\nfull avg10=0.00 avg60=0.00 avg300=0.00 total=300000\n";
  write(own + "io.pressure", stalls);
  write(own + "memory.pressure", stalls);
  write(own + "memory.max", mib(100));
  write(own + "memory.high", "max\n");
  write(own + "memory.current", mib(95));
  write(own + "memory.stat", "file_dirty " + pages(40) + "file_writeback " + pages(10) + "inactive_file " + mib(5) +
                                 "active_file " + mib(10));
  const load_reading seen = read();
  EXPECT_EQ(seen.cpu_quota, 1.5);
  EXPECT_DOUBLE_EQ(seen.cpu_time, 2.5);
  EXPECT_DOUBLE_EQ(seen.io_wait_time, 0.7);
  EXPECT_DOUBLE_EQ(seen.memory_stall_time, 0.3);
  EXPECT_DOUBLE_EQ(seen.dirty_ratio, 0.5);
  EXPECT_DOUBLE_EQ(seen.memory_use, 0.8);
}

TEST_F(load_solo, a_full_parent_counts) {
  join("0::/pod/app\n", v2_mount());
  write("sys/fs/cgroup/pod/memory.high", mib(200));
  write("sys/fs/cgroup/pod/memory.current", mib(190));
  write("sys/fs/cgroup/pod/app/memory.max", "max\n");
  write("sys/fs/cgroup/pod/app/memory.current", mib(10));
  EXPECT_DOUBLE_EQ(read().memory_use, 0.95);
}

TEST_F(load_solo, version_1_has_a_hierarchy_for_each_controller) {
  join("4:memory:/job\n2:cpu,cpuacct:/other\n", v1_mount("cpu,cpuacct") + v1_mount("memory"));
  write("sys/fs/cgroup/cpu,cpuacct/other/cpuacct.usage", "3000000000\n");
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
  write("sys/fs/cgroup/memory/job/memory.limit_in_bytes", mib(500));
  write("sys/fs/cgroup/memory/job/memory.usage_in_bytes", mib(400));
  write("sys/fs/cgroup/memory/job/memory.stat",
        "dirty 1\ninactive_file 1\ntotal_dirty " + pages(50) + "total_writeback 0\ntotal_inactive_file " + mib(100));
  const load_reading seen = read();
  EXPECT_DOUBLE_EQ(seen.cpu_time, 3);
  EXPECT_DOUBLE_EQ(seen.io_wait_time, ticks(200));
  EXPECT_DOUBLE_EQ(seen.dirty_ratio, 0.1);
  EXPECT_DOUBLE_EQ(seen.memory_use, 0.6);
}

TEST_F(load_solo, odd_files_count_as_no_load) {
  join("0::/\n", v2_mount());
  for (const char* const text : {"", "cpu", "usage_usec", "cpu -1 x\nMemTotal: 0\nsome total=", "0\n"}) {
    for (const char* const file : {"proc/stat", "proc/meminfo", "proc/vmstat", "sys/fs/cgroup/cpu.stat",
                                   "sys/fs/cgroup/io.pressure", "sys/fs/cgroup/memory.max"}) {
      write(file, text);
    }
    const load_reading seen = read();
    EXPECT_EQ(seen.cpu_time + seen.io_wait_time + seen.dirty_ratio + seen.memory_use, 0) << text;
  }
}

TEST_F(load_solo, the_real_files_show_this_process_computing) {
  const load_gauge gauge;
  const load_reading before = gauge.read();
  for (const double start = weft::os::process_cpu_time(); weft::os::process_cpu_time() < start + 0.06;) spin_for(1ms);
  EXPECT_GT(gauge.read().cpu_time, before.cpu_time + 0.02);
  EXPECT_GT(before.memory_use, 0);
}

}  // namespace
}  // namespace weft_test
