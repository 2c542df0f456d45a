// The text of a dump. A stack that many goroutines share is formatted once.
#include "diag/dump_text.hpp"

#include <map>

#include <weft/debug.hpp>

#include "diag/roll_call.hpp"
#include "metrics/user_text.hpp"

namespace weft::diag {
namespace {

using debug::goroutine_info;
using metrics::detail::append_printable;
using metrics::detail::in_quotes;

// Go gives the offset of the return address, and none for an inlined call.
void append_place(std::string& text, const debug::frame& place) {
  append_printable(text += '\t', place.file.empty() ? "?" : std::string_view{place.file});
  text.append(":").append(std::to_string(place.line));
  if (!place.inlined && place.offset != 0) text.append(" +").append(hexadecimal{place.offset + 1}.view());
  text += '\n';
}

// As 35ms, 4.2s, 3m7s or 26h5m.
void append_age(std::string& text, std::chrono::nanoseconds age) {
  const auto add = [&text](std::int64_t count, std::string_view unit) { text.append(std::to_string(count)) += unit; };
  const std::int64_t milliseconds = std::chrono::floor<std::chrono::milliseconds>(age).count();
  const std::int64_t seconds = milliseconds / 1000;
  if (seconds == 0) {
    add(milliseconds, "ms");
  } else if (seconds < 60) {
    add(seconds, ".");
    add(milliseconds % 1000 / 100, "s");
  } else if (seconds < 3600) {
    add(seconds / 60, "m");
    add(seconds % 60, "s");
  } else {
    add(seconds / 3600, "h");
    add(seconds / 60 % 60, "m");
  }
}

void append_header(std::string& text, const goroutine_info& one) {
  text.append("goroutine ").append(std::to_string(one.id)).append(" [").append(one.state);
  if (one.waited.count() != 0) text.append(", ").append(std::to_string(one.waited.count())).append(" minutes");
  text.append(one.locked_to_thread ? ", locked to thread]:" : "]:");
  if (!one.name.empty()) append_printable(text += ' ', one.name);
  text += '\n';
}

// The lines that goroutines with the same stack and creator share, around the parent's id.
struct shared_text {
  explicit shared_text(const goroutine_info& one) {
    append_stack(before, *one.stack);
    append_printable(before += "created by ", one.creator->function);
    append_place(after += '\n', *one.creator);
  }

  std::string before;
  std::string after;
};

void append_goroutine(std::string& text, const goroutine_info& one, const shared_text& shared) {
  append_header(text, one);
  text += shared.before;
  if (one.parent != 0) text.append(" in goroutine ").append(std::to_string(one.parent));
  append_age(text.append(shared.after).append("age "), one.age);
  if (one.priority != priority::normal) {
    text += one.priority == priority::urgent ? ", priority urgent" : ", priority batch";
  }
  if (one.group != "main") text.append(", group ").append(in_quotes(one.group));
  if (!one.labels.empty()) append_labels(text += ", labels ", one.labels);
  text += '\n';
}

}  // namespace

void append_labels(std::string& text, std::span<const debug::label> labels) {
  text += '{';
  for (const debug::label& each : labels) {
    text.append(&each != labels.data() ? ", " : "")
        .append(in_quotes(each.key))
        .append(":")
        .append(in_quotes(each.value));
  }
  text += '}';
}

void append_stack(std::string& text, const debug::stack_trace& stack) {
  if (stack.frames.empty()) text += "\tgoroutine running on other thread; stack unavailable\n";
  for (const debug::frame& each : stack.frames) {
    append_printable(text, each.function);
    text += each.function.contains('(') ? "\n" : "(...)\n";
    append_place(text, each);
  }
  if (stack.truncated) text += "...additional frames elided...\n";
}

std::string dump_of(std::span<const goroutine_info> all) {
  std::map<std::pair<const void*, const void*>, shared_text> shared;
  const auto shared_by = [&](const goroutine_info& one) -> const shared_text& {
    return shared.try_emplace({one.stack.get(), one.creator.get()}, one).first->second;
  };
  // Growing a text of many megabytes would copy it in one long step.
  constexpr std::size_t own_lines = 128;
  std::size_t size = 0;
  std::size_t done = 0;
  for (const goroutine_info& each : all) {
    const shared_text& lines = shared_by(each);
    size += lines.before.size() + lines.after.size() + each.name.size() + own_lines;
    share_processor(++done);
  }
  std::string text;
  text.reserve(size);
  for (const goroutine_info& each : all) {
    append_goroutine(text, each, shared_by(each));
    text += '\n';
    share_processor(++done);
  }
  return text;
}

}  // namespace weft::diag

namespace weft::debug {

std::string to_string(const goroutine_info& described) {
  std::string text;
  diag::append_goroutine(text, described, diag::shared_text{described});
  return text;
}

std::string goroutine_dump() { return diag::dump_of(diag::call_roll()); }

}  // namespace weft::debug
