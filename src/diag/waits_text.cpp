// A report of wait times, as tables for people.
#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include <weft/debug/waits.hpp>

#include "metrics/user_text.hpp"

namespace weft::debug {
namespace {

void append_cell(std::string& text, std::string_view cell) {
  constexpr std::size_t width = 12;
  text.append(width - std::min(cell.size(), width - 1), ' ').append(cell);
}

std::string milliseconds(std::chrono::nanoseconds length) {
  std::array<char, 32> digits{};
  const double count = std::chrono::duration<double, std::milli>{length}.count();
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), count, std::chars_format::fixed, 3).ptr};
}

void append_heading(std::string& text, std::initializer_list<std::string_view> first) {
  text += '\n';
  for (const std::string_view title : first) append_cell(text, title);
  for (const char* title : {"running", "runnable", "syscall", "network", "channel", "lock", "asleep"}) {
    append_cell(text, title);
  }
  text += "  name\n";
}

void append_row(std::string& text, std::initializer_list<std::uint64_t> first, const wait_times& times,
                std::string_view name) {
  for (const std::uint64_t number : first) append_cell(text, std::to_string(number));
  for (const std::chrono::nanoseconds part :
       {times.running, times.runnable, times.syscall, times.network, times.channel, times.lock, times.asleep}) {
    append_cell(text, milliseconds(part));
  }
  text += name.empty() ? "  (no name)" : "  ";
  metrics::detail::append_printable(text, name);
  text += '\n';
}

}  // namespace

std::string to_string(const wait_report& report, std::size_t most_goroutines) {
  std::string text = "Where goroutines spent " + milliseconds(report.length) + " ms, in milliseconds\n";
  append_heading(text, {"alive", "ended"});
  for (const named_waits& each : report.names) append_row(text, {each.alive, each.ended}, each.times, each.name);

  std::vector<const goroutine_waits*> longest;
  longest.reserve(report.goroutines.size());
  for (const goroutine_waits& each : report.goroutines) longest.push_back(&each);
  std::ranges::sort(longest, {}, [](const goroutine_waits* each) {
    return std::pair{each->times.running - each->times.total(), each->id};
  });
  longest.resize(std::min(longest.size(), most_goroutines));
  append_heading(text, {"goroutine"});
  for (const goroutine_waits* each : longest) append_row(text, {each->id}, each->times, each->name);
  if (const std::size_t rest = report.goroutines.size() - longest.size(); rest != 0) {
    text += "and " + std::to_string(rest) + " more\n";
  }
  return text;
}

}  // namespace weft::debug
