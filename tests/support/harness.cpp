// The fixture's checks, peers, and the launching of test programs.
#include "support/harness.hpp"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <sstream>

namespace weft_test {
namespace {

bool goroutine_is_parked(std::uint64_t id) {
  const std::string status = dumped_status(id);
  return !status.empty() && !status.starts_with("runn") && !status.starts_with("syscall");
}

bool thread_is_asleep(pid_t thread) { return first_line(task_directory(thread) / "stat").contains(") S "); }

std::vector<std::string> environment_with(const std::vector<std::string>& settings) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  for (const std::string& setting : settings) {
    const std::string prefix = setting.substr(0, setting.find('=')) + '=';
    std::erase_if(entries, [&](const std::string& entry) { return entry.starts_with(prefix); });
    if (setting.contains('=')) entries.push_back(setting);
  }
  return entries;
}

std::vector<char*> c_strings(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::ranges::transform(strings, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

std::string read_and_close(int descriptor) {
  std::ostringstream text;
  text << std::ifstream{"/proc/self/fd/" + std::to_string(descriptor)}.rdbuf();
  close(descriptor);
  return text.str();
}

int await_exit(pid_t child) {
  int status = 0;
  if (!eventually([&] { return waitpid(child, &status, WNOHANG) == child; }, 3 * patience)) {
    ADD_FAILURE() << "the program hung";
    kill(child, SIGKILL);
    waitpid(child, &status, 0);
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

testing::AssertionResult verdict(bool passed, const outcome& result) {
  return testing::AssertionResult{passed} << "status " << result.status << "\nstdout: " << result.out
                                          << "\nstderr: " << result.err.substr(0, 8000);
}

}  // namespace

void runtime_test::SetUp() {
  weft::run([] { weft::sleep_for(1us); });  // The runtime's own descriptors are no leak.
  goroutines_ = weft::goroutine_count();
  descriptors_ = open_descriptors();
  procs_ = weft::max_procs();
}

void runtime_test::TearDown() {
  EXPECT_TRUE(eventually([&] { return weft::goroutine_count() <= goroutines_; })) << weft::debug::goroutine_dump();
  EXPECT_TRUE(eventually([&] { return open_descriptors() <= descriptors_; })) << "a descriptor leaked";
  weft::set_max_procs(procs_);
}

void one_processor_test::SetUp() {
  runtime_test::SetUp();
  weft::set_max_procs(1);
}

peer::peer(std::move_only_function<void()> body) {
  auto announced = [this, run = std::move(body)]() mutable {
    goroutine_id_ = weft::goroutine_id();
    thread_id_ = gettid();
    run();
    finished_ = true;
  };
  if (weft::goroutine_id() != 0) {
    goroutine_ = weft::async(std::move(announced));
  } else {
    thread_ = std::thread{std::move(announced)};
  }
}

peer::~peer() { join(); }

void peer::join() {
  if (goroutine_.valid()) goroutine_.get();
  if (thread_.joinable()) thread_.join();
}

void peer::await_parked() const {
  // A thread also sleeps for a moment in malloc or in a sanitizer, so it has to be seen asleep several times.
  int times_asleep = 0;
  EXPECT_TRUE(eventually([&] {
    if (finished_) return true;
    if (thread_id_ == 0) return false;
    if (goroutine_id_ != 0) return goroutine_is_parked(goroutine_id_);
    times_asleep = thread_is_asleep(thread_id_) ? times_asleep + 1 : 0;
    return times_asleep == 5;
  }));
  EXPECT_FALSE(finished_) << "the peer returned where it should have waited";
}

std::string dumped_status(std::uint64_t id) {
  const std::string dump = '\n' + weft::debug::goroutine_dump();
  const std::string header = "\ngoroutine " + std::to_string(id) + " [";
  const std::size_t found = dump.find(header);
  if (found == std::string::npos) return {};
  const std::size_t begin = found + header.size();
  return dump.substr(begin, dump.find(']', begin) - begin);
}

outcome run_program(std::vector<std::string> command, const std::vector<std::string>& settings) {
  const int out = memfd_create("stdout", MFD_CLOEXEC);
  const int err = memfd_create("stderr", MFD_CLOEXEC);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, err, STDERR_FILENO);
  std::vector<std::string> environment = environment_with(settings);
  pid_t child = 0;
  const int error = posix_spawn(&child, command.front().c_str(), &actions, nullptr, c_strings(command).data(),
                                c_strings(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  EXPECT_EQ(error, 0) << "cannot start " << command.front();
  const int status = error == 0 ? await_exit(child) : -1;
  return {.status = status, .out = read_and_close(out), .err = read_and_close(err)};
}

outcome run_scenario(const std::string& name, const std::vector<std::string>& settings) {
  return run_program({WEFT_SCENARIO_PROGRAM, name}, settings);
}

testing::AssertionResult clean(const outcome& result) {
  return verdict(result.status == 0 && result.err.empty(), result);
}

testing::AssertionResult warned_once(const outcome& result, std::string_view subject) {
  const bool one_line = result.err.starts_with("weft: ") && std::ranges::count(result.err, '\n') == 1;
  return verdict(result.status == 0 && one_line && result.err.contains(subject), result);
}

testing::AssertionResult died_saying(const outcome& result, const std::vector<std::string>& words) {
  const bool said = std::ranges::all_of(words, [&](const std::string& word) { return result.err.contains(word); });
  return verdict(result.status != 0 && result.err.contains("weft: ") && said, result);
}

void expect_gives_up(const std::function<std::error_code(const weft::context&)>& wait) {
  EXPECT_EQ(wait(ended_context()), std::errc::operation_canceled);
  EXPECT_EQ(wait(brief_context()), std::errc::timed_out);
  auto context = live_context();
  const parked_peer waiter{[&] { EXPECT_EQ(wait(context), std::errc::operation_canceled); }};
  context.cancel();
}

}  // namespace weft_test
