// Readings of the process, and the work that must stay out of line so that every program runs the same code.
#include "common/measure.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <cerrno>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <iostream>

namespace bench {
namespace {

int64_t status_bytes(std::string_view field) {
  std::ifstream status{"/proc/self/status"};
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(field)) return std::stoll(line.substr(field.size())) * 1024;
  }
  throw std::runtime_error{"cannot read " + std::string{field} + " in /proc/self/status"};
}

thread_usage usage_so_far(std::string_view wanted) {
  for (const auto& thread : std::filesystem::directory_iterator{"/proc/self/task"}) {
    std::string name;
    std::ifstream{thread.path() / "comm"} >> name;
    if (name != wanted) continue;
    int64_t running_ns = 0;
    int64_t waiting_ns = 0;
    int64_t times_run = 0;
    if (std::ifstream{thread.path() / "schedstat"} >> running_ns >> waiting_ns >> times_run) {
      return {std::chrono::steady_clock::now().time_since_epoch(), duration{running_ns}, times_run};
    }
  }
  throw std::runtime_error{"found no thread named " + std::string{wanted} + " with a schedstat file"};
}

}  // namespace

double p99_microseconds(std::vector<duration> samples) {
  std::ranges::sort(samples);
  const std::size_t rank = (99 * samples.size() + 99) / 100;
  return microseconds(samples[rank - 1]);
}

duration cpu_time() {
  rusage usage{};
  ::getrusage(RUSAGE_SELF, &usage);
  return std::chrono::seconds{usage.ru_utime.tv_sec + usage.ru_stime.tv_sec} +
         std::chrono::microseconds{usage.ru_utime.tv_usec + usage.ru_stime.tv_usec};
}

int64_t footprint() { return status_bytes("VmRSS:") + status_bytes("VmPTE:"); }

double peak_mebibytes() { return static_cast<double>(status_bytes("VmHWM:") + status_bytes("VmPTE:")) / (1 << 20); }

thread_usage watch_thread(std::string_view name, duration length) {
  const thread_usage before = usage_so_far(name);
  sleep_thread(length);
  const thread_usage after = usage_so_far(name);
  return {after.watched - before.watched, after.running - before.running, after.times_run - before.times_run};
}

void print_result(std::string_view name, double value, std::string_view unit, int decimals) {
  std::cout << name << ' ' << std::fixed << std::setprecision(decimals) << value << ' ' << unit << '\n';
}

[[gnu::noinline]] std::uint64_t churn(std::uint64_t x) {
  constexpr int steps = 1300;
  for (int i = 0; i < steps; ++i) {
    x ^= x << 13;
    x ^= x >> 7;
    x ^= x << 17;
  }
  return x;
}

std::uint64_t serial_round() {
  std::uint64_t sum = 0;
  for (std::uint64_t seed = 1; seed <= fanout_width; ++seed) sum += churn(seed);
  return sum;
}

void sleep_thread(duration length) {
  timespec left{.tv_sec = length.count() / 1'000'000'000, .tv_nsec = length.count() % 1'000'000'000};
  while (::nanosleep(&left, &left) != 0 && errno == EINTR) {
  }
}

void marks::check_all() const {
  const auto unset = std::ranges::find(bytes_, 0);
  if (unset == bytes_.end()) return;
  throw std::runtime_error{"goroutine " + std::to_string(unset - bytes_.begin()) + " did not do its work"};
}

}  // namespace bench
