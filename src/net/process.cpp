// Child processes: posix_spawn starts one, and its pidfd, which is in the poller, is how it is awaited and signalled.
#include <weft/process.hpp>

#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>

#include <weft/thread.hpp>

#include "net/file_descriptor.hpp"
#include "os/log.hpp"

namespace weft {
namespace {

using detail::file_descriptor;
using detail::system_failure;

constexpr int standard_descriptors = 3;

bool has_nul(const std::vector<std::string>& texts) noexcept {
  return std::ranges::any_of(texts, [](const std::string& text) { return text.contains('\0'); });
}

std::vector<char*> c_strings(const std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  std::ranges::transform(texts, pointers.begin(),
                         [](const std::string& text) { return const_cast<char*>(text.c_str()); });
  return pointers;
}

// One call of posix_spawn. The first error stands, and spawn() returns it.
class launch {
 public:
  launch() noexcept {
    posix_spawn_file_actions_init(&actions_);
    posix_spawnattr_init(&attributes_);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes_, &signals);
    sigaddset(&signals, SIGPIPE);
    posix_spawnattr_setsigdefault(&attributes_, &signals);
    posix_spawnattr_setflags(&attributes_, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  }
  launch(const launch&) = delete;
  launch& operator=(const launch&) = delete;
  ~launch() {
    posix_spawnattr_destroy(&attributes_);
    posix_spawn_file_actions_destroy(&actions_);
  }

  // Returns the parent's end, if there is a pipe.
  file connect(int target, stdio how) {
    if (how == stdio::null) note(posix_spawn_file_actions_addopen(&actions_, target, "/dev/null", O_RDWR, 0));
    if (how == stdio::out) note(posix_spawn_file_actions_adddup2(&actions_, STDOUT_FILENO, target));
    if (how != stdio::pipe) return {};
    result<file> ours = connect_pipe(target);
    if (ours) return std::move(*ours);
    note(ours.error().value());
    return {};
  }

  result<pid_t> spawn(const std::vector<std::string>& command, const process_options& options) {
    if (!options.directory.empty()) note(posix_spawn_file_actions_addchdir_np(&actions_, options.directory.c_str()));
    note(posix_spawn_file_actions_addclosefrom_np(&actions_, standard_descriptors));
    if (error_ != 0) return system_failure(error_);
    const std::vector<char*> arguments = c_strings(command);
    const std::vector<char*> entries = options.environment ? c_strings(*options.environment) : std::vector<char*>{};
    pid_t id = 0;
    // The thread sleeps until the child has called exec.
    note(blocking([&] {
      return posix_spawnp(&id, arguments[0], &actions_, &attributes_, arguments.data(),
                          options.environment ? entries.data() : environ);
    }));
    child_ends_.clear();
    if (error_ != 0) return system_failure(error_);
    return id;
  }

 private:
  void note(int error) noexcept {
    if (error_ == 0) error_ = error;
  }

  result<file> connect_pipe(int target) {
    auto ends = detail::open_pipe();
    if (!ends) return std::unexpected{ends.error()};
    auto& [theirs, ours] = *ends;
    if (target != STDIN_FILENO) std::swap(theirs, ours);
    // A parent that has closed its standard descriptors gets those numbers, and another action would overwrite them.
    if (theirs.get() < standard_descriptors) {
      const int higher = fcntl(theirs.get(), F_DUPFD_CLOEXEC, standard_descriptors);
      if (higher < 0) return system_failure(errno);
      theirs = file_descriptor{higher};
    }
    note(posix_spawn_file_actions_adddup2(&actions_, theirs.get(), target));
    child_ends_.push_back(std::move(theirs));
    return file::adopt(ours.release());
  }

  posix_spawn_file_actions_t actions_{};
  posix_spawnattr_t attributes_{};
  std::vector<file_descriptor> child_ends_;
  int error_ = 0;
};

// It takes long only for a child that could not be killed.
void collect(pid_t id) noexcept { TEMP_FAILURE_RETRY(waitpid(id, nullptr, 0)); }

}  // namespace

struct process::child {
  static constexpr exit_status running{.code = -1, .signal = 0};

  ~child() {
    const os::errno_keeper keeper;
    // If the signal finds no process, the child has been collected, and its id may be another's by now.
    const result<void> killed = send(SIGKILL);
    // One that may not be killed could be waiting for these.
    for (const file* end : {&in, &out, &err}) static_cast<void>(end->close());
    if (killed || killed.error() == std::errc::operation_not_permitted) collect(id);
  }

  result<void> send(int signal) const noexcept {
    return pidfd.control([=](int number) { return syscall(SYS_pidfd_send_signal, number, signal, nullptr, 0); });
  }

  // As a system call on the non-blocking pidfd. Callers take turns.
  int try_collect(int number) noexcept {
    if (status.load() != running) return 0;
    siginfo_t info{};
    if (waitid(P_PIDFD, static_cast<id_t>(number), &info, WEXITED) != 0) return -1;
    status = info.si_code == CLD_EXITED ? exit_status{.code = info.si_status} : exit_status{-1, info.si_status};
    return 0;
  }

  pid_t id = 0;
  detail::pollable pidfd;
  std::atomic<exit_status> status{running};
  file in;
  file out;
  file err;
};

result<process> process::start(const std::vector<std::string>& command, const process_options& options) {
  if (command.empty()) detail::throw_usage_error("weft: a process's command needs at least the program's name");
  if (options.in == stdio::out || options.out == stdio::out) {
    detail::throw_usage_error("weft: only a process's `err` can be stdio::out");
  }
  if (has_nul(command) || (options.environment && has_nul(*options.environment)) || options.directory.contains('\0')) {
    return system_failure(EINVAL);
  }
  const os::errno_keeper keeper;
  auto started = std::make_unique<child>();
  launch plan;
  started->in = plan.connect(STDIN_FILENO, options.in);
  started->out = plan.connect(STDOUT_FILENO, options.out);
  started->err = plan.connect(STDERR_FILENO, options.err);
  const result<pid_t> id = plan.spawn(command, options);
  if (!id) return std::unexpected{id.error()};

  const auto opened = static_cast<int>(syscall(SYS_pidfd_open, *id, 0));
  result<detail::pollable> pidfd = opened < 0 ? system_failure(errno) : detail::pollable::adopt(opened);
  if (!pidfd) {
    if (pidfd.error() != std::errc::no_such_process && ::kill(*id, SIGKILL) == 0) collect(*id);
    return std::unexpected{pidfd.error()};
  }
  started->id = *id;
  started->pidfd = std::move(*pidfd);
  return process{std::move(started)};
}

process::process(std::unique_ptr<child> started) noexcept : child_(std::move(started)) {}
process::process(process&&) noexcept = default;
process& process::operator=(process&&) noexcept = default;
process::~process() = default;

process::child& process::get() const {
  if (!child_) detail::throw_usage_error("weft: this process object was moved from");
  return *child_;
}

result<exit_status> process::wait(const context& ctx) const {
  child& awaited = get();
  const result<std::size_t> ended =
      awaited.pidfd.retry(ctx, detail::direction::read, [&](int number) { return awaited.try_collect(number); });
  if (!ended) return std::unexpected{ended.error()};
  return awaited.status.load();
}

result<void> process::kill(int signal) const { return get().send(signal); }
pid_t process::id() const { return get().id; }
file& process::in() const { return get().in; }
file& process::out() const { return get().out; }
file& process::err() const { return get().err; }

}  // namespace weft
