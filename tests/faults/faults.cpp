// The table of faults, and the filters that carry them out.
#include "faults/faults.hpp"

#include <grp.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

namespace weft_test {
namespace {

// The call returns `error`, or 0 if that is 0, without running: always, or if (argument & mask) == value.
struct refusal {
  std::uint32_t call;
  std::uint32_t error;
  std::uint32_t argument = 0;
  std::uint32_t mask = 0;
  std::uint32_t value = 0;
};

constexpr std::uint32_t all_bits = ~0U;
constexpr std::uint32_t sign_bit = 1U << 31U;
constexpr std::uint32_t guard_install = 102;
#ifdef SYS_epoll_wait
constexpr std::uint32_t epoll_wait_call = SYS_epoll_wait;
#else
constexpr std::uint32_t epoll_wait_call = SYS_epoll_pwait;
#endif

const std::map<std::string_view, std::vector<refusal>> faults{
    // Not the mappings of the dynamic loader, without which no program starts.
    {"mmap", {{SYS_mmap, ENOMEM, 3, MAP_NORESERVE, MAP_NORESERVE}}},
    {"munmap", {{SYS_munmap, ENOMEM}}},
    {"madvise", {{SYS_madvise, EPERM}, {SYS_process_madvise, EPERM}}},
    {"madvise_ignored", {{SYS_madvise, 0}, {SYS_process_madvise, ENOSYS}}},
    {"process_madvise", {{SYS_process_madvise, ENOSYS}}},
    {"mprotect", {{SYS_madvise, EPERM}, {SYS_process_madvise, EPERM}, {SYS_mprotect, EPERM, 2, all_bits, PROT_NONE}}},
    // Before Linux 6.13 there are no light guards, and no descriptor stands for the caller's own process.
    {"old_kernel",
     {{SYS_madvise, EINVAL, 2, all_bits, guard_install}, {SYS_process_madvise, EBADF, 0, sign_bit, sign_bit}}},
    {"threads", {{SYS_clone3, EAGAIN}, {SYS_clone, EAGAIN}}},
    {"timer_create", {{SYS_timer_create, EAGAIN}}},
    {"timer_settime", {{SYS_timer_settime, EPERM}}},
    {"cpu_clocks", {{SYS_clock_gettime, EINVAL, 0, sign_bit, sign_bit}}},
    {"membarrier", {{SYS_membarrier, ENOSYS}}},
    {"epoll_create", {{SYS_epoll_create1, EMFILE}}},
    {"epoll_ctl", {{SYS_epoll_ctl, ENOSPC}}},
    {"epoll_wait", {{epoll_wait_call, EPERM}}},
    {"eventfd", {{SYS_eventfd2, EMFILE}}},
    {"timerfd_create", {{SYS_timerfd_create, EMFILE}}},
    {"timerfd_settime", {{SYS_timerfd_settime, EPERM}}},
    {"io_uring_setup", {{SYS_io_uring_setup, ENOSYS}}},
    {"io_uring_enter", {{SYS_io_uring_enter, EPERM}}},
    {"scheduling",
     {{SYS_sched_getaffinity, EPERM}, {SYS_sched_setaffinity, EPERM}, {SYS_sched_setattr, EPERM}, {SYS_prctl, EPERM}}},
    {"no_proc", {}},
    {"not_root", {}},
};

void need(bool granted, const char* what) {
  if (granted) return;
  std::perror(what);
  std::_Exit(fault_unavailable);
}

// The tests make only native calls, so the filter does not look at the architecture.
void refuse(const std::vector<refusal>& refusals) {
  std::vector<sock_filter> steps;
  for (const refusal& each : refusals) {
    const auto low_word = static_cast<std::uint32_t>(offsetof(seccomp_data, args) + 8 * each.argument);
    steps.insert(steps.end(), {{BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, nr)},
                               {BPF_JMP | BPF_JEQ | BPF_K, 0, 4, each.call},
                               {BPF_LD | BPF_W | BPF_ABS, 0, 0, low_word},
                               {BPF_ALU | BPF_AND | BPF_K, 0, 0, each.mask},
                               {BPF_JMP | BPF_JEQ | BPF_K, 0, 1, each.value},
                               {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ERRNO | each.error}});
  }
  steps.push_back({BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW});
  const sock_fprog filter{static_cast<unsigned short>(steps.size()), steps.data()};
  need(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0, "prctl");
  need(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter) == 0, "seccomp");
}

// A build tree under root's home is closed to other users. Only then is one right kept: to read any file.
void become_nobody() {
  constexpr uid_t nobody = 65534;
  if (geteuid() != 0) return;
  std::array<char, 4096> program{};
  need(readlink("/proc/self/exe", program.data(), program.size() - 1) > 0, "readlink");
  need(prctl(PR_SET_KEEPCAPS, 1) == 0 && setgroups(0, nullptr) == 0 && setgid(nobody) == 0 && setuid(nobody) == 0,
       "setuid");
  need(chdir("/var/tmp") == 0, "chdir");  // the tests make files in their working directory
  if (access(program.data(), X_OK) == 0) return;
  constexpr std::uint32_t right = 1U << unsigned{CAP_DAC_READ_SEARCH};
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  const std::array<__user_cap_data_struct, 2> rights{{{right, right, right}, {}}};
  need(syscall(SYS_capset, &header, rights.data()) == 0 &&
           prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, CAP_DAC_READ_SEARCH, 0, 0) == 0,
       "capset");
}

}  // namespace

void prepare_fault(std::string_view name) {
  if (!faults.contains(name)) {
    std::fputs("no such fault; there are:", stderr);
    for (const auto& [known, refusals] : faults) std::fprintf(stderr, " %s", std::string{known}.c_str());
    std::fputs("\n", stderr);
    std::_Exit(2);
  }
  if (name != "no_proc") return;
  // Mounts of its own, which no other process sees.
  need(unshare(geteuid() == 0 ? CLONE_NEWNS : CLONE_NEWNS | CLONE_NEWUSER) == 0, "unshare");
  need(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0, "mount");
}

void inject_fault(std::string_view name) {
  if (name == "no_proc") return need(mount("none", "/proc", "tmpfs", MS_RDONLY, nullptr) == 0, "mount");
  if (name == "not_root") return become_nobody();
  refuse(faults.at(name));
}

}  // namespace weft_test
