// A trace is a list of packets, all on one sequence. Each text is defined in a packet before its first use.
#include "profiling/perfetto.hpp"

#include <unistd.h>

#include <cerrno>

#include <protozero/pbf_writer.hpp>
#include <weft/metrics.hpp>

namespace weft::profiling {
namespace {

using message = protozero::pbf_writer;

// The numbers of the fields, by message, as in protos/perfetto/trace of Perfetto's sources.
namespace trace_field {
constexpr std::uint32_t packet = 1;
}
namespace packet_field {
constexpr std::uint32_t timestamp = 8;
constexpr std::uint32_t trusted_packet_sequence_id = 10;
constexpr std::uint32_t track_event = 11;
constexpr std::uint32_t interned_data = 12;
constexpr std::uint32_t sequence_flags = 13;
constexpr std::uint32_t track_descriptor = 60;
}  // namespace packet_field
namespace track_field {
constexpr std::uint32_t uuid = 1;
constexpr std::uint32_t name = 2;
constexpr std::uint32_t process = 3;
constexpr std::uint32_t parent_uuid = 5;
constexpr std::uint32_t child_ordering = 11;
constexpr std::uint32_t sibling_order_rank = 12;
}  // namespace track_field
namespace process_field {
constexpr std::uint32_t pid = 1;
constexpr std::uint32_t process_name = 6;
}  // namespace process_field
namespace event_field {
constexpr std::uint32_t debug_annotations = 4;
constexpr std::uint32_t type = 9;
constexpr std::uint32_t name_iid = 10;
constexpr std::uint32_t track_uuid = 11;
constexpr std::uint32_t flow_ids = 47;
constexpr std::uint32_t terminating_flow_ids = 48;
}  // namespace event_field
namespace annotation_field {
constexpr std::uint32_t name_iid = 1;
constexpr std::uint32_t uint_value = 3;
}  // namespace annotation_field
namespace interned_field {
constexpr std::uint32_t event_names = 2;
constexpr std::uint32_t debug_annotation_names = 3;
constexpr std::uint32_t iid = 1;  // these two are of either's entries
constexpr std::uint32_t name = 2;
}  // namespace interned_field

constexpr std::uint32_t incremental_state_cleared = 1;
constexpr std::uint32_t needs_incremental_state = 2;
constexpr std::int32_t explicit_order = 3;

template <std::invocable<message&> Fill>
void add_packet(std::string& bytes, std::uint32_t flags, Fill fill) {
  message trace{bytes};
  message packet{trace, trace_field::packet};
  packet.add_uint32(packet_field::trusted_packet_sequence_id, 1);
  packet.add_uint32(packet_field::sequence_flags, flags);
  fill(packet);
}

}  // namespace

perfetto_writer::perfetto_writer(os::nanos clock_offset) : clock_offset_(clock_offset) {
  add_packet(bytes_, incremental_state_cleared, [&](message& packet) {
    message descriptor{packet, packet_field::track_descriptor};
    descriptor.add_uint64(track_field::uuid, process);
    message about{descriptor, track_field::process};
    about.add_int32(process_field::pid, getpid());
    about.add_string(process_field::process_name, metrics::detail::valid_utf8(program_invocation_short_name));
  });
}

perfetto_writer::track perfetto_writer::add_track(track parent, std::string_view name, std::int32_t rank) {
  add_packet(bytes_, needs_incremental_state, [&](message& packet) {
    message descriptor{packet, packet_field::track_descriptor};
    descriptor.add_uint64(track_field::uuid, ++last_track_);
    descriptor.add_uint64(track_field::parent_uuid, parent);
    descriptor.add_string(track_field::name, metrics::detail::valid_utf8(name));
    descriptor.add_enum(track_field::child_ordering, explicit_order);
    descriptor.add_int32(track_field::sibling_order_rank, rank);
  });
  return last_track_;
}

std::uint64_t perfetto_writer::intern(text_table& table, std::uint32_t field, std::string_view text) {
  if (const auto found = table.find(text); found != table.end()) return found->second;
  const std::uint64_t number = table.size() + 1;
  table.emplace(text, number);
  add_packet(bytes_, needs_incremental_state, [&](message& packet) {
    message data{packet, packet_field::interned_data};
    message entry{data, field};
    entry.add_uint64(interned_field::iid, number);
    entry.add_string(interned_field::name, metrics::detail::valid_utf8(text));
  });
  return number;
}

perfetto_writer::label perfetto_writer::label_for(std::string_view text) {
  return intern(labels_, interned_field::event_names, text);
}

void perfetto_writer::add_event(event_type type, track on, os::nanos time, label name,
                                std::initializer_list<argument> arguments, std::uint64_t arrow) {
  add_packet(bytes_, needs_incremental_state, [&](message& packet) {
    packet.add_uint64(packet_field::timestamp, static_cast<std::uint64_t>(time + clock_offset_));
    message event{packet, packet_field::track_event};
    event.add_enum(event_field::type, static_cast<std::int32_t>(type));
    event.add_uint64(event_field::track_uuid, on);
    if (name != 0) event.add_uint64(event_field::name_iid, name);
    if (arrow != 0) {
      event.add_fixed64(type == event_type::instant ? event_field::flow_ids : event_field::terminating_flow_ids, arrow);
    }
    for (const argument& each : arguments) {
      if (each.name == 0) continue;
      message annotation{event, event_field::debug_annotations};
      annotation.add_uint64(annotation_field::name_iid, each.name);
      annotation.add_uint64(annotation_field::uint_value, each.value);
    }
  });
}

perfetto_writer::key perfetto_writer::key_for(std::string_view text) {
  return intern(keys_, interned_field::debug_annotation_names, text);
}

void perfetto_writer::instant(track on, os::nanos time, label name, std::initializer_list<argument> arguments,
                              std::uint64_t arrow) {
  add_event(event_type::instant, on, time, name, arguments, arrow);
}

void perfetto_writer::begin(track on, os::nanos time, label name, std::initializer_list<argument> arguments,
                            std::uint64_t arrow) {
  add_event(event_type::slice_begin, on, time, name, arguments, arrow);
}

void perfetto_writer::end(track on, os::nanos time) { add_event(event_type::slice_end, on, time, 0, {}, 0); }

}  // namespace weft::profiling
