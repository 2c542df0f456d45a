// The order of a watch, and the findings as text.
#include <weft/debug/diagnosis.hpp>

#include <array>
#include <ranges>
#include <utility>

#include "diag/diagnosis_crowds.hpp"
#include "diag/diagnosis_load.hpp"
#include "metrics/user_text.hpp"

namespace weft::debug {
namespace {

constexpr std::size_t most_frames = 8;

// A goroutine's name cannot add a line, or steer a terminal.
void append_line(std::string& text, std::string_view indent, std::string_view line) {
  metrics::detail::append_printable(text.append(indent), line);
  text.push_back('\n');
}

}  // namespace

diagnostician::diagnostician() : crowds_(std::make_unique<diag::crowd_watch>()) {}
diagnostician::~diagnostician() = default;

// The load is measured between the censuses, so that their own work is not in it.
result<std::vector<finding>> diagnostician::watch(const context& ctx, std::chrono::duration<double> length) {
  if (!(length.count() > 0)) detail::throw_usage_error("weft: a diagnosis needs a positive length of time");
  if (const std::error_code ended = ctx.err()) return std::unexpected{ended};
  constexpr int first_steps = 8;
  constexpr int last_steps = 4;
  const std::chrono::duration<double> step = length / (first_steps + last_steps);

  crowds_->begin();
  diag::load_watch load;
  if (const result<void> waited = load.follow(ctx, first_steps, step); !waited) return std::unexpected{waited.error()};
  crowds_->note_who_is_where();
  if (const result<void> waited = load.follow(ctx, last_steps, step); !waited) return std::unexpected{waited.error()};
  diag::observation seen;
  load.finish(seen);
  crowds_->finish(seen);
  return diag::judge(seen);
}

std::string_view to_string(problem kind) noexcept {
  constexpr std::array names{"goroutine_leak", "thread_exhaustion", "spinning",
                             "skewed_load",    "over_quota",        "hot_lock"};
  return names[std::to_underlying(kind)];
}

std::string to_string(std::span<const finding> findings) {
  if (findings.empty()) return "No problem was found.\n";
  std::string text;
  for (const finding& each : findings) {
    append_line(text, text.empty() ? "" : "\n", each.summary);
    for (const std::string& sentence : each.evidence) append_line(text, "  ", sentence);
    if (each.stack) {
      for (const frame& call : each.stack->frames | std::views::take(most_frames)) {
        const std::string source = call.file.empty() ? "" : " at " + call.file + ":" + std::to_string(call.line);
        append_line(text, "    ", call.function + source);
      }
    }
    append_line(text, "  Remedy: ", each.remedy);
  }
  return text;
}

}  // namespace weft::debug
