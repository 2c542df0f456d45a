// A fixture with a folder that stands for "/", in which tests write the files of /proc and of cgroups.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <string_view>

#include "support/scratch_folder.hpp"

namespace weft_test {

inline constexpr std::string_view other_mounts =
    "22 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw\n"
    "23 22 0:21 / /proc rw,nosuid,nodev,noexec,relatime shared:12 - proc proc rw\n";

inline std::string v2_mount(const std::string& root = "/", const std::string& point = "/sys/fs/cgroup") {
  return "30 24 0:26 " + root + " " + point + " rw,nosuid,relatime shared:4 master:2 - cgroup2 cgroup2 rw,nsdelegate\n";
}

inline std::string v1_mount(const std::string& controllers, const std::string& root = "/") {
  return "35 24 0:31 " + root + " /sys/fs/cgroup/" + controllers + " ro,relatime - cgroup cgroup rw," + controllers +
         "\n";
}

class made_up_tree : public testing::Test, protected scratch_folder {
 protected:
  void join(std::string_view cgroups, const std::string& mounts) const {
    write("proc/self/cgroup", cgroups);
    write("proc/self/mountinfo", std::string{other_mounts} + mounts);
  }
};

}  // namespace weft_test
