// The CPU quota, on made-up trees laid out as Docker, Kubernetes and systemd lay out the real ones.
#include "os/cgroup.hpp"

#include <gtest/gtest.h>
#include <sys/stat.h>

#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <string_view>

#include "os/made_up_tree.hpp"

namespace {

namespace fs = std::filesystem;
using weft::os::default_procs;
using weft_test::made_up_tree;
using weft_test::other_mounts;
using weft_test::v1_mount;
using weft_test::v2_mount;

class cgroup : public made_up_tree {
 protected:
  void limit_v2(const std::string& level, std::string_view text) const {
    write("sys/fs/cgroup/" + level + "/cpu.max", text);
  }

  void limit_v1(const std::string& level, std::string_view quota, std::string_view period = "100000\n") const {
    write("sys/fs/cgroup/" + level + "/cpu.cfs_quota_us", quota);
    write("sys/fs/cgroup/" + level + "/cpu.cfs_period_us", period);
  }

  [[nodiscard]] std::optional<double> quota() const { return weft::os::cpu_quota(root()); }
};

TEST_F(cgroup, docker_v2_in_a_private_namespace) {
  join("0::/\n", v2_mount());
  limit_v2("", "150000 100000\n");
  EXPECT_EQ(quota(), 1.5);
}

TEST_F(cgroup, docker_v2_in_the_hosts_namespace) {
  join("0::/system.slice/docker-4f2a.scope\n", v2_mount());
  limit_v2("system.slice", "max 100000\n");
  limit_v2("system.slice/docker-4f2a.scope", "25000 50000\n");
  limit_v2("system.slice/docker-other.scope", "1000 100000\n");
  EXPECT_EQ(quota(), 0.5);
}

TEST_F(cgroup, docker_v1_mounts_the_containers_own_cgroup) {
  join("5:cpuset:/docker/4f2a\n4:cpu,cpuacct:/docker/4f2a\n1:name=systemd:/docker/4f2a\n",
       v1_mount("cpuset", "/docker/4f2a") + v1_mount("cpu,cpuacct", "/docker/4f2a"));
  limit_v1("cpu,cpuacct", "300000\n");
  limit_v1("cpu,cpuacct/docker/4f2a", "1000\n");  // a child that happens to repeat the path
  EXPECT_EQ(quota(), 3.0);
}

TEST_F(cgroup, kubernetes_v2_takes_the_tightest_level) {
  const std::string pod = "kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod81.slice";
  const std::string container = pod + "/cri-containerd-9c.scope";
  join("0::/" + container + "\n", v2_mount());
  limit_v2("kubepods.slice", "1600000 100000\n");
  limit_v2(pod, "250000 100000\n");
  limit_v2(container, "max 100000\n");
  EXPECT_EQ(quota(), 2.5);
  limit_v2(container, "400000 100000\n");
  EXPECT_EQ(quota(), 2.5);
  limit_v2(container, "400000 200000\n");
  EXPECT_EQ(quota(), 2.0);
}

TEST_F(cgroup, kubernetes_v1_with_a_limit_on_the_pod_only) {
  join("3:cpuacct,cpu:/kubepods/burstable/pod81/9c\n", v1_mount("cpuacct,cpu"));
  limit_v1("cpuacct,cpu", "-1\n");
  limit_v1("cpuacct,cpu/kubepods/burstable/pod81", "50000\n");
  limit_v1("cpuacct,cpu/kubepods/burstable/pod81/9c", "-1\n");
  EXPECT_EQ(quota(), 0.5);
}

TEST_F(cgroup, a_path_may_hold_colons) {
  join("0::/system.slice/kubepods-pod81.slice:cri-containerd:9c\n", v2_mount());
  limit_v2("system.slice/kubepods-pod81.slice:cri-containerd:9c", "200000 100000\n");
  EXPECT_EQ(quota(), 2.0);
}

TEST_F(cgroup, systemd_slice_limits_a_service_without_the_controller) {
  join("0::/batch\\x2djobs.slice/report.service\n", v2_mount());
  limit_v2("batch\\x2djobs.slice", "75000 100000\n");
  EXPECT_EQ(quota(), 0.75);
}

TEST_F(cgroup, systemd_hybrid_prefers_v1_in_either_order) {
  const std::string mounts = v2_mount("/", "/sys/fs/cgroup/unified") + v1_mount("cpu,cpuacct");
  limit_v2("unified/a.service", "100000 100000\n");
  limit_v1("cpu,cpuacct/a.service", "400000\n");
  join("4:cpu,cpuacct:/a.service\n0::/a.service\n", mounts);
  EXPECT_EQ(quota(), 4.0);
  join("0::/a.service\n4:cpu,cpuacct:/a.service\n", mounts);
  EXPECT_EQ(quota(), 4.0);
  limit_v1("cpu,cpuacct/a.service", "-1\n");
  EXPECT_EQ(quota(), std::nullopt);
}

TEST_F(cgroup, cpuset_and_cpuacct_are_not_cpu) {
  const std::string mounts = v1_mount("cpuset") + v1_mount("cpuacct") + v1_mount("cpu");
  limit_v1("cpuset/a", "100000\n");
  limit_v1("cpuacct/a", "100000\n");
  limit_v1("cpu/a", "600000\n");
  join("6:cpuset:/a\n5:cpuacct:/a\n", mounts);
  EXPECT_EQ(quota(), std::nullopt);
  join("6:cpuset:/b\n5:cpuacct:/b\n4:cpu:/a\n", mounts);
  EXPECT_EQ(quota(), 6.0);
}

TEST_F(cgroup, mountinfo_escapes_are_decoded) {
  join("0::/my jobs\\x/leaf\n", v2_mount("/my\\040jobs\\134x", "/mnt/control\\040groups"));
  write("mnt/control groups/leaf/cpu.max", "300000 100000\n");
  EXPECT_EQ(quota(), 3.0);
}

TEST_F(cgroup, a_mounts_root_matches_whole_names_only) {
  join("0::/docker/4f2a\n", v2_mount("/docker/4f"));
  limit_v2("", "100000 100000\n");
  limit_v2("2a", "100000 100000\n");
  EXPECT_EQ(quota(), std::nullopt);
}

TEST_F(cgroup, nothing_above_the_mount_point_is_read) {
  join("0::/\n", v2_mount());
  limit_v2("", "max 100000\n");
  write("sys/fs/cpu.max", "100000 100000\n");
  EXPECT_EQ(quota(), std::nullopt);
}

TEST_F(cgroup, every_mount_of_the_hierarchy_counts) {
  join("0::/pod/app\n", v2_mount("/pod/app") + v2_mount("/", "/host/cgroup"));
  limit_v2("", "800000 100000\n");
  write("host/cgroup/pod/cpu.max", "300000 100000\n");
  EXPECT_EQ(quota(), 3.0);
}

TEST_F(cgroup, a_cgroup_outside_the_namespace_needs_a_mount_that_shows_it) {
  limit_v2("", "500000 100000\n");
  limit_v2("sibling", "300000 100000\n");
  write("sys/fs/sibling/cpu.max", "100000 100000\n");
  join("0::/../sibling\n", v2_mount());
  EXPECT_EQ(quota(), std::nullopt);
  join("0::/../sibling\n", v2_mount("/.."));
  EXPECT_EQ(quota(), 3.0);
}

TEST_F(cgroup, follows_a_changed_limit_and_a_move) {
  join("0::/a\n", v2_mount());
  limit_v2("a", "200000 100000\n");
  limit_v2("b", "700000 100000\n");
  EXPECT_EQ(quota(), 2.0);
  limit_v2("a", "max 100000\n");
  EXPECT_EQ(quota(), std::nullopt);
  join("0::/b\n", v2_mount());
  EXPECT_EQ(quota(), 7.0);
}

TEST_F(cgroup, tolerates_spaces_line_ends_and_odd_lines) {
  join("\r\nnonsense\n7:cpu\n 0::/a \r\n", "- cgroup2\n\n 30  24 0:26 /\t/sys/fs/cgroup rw - cgroup2  rw \r\n");
  for (const char* text : {"300000 100000", "  300000 \t 100000 \r\n\n"}) {
    limit_v2("a", text);
    EXPECT_EQ(quota(), 3.0) << text;
  }
  join("4:cpu:/a", v1_mount("cpu"));
  limit_v1("cpu/a", " 200000", "100000\r\n");
  EXPECT_EQ(quota(), 2.0);
}

TEST_F(cgroup, finds_its_mount_among_thousands) {
  std::string mounts;
  for (int i = 0; i < 2000; ++i) mounts += other_mounts;
  join("0::/\n", mounts + v2_mount());
  limit_v2("", "200000 100000\n");
  EXPECT_EQ(quota(), 2.0);
}

TEST_F(cgroup, an_odd_limit_leaves_the_parents) {
  join("0::/a\n", v2_mount());
  limit_v2("", "800000 100000\n");
  for (const char* text : {"", "100000", "0 100000", "100000 0", "-5 100000", "1e5 100000", "100000x 100000", "nan 1",
                           "1 2 3", "1 99999999999999999999999"}) {
    limit_v2("a", text);
    EXPECT_EQ(quota(), 8.0) << text;
  }
}

TEST_F(cgroup, an_unreadable_limit_leaves_the_parents) {
  join("0::/directory/fifo/loop/endless\n", v2_mount());
  limit_v2("", "800000 100000\n");
  fs::create_directory(place("sys/fs/cgroup/directory/cpu.max"));
  ASSERT_EQ(::mkfifo(place("sys/fs/cgroup/directory/fifo/cpu.max").c_str(), 0600), 0);
  fs::create_symlink("cpu.max", place("sys/fs/cgroup/directory/fifo/loop/cpu.max"));
  fs::create_symlink("/dev/zero", place("sys/fs/cgroup/directory/fifo/loop/endless/cpu.max"));
  EXPECT_EQ(quota(), 8.0);
}

TEST_F(cgroup, no_quota_without_a_membership_or_a_mount) {
  limit_v2("", "100000 100000\n");
  EXPECT_EQ(quota(), std::nullopt);
  join("", v2_mount());
  EXPECT_EQ(quota(), std::nullopt);
  join("0::/\n", "");
  EXPECT_EQ(quota(), std::nullopt);
}

TEST(default_procs, is_the_quota_rounded_up_between_two_and_the_cpus) {
  EXPECT_EQ(default_procs(8, std::nullopt), 8);
  EXPECT_EQ(default_procs(8, 0.5), 2);
  EXPECT_EQ(default_procs(8, 2.0), 2);
  EXPECT_EQ(default_procs(8, 2.01), 3);
  EXPECT_EQ(default_procs(8, 1e19), 8);
  EXPECT_EQ(default_procs(1, 0.5), 1);
  EXPECT_EQ(default_procs(0, std::nullopt), 1);
}

}  // namespace
