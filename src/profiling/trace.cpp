// The calls that record a timeline.
#include <atomic>

#include <weft/debug/trace.hpp>
#include <weft/file.hpp>
#include <weft/timer.hpp>

#include "diag/fast_clock.hpp"
#include "profiling/event_log.hpp"
#include "profiling/saving.hpp"
#include "profiling/timeline.hpp"

namespace weft::debug {
namespace {

using profiling::event_log;

constinit std::atomic<int> traces_under_way{0};

class trace_turn {
 public:
  trace_turn() noexcept : granted_(traces_under_way.fetch_add(1) < most_traces_at_once) {}
  trace_turn(const trace_turn&) = delete;
  trace_turn& operator=(const trace_turn&) = delete;
  ~trace_turn() { traces_under_way.fetch_sub(1); }

  // Why the trace cannot begin, if it cannot.
  [[nodiscard]] std::error_code refusal(const context& ctx) const noexcept {
    if (const std::error_code ended = ctx.err()) return ended;
    return granted_ ? std::error_code{} : std::make_error_code(std::errc::device_or_resource_busy);
  }

 private:
  bool granted_;
};

std::string draw(const profiling::recording& recorded) {
  return profiling::draw_timeline(recorded, os::read_clock(CLOCK_BOOTTIME) - diag::fast_now());
}

result<std::string> record(const context& ctx, std::chrono::duration<double> length) {
  auto log = std::make_unique<event_log>(default_trace_memory, os::never);
  if (const result<void> slept = sleep_for(ctx, length); !slept) return std::unexpected{slept.error()};
  const profiling::recording recorded = log->read();
  log.reset();
  return draw(recorded);
}

}  // namespace

result<std::string> record_trace(const context& ctx, std::chrono::duration<double> length) {
  const trace_turn turn;
  if (const std::error_code refused = turn.refusal(ctx)) return std::unexpected{refused};
  return record(ctx, length);
}

result<void> write_trace(const context& ctx, const std::string& path, std::chrono::duration<double> length) {
  const trace_turn turn;
  if (const std::error_code refused = turn.refusal(ctx)) return std::unexpected{refused};
  const result<file> created = file::create(path);
  if (!created) return std::unexpected{created.error()};
  const result<std::string> trace = record(ctx, length);
  if (!trace) return std::unexpected{trace.error()};
  return profiling::fill(*created, *trace);
}

flight_recorder::flight_recorder(const flight_options& options) {
  const os::nanos keep = detail::to_nanos(options.keep);
  if (keep == 0) detail::throw_usage_error("weft: a flight recorder's `keep` must be positive");
  if (options.memory < least_trace_memory || options.memory > most_trace_memory) {
    detail::throw_usage_error("weft: a flight recorder's `memory` must be from 64 KiB to 1 GiB");
  }
  log_ = std::make_unique<event_log>(options.memory, keep);
}

flight_recorder::~flight_recorder() = default;

std::string flight_recorder::trace() const { return draw(log_->read()); }

result<void> flight_recorder::write(const std::string& path) const { return profiling::save(path, trace()); }

}  // namespace weft::debug
