// A trace as protoc decodes it. Reading one checks what Perfetto's importer demands of any.
#pragma once

#include <map>
#include <sstream>

#include "support/harness.hpp"
#include "support/scratch_folder.hpp"

namespace weft_test {

struct slice {
  std::string track;
  std::string name;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;  // 0 for an instant
  std::map<std::string, std::uint64_t> arguments{};
  std::optional<std::size_t> arrow_from{};  // the index of an instant
};

class decoded_trace {
 public:
  explicit decoded_trace(const std::string& bytes) {
    const scratch_folder folder;
    const outcome decoded =
        run_program({"/bin/sh", "-c", R"("$0" -I"$1" --decode=perfetto.protos.Trace trace.proto <"$2")", WEFT_PROTOC,
                     WEFT_SCHEMA_FOLDER, folder.write("trace", bytes)});
    EXPECT_EQ(decoded.status, 0);
    EXPECT_EQ(decoded.err, "");
    std::istringstream text{decoded.out};
    for (std::string line; std::getline(text, line);) read_line(line);
    EXPECT_TRUE(open_.empty()) << "a slice never ends";
  }

  // Those on any track whose name starts with `track`.
  [[nodiscard]] std::vector<slice> find(std::string_view track, std::string_view name) const {
    std::vector<slice> found;
    std::ranges::copy_if(slices, std::back_inserter(found),
                         [&](const slice& each) { return each.track.starts_with(track) && each.name == name; });
    return found;
  }

  std::map<std::uint64_t, std::string> tracks;
  std::vector<slice> slices;

 private:
  void read_line(std::string_view line) {
    const bool ends_packet = line == "}";
    line.remove_prefix(line.find_first_not_of(' '));
    EXPECT_FALSE(std::isdigit(line.front())) << "the schema lacks the field " << line;
    if (ends_packet) return read_packet(), fields_.clear();
    const std::size_t gap = line.find_first_of(": ");
    if (gap == std::string_view::npos) return;
    std::string_view value = line.substr(std::min(gap + 2, line.size()));
    if (value.starts_with('"')) value = value.substr(1, value.size() - 2);
    fields_[std::string{line.substr(0, gap)}].emplace_back(value);
  }

  [[nodiscard]] std::uint64_t number(const std::string& field, std::size_t index = 0) const {
    return std::stoull(fields_.at(field).at(index));
  }

  void read_packet() {
    if (fields_.contains("event_names")) names_[number("iid")] = fields_.at("name")[0];
    if (fields_.contains("debug_annotation_names")) keys_[number("iid")] = fields_.at("name")[0];
    if (fields_.contains("track_descriptor")) {
      EXPECT_TRUE(fields_.contains("process") || tracks.contains(number("parent_uuid")));
      EXPECT_TRUE(tracks.emplace(number("uuid"), fields_.contains("name") ? fields_.at("name")[0] : "").second);
    }
    if (fields_.contains("track_event")) read_event(number("track_uuid"), number("timestamp"), fields_.at("type")[0]);
  }

  void read_event(std::uint64_t track, std::uint64_t time, const std::string& type) {
    EXPECT_LE(std::exchange(latest_, time), time);
    if (type == "TYPE_SLICE_END") {
      slices[open_.at(track)].end = time;
      open_.erase(track);
      return;
    }
    // The arguments' names come before the event's own.
    const std::size_t arguments = fields_.at("name_iid").size() - 1;
    slice made{.track = tracks.at(track), .name = names_.at(number("name_iid", arguments)), .begin = time};
    for (std::size_t index = 0; index != arguments; ++index) {
      made.arguments[keys_.at(number("name_iid", index))] = number("uint_value", index);
    }
    if (fields_.contains("flow_ids")) arrows_[number("flow_ids")] = slices.size();
    if (fields_.contains("terminating_flow_ids")) made.arrow_from = arrows_.at(number("terminating_flow_ids"));
    EXPECT_TRUE(type == "TYPE_INSTANT" || open_.emplace(track, slices.size()).second) << "two slices overlap";
    slices.push_back(std::move(made));
  }

  std::map<std::string, std::vector<std::string>> fields_;  // of the packet that is being read, at any depth
  std::map<std::uint64_t, std::string> names_;
  std::map<std::uint64_t, std::string> keys_;
  std::map<std::uint64_t, std::size_t> open_;
  std::map<std::uint64_t, std::size_t> arrows_;
  std::uint64_t latest_ = 0;
};

}  // namespace weft_test
