// The kinds of profile, taking one, and the change between two.
#include <weft/debug/profile.hpp>

#include <algorithm>
#include <array>
#include <map>

#include <weft/debug.hpp>
#include <weft/timer.hpp>

#include "diag/roll_call.hpp"
#include "diag/stack_groups.hpp"
#include "os/immortal.hpp"
#include "os/thread.hpp"
#include "profiling/sample_table.hpp"
#include "profiling/saving.hpp"
#include "profiling/sources.hpp"

namespace weft {
namespace {

using debug::profile;
using debug::profile_errc;
using debug::profile_kind;

constexpr std::array<std::string_view, 7> kind_names{"profile",      "goroutine", "block", "mutex",
                                                     "threadcreate", "heap",      "allocs"};

class profile_category final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "weft.profile"; }

  [[nodiscard]] std::string message(int code) const override {
    switch (static_cast<profile_errc>(code)) {
      case profile_errc::already_running: return "a CPU profile is being taken already; wait until it has ended";
      case profile_errc::needs_duration: return "a CPU profile needs a duration, or a cpu_profiler";
      case profile_errc::kernel_too_old:
        return "a CPU profile needs Linux 5.10 (5.16 on AArch64); before that its signals interrupt system calls";
      case profile_errc::no_jemalloc:
        return "a heap profile needs jemalloc: link with -ljemalloc or set LD_PRELOAD=libjemalloc.so.2, and run with "
               "MALLOC_CONF=prof:true";
      case profile_errc::heap_profiling_off:
        return "jemalloc is not profiling: run with MALLOC_CONF=prof:true, and a jemalloc built with --enable-prof";
    }
    return "unknown profile error";
  }
};

std::vector<profile::value_type> types_of(profile_kind kind) {
  switch (kind) {
    case profile_kind::cpu: return {{"samples", "count"}, {"cpu", "nanoseconds"}};
    case profile_kind::block:
    case profile_kind::mutex: return {{"contentions", "count"}, {"delay", "nanoseconds"}};
    case profile_kind::heap:
    case profile_kind::allocs:
      return {
          {"alloc_objects", "count"}, {"alloc_space", "bytes"}, {"inuse_objects", "count"}, {"inuse_space", "bytes"}};
    default: return {{to_string(kind), "count"}};
  }
}

void merge_equal(std::vector<profile::sample>& samples) {
  std::map<std::pair<std::vector<std::uintptr_t>, std::vector<debug::label>>, std::size_t> places;
  std::vector<profile::sample> merged;
  for (profile::sample& each : samples) {
    const auto [place, added] = places.try_emplace({diag::shape_of(*each.stack), each.labels}, merged.size());
    if (added) {
      merged.push_back(std::move(each));
    } else {
      std::vector<std::int64_t>& sums = merged[place->second].values;
      std::ranges::transform(sums, each.values, sums.begin(), std::plus{});
    }
  }
  samples = std::move(merged);
}

profile goroutine_profile() {
  std::map<std::pair<std::shared_ptr<const debug::stack_trace>, std::vector<debug::label>>, std::int64_t> counts;
  std::size_t done = 0;
  for (debug::goroutine_info& each : debug::goroutines()) {
    if (!each.name.empty()) each.labels.insert(each.labels.begin(), {std::string{profiling::name_key}, each.name});
    ++counts[{std::move(each.stack), std::move(each.labels)}];
    diag::share_processor(++done);
  }
  std::vector<profile::sample> samples;
  samples.reserve(counts.size());
  for (const auto& [key, count] : counts) samples.push_back({key.first, key.second, {count}});
  return profiling::make_profile(profile_kind::goroutine, std::move(samples));
}

// One function makes all of the runtime's threads, and on no goroutine's behalf.
profile threadcreate_profile() {
  auto maker = std::make_shared<debug::stack_trace>();
  maker->frames = debug::symbolize(reinterpret_cast<std::uintptr_t>(&os::start_thread));
  const auto count = static_cast<std::int64_t>(debug::stats().threads_created);
  return profiling::make_profile(profile_kind::threadcreate, {{std::move(maker), {}, {count}}});
}

}  // namespace

std::size_t profiling::main_value(profile_kind kind) noexcept {
  if (kind == profile_kind::heap) return 3;
  return kind == profile_kind::goroutine || kind == profile_kind::threadcreate ? 0 : 1;
}

profile profiling::make_profile(profile_kind kind, std::vector<profile::sample> samples) {
  merge_equal(samples);
  std::erase_if(samples,
                [](const profile::sample& each) { return std::ranges::all_of(each.values, std::logical_not{}); });
  std::ranges::sort(samples, std::greater{},
                    [index = main_value(kind)](const profile::sample& each) { return each.values[index]; });
  return {
      .kind = kind, .types = types_of(kind), .samples = std::move(samples), .time = std::chrono::system_clock::now()};
}

std::string_view debug::to_string(profile_kind kind) noexcept { return kind_names[std::to_underlying(kind)]; }

std::optional<profile_kind> debug::profile_named(std::string_view name) noexcept {
  const auto* const found = std::ranges::find(kind_names, name);
  if (found == kind_names.end()) return std::nullopt;
  return static_cast<profile_kind>(found - kind_names.begin());
}

std::error_code debug::make_error_code(profile_errc code) noexcept {
  static constinit os::immortal<profile_category> category;
  return {static_cast<int>(code), category.instance};
}

result<void> profile::write(const std::string& path) const { return profiling::save(path, encode()); }

profile profile::since(const profile& earlier) const {
  if (earlier.kind != kind) detail::throw_usage_error("weft: only profiles of the same kind can be compared");
  std::vector<sample> both = samples;
  for (const sample& each : earlier.samples) {
    std::vector<std::int64_t>& values = both.emplace_back(each).values;
    std::ranges::transform(values, values.begin(), std::negate{});
  }
  profile change = profiling::make_profile(kind, std::move(both));
  change.period = period;
  change.time = earlier.time;
  change.duration = time - earlier.time;
  return change;
}

result<profile> debug::take_profile(profile_kind kind) {
  switch (kind) {
    case profile_kind::cpu: break;
    case profile_kind::goroutine: return goroutine_profile();
    case profile_kind::threadcreate: return threadcreate_profile();
    case profile_kind::block:
    case profile_kind::mutex: return profiling::contention_profile(kind);
    case profile_kind::heap:
    case profile_kind::allocs: return profiling::heap_profile(kind);
  }
  return std::unexpected{make_error_code(profile_errc::needs_duration)};
}

result<profile> detail::profile_over(const context& ctx, profile_kind kind, nanos length) {
  if (const std::error_code ended = ctx.err()) return std::unexpected{ended};
  const auto wait = [&] { return sleep_for(ctx, std::chrono::nanoseconds{length}); };
  if (kind == profile_kind::cpu) {
    result<debug::cpu_profiler> profiler = debug::cpu_profiler::start();
    if (!profiler) return std::unexpected{profiler.error()};
    if (const result<void> waited = wait(); !waited) return std::unexpected{waited.error()};
    return profiler->stop();
  }
  result<profile> before = debug::take_profile(kind);
  if (!before) return before;
  if (const result<void> waited = wait(); !waited) return std::unexpected{waited.error()};
  result<profile> after = debug::take_profile(kind);
  if (!after) return after;
  return after->since(*before);
}

}  // namespace weft
