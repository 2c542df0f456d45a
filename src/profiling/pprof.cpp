// A profile as pprof's protobuf, whose schema is profile.proto in github.com/google/pprof.
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <map>
#include <span>
#include <unordered_map>

#include <protozero/pbf_writer.hpp>
#include <weft/debug/profile.hpp>
#include <weft/metrics.hpp>

#include "profiling/gzip.hpp"
#include "profiling/sources.hpp"

namespace weft::debug {
namespace {

using protozero::pbf_writer;

// The fields of Profile. Those of the small messages are numbered from 1, in the order in which they are given below.
enum field : protozero::pbf_tag_type {
  sample_type = 1,
  sample,
  mapping,
  location,
  function,
  string_table,
  time_nanos = 9,
  duration_nanos,
  period_type,
  period,
  default_sample_type = 14,
};

void add_numbers(pbf_writer& message, std::initializer_list<std::uint64_t> numbers) {
  protozero::pbf_tag_type tag = 0;
  for (const std::uint64_t each : numbers) message.add_uint64(++tag, each);
}

void add_message(pbf_writer& parent, protozero::pbf_tag_type tag, std::initializer_list<std::uint64_t> numbers) {
  pbf_writer message{parent, tag};
  add_numbers(message, numbers);
}

struct code_segment {
  std::uintptr_t start;
  std::uintptr_t limit;
  std::uintptr_t file_offset;
  std::string file;
};

// The program's own comes first, as pprof expects.
std::vector<code_segment> code_segments() {
  std::vector<code_segment> all;
  const auto note = [](dl_phdr_info* object, std::size_t /*size*/, void* data) {
    for (const ElfW(Phdr) & each : std::span{object->dlpi_phdr, object->dlpi_phnum}) {
      if (each.p_type != PT_LOAD || (each.p_flags & PF_X) == 0) continue;
      const std::uintptr_t start = object->dlpi_addr + each.p_vaddr;
      static_cast<std::vector<code_segment>*>(data)->push_back(
          {start, start + each.p_memsz, each.p_offset, object->dlpi_name});
    }
    return 0;
  };
  dl_iterate_phdr(note, &all);
  std::array<char, PATH_MAX> program{};
  if (readlink("/proc/self/exe", program.data(), program.size() - 1) > 0) all.front().file = program.data();
  return all;
}

// Each string, function and location is written when it is first needed, so no message may be open meanwhile.
class encoder {
 public:
  explicit encoder(std::string& out) : out_(out) {
    index_of("");
    for (std::uint64_t id = 0; const code_segment& each : segments_) {
      // The four flags say that it is symbolised already.
      add_message(out_, field::mapping,
                  {++id, each.start, each.limit, each.file_offset, index_of(each.file), 0, 1, 1, 1, 1});
    }
  }

  void add_header(const profile& whole) {
    const auto add_type = [this](field tag, const profile::value_type& type) {
      add_message(out_, tag, {index_of(type.name), index_of(type.unit)});
    };
    for (const profile::value_type& each : whole.types) add_type(field::sample_type, each);
    const profile::value_type& main = whole.types.at(profiling::main_value(whole.kind));
    if (main.unit == "bytes") {
      add_type(field::period_type, {"space", "bytes"});
    } else {
      add_type(field::period_type, whole.kind == profile_kind::cpu ? main : whole.types.front());
    }
    out_.add_int64(field::period, whole.period);
    out_.add_int64(field::time_nanos, std::chrono::nanoseconds{whole.time.time_since_epoch()}.count());
    out_.add_int64(field::duration_nanos, whole.duration.count());
    out_.add_uint64(field::default_sample_type, index_of(main.name));
  }

  void add_sample(const profile::sample& one) {
    std::vector<std::uint64_t> locations;
    for (std::span<const frame> rest = one.stack->frames; !rest.empty();) {
      std::size_t count = 1;
      while (count != rest.size() && rest[count - 1].inlined) ++count;
      locations.push_back(location_of(rest.first(count)));
      rest = rest.subspan(count);
    }
    std::vector<std::pair<std::uint64_t, std::uint64_t>> labels;
    labels.reserve(one.labels.size());
    for (const label& each : one.labels) labels.emplace_back(index_of(each.key), index_of(each.value));
    pbf_writer message{out_, field::sample};
    message.add_packed_uint64(1, locations.begin(), locations.end());
    message.add_packed_int64(2, one.values.begin(), one.values.end());
    for (const auto& [key, value] : labels) add_message(message, 3, {key, value});
  }

 private:
  // Protobuf's own parsers refuse a whole message for one string that is not UTF-8.
  std::uint64_t index_of(std::string_view text) {
    const auto [entry, added] = strings_.try_emplace(std::string{text}, strings_.size());
    if (added) out_.add_string(field::string_table, metrics::detail::valid_utf8(text));
    return entry->second;
  }

  // With the same system name, pprof shortens a C++ name as it does one that it has demangled itself.
  std::uint64_t function_of(const frame& place) {
    const std::pair key{index_of(place.function), index_of(place.file)};
    const auto [entry, added] = functions_.try_emplace(key, functions_.size() + 1);
    if (added) add_message(out_, field::function, {entry->second, key.first, key.first, key.second});
    return entry->second;
  }

  // The frames at one address. Stacks may have kept different ones of them.
  std::uint64_t location_of(std::span<const frame> frames) {
    const std::uintptr_t address = frames.front().address;
    std::vector<std::uint64_t> functions;
    for (const frame& each : frames) functions.push_back(function_of(each));
    const auto [entry, added] = locations_.try_emplace({address, functions}, locations_.size() + 1);
    if (!added) return entry->second;
    const auto holder = std::ranges::find_if(
        segments_, [address](const code_segment& each) { return address >= each.start && address < each.limit; });
    const auto mapping = static_cast<std::uint64_t>(holder != segments_.end() ? holder - segments_.begin() + 1 : 0);
    pbf_writer message{out_, field::location};
    add_numbers(message, {entry->second, mapping, address});
    for (std::size_t index = 0; index != frames.size(); ++index) {
      add_message(message, 4, {functions[index], static_cast<std::uint64_t>(frames[index].line)});
    }
    return entry->second;
  }

  pbf_writer out_;
  const std::vector<code_segment> segments_ = code_segments();
  std::unordered_map<std::string, std::uint64_t> strings_;
  std::map<std::pair<std::uint64_t, std::uint64_t>, std::uint64_t> functions_;
  std::map<std::pair<std::uintptr_t, std::vector<std::uint64_t>>, std::uint64_t> locations_;
};

}  // namespace

std::string profile::encode() const {
  std::string message;
  encoder out{message};
  out.add_header(*this);
  for (const sample& each : samples) out.add_sample(each);
  return profiling::gzip(message);
}

}  // namespace weft::debug
