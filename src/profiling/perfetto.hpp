// Writing Perfetto's trace format: one process, and tracks of slices and instants within it.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <unordered_map>

#include "os/clock.hpp"

namespace weft::profiling {

class perfetto_writer {
 public:
  using track = std::uint64_t;
  using label = std::uint64_t;  // stands for a text, which the trace then holds only once
  using key = std::uint64_t;    // the same, for the name of an argument

  static constexpr track process = 1;

  // One whose name is 0 is left out.
  struct argument {
    key name;
    std::uint64_t value;
  };

  // `clock_offset` is added to every time, to put it on CLOCK_BOOTTIME.
  explicit perfetto_writer(os::nanos clock_offset);

  // Tracks with one parent are shown in the order of their ranks.
  [[nodiscard]] track add_track(track parent, std::string_view name, std::int32_t rank);
  // Bytes that are not UTF-8 become U+FFFD.
  [[nodiscard]] label label_for(std::string_view text);
  [[nodiscard]] key key_for(std::string_view text);

  // `arrow`, unless it is 0, is a number that joins the instant to the slice.
  void instant(track on, os::nanos time, label name, std::initializer_list<argument> arguments = {},
               std::uint64_t arrow = 0);
  void begin(track on, os::nanos time, label name, std::initializer_list<argument> arguments = {},
             std::uint64_t arrow = 0);
  void end(track on, os::nanos time);

  [[nodiscard]] std::string finish() && { return std::move(bytes_); }

 private:
  enum class event_type : std::uint8_t { slice_begin = 1, slice_end = 2, instant = 3 };

  struct text_hash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  using text_table = std::unordered_map<std::string, std::uint64_t, text_hash, std::equal_to<>>;

  [[nodiscard]] std::uint64_t intern(text_table& table, std::uint32_t field, std::string_view text);
  void add_event(event_type type, track on, os::nanos time, label name, std::initializer_list<argument> arguments,
                 std::uint64_t arrow);

  os::nanos clock_offset_;
  track last_track_ = process;
  text_table labels_;
  text_table keys_;
  std::string bytes_;
};

}  // namespace weft::profiling
