// The CPU profiler: a timer on each thread's CPU clock, and a thread that gives new threads theirs.
//
// Invariant: `active` is the one sampling there is, from before its first timer until its last sample has been added.
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <map>
#include <set>

#include <weft/debug/profile.hpp>

#include "diag/caller.hpp"
#include "diag/sampler.hpp"
#include "os/log.hpp"
#include "os/text.hpp"
#include "preempt/supply.hpp"
#include "preempt/suspend.hpp"
#include "profiling/sample_table.hpp"
#include "profiling/sources.hpp"
#include "sched/lifetime.hpp"

namespace weft::detail {
namespace {

constexpr nanos sampling_period = 10 * os::millisecond;
// A new thread goes unsampled for about this long at most. The list is read only if the threads have changed.
constexpr nanos check_period = 20 * os::millisecond;
// One of the program's threads may have replaced another, which no count shows.
constexpr int checks_between_lists = 10;

constinit std::atomic<cpu_sampling*> active{nullptr};

std::error_code last_error() noexcept { return {errno, std::system_category()}; }

}  // namespace

class cpu_sampling {
 public:
  cpu_sampling() noexcept { random_.seed(static_cast<std::uint64_t>(began_)); }
  cpu_sampling(const cpu_sampling&) = delete;
  cpu_sampling& operator=(const cpu_sampling&) = delete;
  ~cpu_sampling() { stop(); }

  [[nodiscard]] std::error_code start() {
    // Then its signal can be the runtime's, whatever the program does with SIGPROF.
    {
      const scope entered{call::stays};
      sched::ensure_started();
    }
    const race::hidden hidden;
    if (!preempt::kernel_defers_timer_signals()) return debug::profile_errc::kernel_too_old;
    if (cpu_sampling* none = nullptr; !active.compare_exchange_strong(none, this)) {
      return debug::profile_errc::already_running;
    }
    diag::set_sample_sink([](const diag::trace& stack, int periods) noexcept {
      active.load()->table_.add(stack, diag::calling_record(), periods, periods * sampling_period);
    });
    if (const std::error_code failed = follow_threads()) return failed;
    is_watched_.store(true);
    const int error = os::start_thread(watch_threads, this);
    if (error != 0) is_watched_.store(false);
    return {error, std::system_category()};
  }

  [[nodiscard]] debug::profile finish() {
    stop();
    const std::chrono::nanoseconds length{os::now() - began_};
    const auto start_time = std::chrono::system_clock::now() - length;
    debug::profile taken = profiling::make_profile(debug::profile_kind::cpu, table_.samples(diag::inner_frames::kept));
    taken.period = sampling_period;
    taken.time = start_time;
    taken.duration = length;
    return taken;
  }

 private:
  void stop() noexcept {
    const race::hidden hidden;
    if (active.load() != this) return;
    stopping_.ring();
    for (unsigned round = 0; is_watched_.load(); ++round) real_atomics::back_off(round);
    timers_.clear();
    diag::set_sample_sink(nullptr);
    active.store(nullptr);
  }

  static void* watch_threads(void* argument) noexcept {
    const race::hidden hidden;
    cpu_sampling& self = *static_cast<cpu_sampling*>(argument);
    os::name_this_thread("weft-profiler");
    std::pair<std::uint64_t, std::optional<int>> listed;
    for (int checks = 1; !self.stopping_.wait(os::now() + check_period); ++checks) {
      const std::pair counts{preempt::threads_created(), os::process_thread_count()};
      if (std::exchange(listed, counts) == counts && checks % checks_between_lists != 0) continue;
      static_cast<void>(self.follow_threads());  // a thread that gets no timer is tried again
    }
    self.is_watched_.store(false);
    return nullptr;
  }

  // Fails if no thread has a timer afterwards.
  std::error_code follow_threads() {
    const os::errno_keeper keeper;
    std::error_code error;
    std::set<pid_t> threads;
    for (std::filesystem::directory_iterator each{"/proc/self/task", error}; each != end(each); each.increment(error)) {
      threads.insert(static_cast<pid_t>(os::whole_number<unsigned>(each->path().filename().native()).value_or(0)));
    }
    if (error) return error;
    std::erase_if(timers_, [&](const auto& each) { return !threads.contains(each.first); });
    for (const pid_t thread : threads) {
      if (!timers_.contains(thread) && !os::takes_signal(thread, SIGURG)) continue;
      // A random phase samples threads that compute for less than a period in proportion too.
      const nanos phase = 1 + random_.below(static_cast<std::uint32_t>(sampling_period));
      const auto timer = timers_.try_emplace(thread, thread, diag::periodic_cookie(), phase, sampling_period).first;
      if (timer->second.is_armed()) continue;
      error = last_error();
      timers_.erase(timer);
    }
    return timers_.empty() ? error : std::error_code{};
  }

  const nanos began_ = os::now();
  profiling::sample_table table_;
  // The watching thread's, while there is one.
  std::map<pid_t, diag::thread_timer> timers_;
  os::random_source random_;
  os::bell stopping_;
  std::atomic<bool> is_watched_{false};
};

}  // namespace weft::detail

namespace weft::debug {

result<cpu_profiler> cpu_profiler::start() {
  auto sampling = std::make_unique<detail::cpu_sampling>();
  if (const std::error_code failed = sampling->start()) return std::unexpected{failed};
  return cpu_profiler{std::move(sampling)};
}

cpu_profiler::cpu_profiler(std::unique_ptr<detail::cpu_sampling> sampling) noexcept : sampling_(std::move(sampling)) {}
cpu_profiler::cpu_profiler(cpu_profiler&& other) noexcept = default;
cpu_profiler& cpu_profiler::operator=(cpu_profiler&& other) noexcept = default;
cpu_profiler::~cpu_profiler() = default;

profile cpu_profiler::stop() {
  if (!sampling_) detail::throw_usage_error("weft: this cpu_profiler has been stopped already");
  return std::exchange(sampling_, nullptr)->finish();
}

}  // namespace weft::debug
