// jemalloc's heap profile, read from its own dump ("HEAP PROFILE FORMAT" in its manual) and symbolised.
#include <dlfcn.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>
#include <sstream>

#include <weft/detail/race.hpp>
#include <weft/file.hpp>

#include "diag/stack_book.hpp"
#include "profiling/sources.hpp"

extern "C" [[gnu::weak]] int mallctl(const char* name, void* old_value, std::size_t* old_size, void* new_value,
                                     std::size_t new_size);

namespace weft::profiling {
namespace {

using debug::profile;

using control_function = decltype(&mallctl);

// Some linkers settle a weak symbol for good, and so miss a jemalloc that is preloaded.
control_function find_jemalloc() noexcept {
  return mallctl != nullptr ? mallctl : reinterpret_cast<control_function>(dlsym(RTLD_DEFAULT, "mallctl"));
}

bool is_profiling(control_function control) noexcept {
  bool on = false;
  std::size_t size = sizeof on;
  return control("opt.prof", &on, &size, nullptr, 0) == 0 && on;
}

// Of a line `@ 0x1f 0x2e`, which are return addresses.
std::vector<std::uintptr_t> addresses_in(const std::string& line) {
  std::istringstream words{line.substr(1)};
  std::vector<std::uintptr_t> addresses;
  for (std::uintptr_t each = 0; words >> std::hex >> each;) addresses.push_back(each - 1);
  return addresses;
}

// Of a line `t*: OBJECTS: BYTES [OBJECTS: BYTES]`: in use, then ever allocated. jemalloc samples by bytes, so an
// object of size s is seen with a chance of 1 - exp(-s / period).
std::vector<std::int64_t> values_in(std::string line, std::int64_t period) {
  std::ranges::replace_if(line, [](char each) { return each < '0' || each > '9'; }, ' ');
  std::istringstream numbers{line};
  std::vector<std::int64_t> values;
  for (double objects = 0, bytes = 0; numbers >> objects >> bytes;) {
    const double chance = objects > 0 && bytes > 0 ? -std::expm1(-bytes / objects / static_cast<double>(period)) : 1;
    values.insert(values.begin(), {std::llround(objects / chance), std::llround(bytes / chance)});
  }
  values.resize(4);
  return values;
}

// A stack starts inside jemalloc, whose inner functions may have no symbols.
std::shared_ptr<const debug::stack_trace> without_allocator(const debug::stack_trace& whole) {
  const auto is_entry = [](const debug::frame& each) {
    constexpr std::array entries{"malloc",        "calloc",  "realloc", "posix_memalign",
                                 "aligned_alloc", "mallocx", "rallocx"};
    return each.function.starts_with("operator new") || each.function.contains("libjemalloc") ||
           std::ranges::count(entries, each.function) != 0;
  };
  auto kept = std::make_shared<debug::stack_trace>(whole);
  const auto caller = std::find_if(kept->frames.rbegin(), kept->frames.rend(), is_entry).base();
  kept->frames.erase(kept->frames.begin(), caller);
  return kept;
}

profile parse(std::istream& dump, debug::profile_kind kind) {
  std::int64_t period = 1;
  dump.ignore(std::string_view{"heap_v2/"}.size()) >> period;
  diag::stack_book book{diag::inner_frames::kept};
  std::vector<profile::sample> samples;
  for (std::string line, sums; std::getline(dump, line) && line != "MAPPED_LIBRARIES:";) {
    if (!line.starts_with('@') || !std::getline(dump, sums)) continue;
    samples.push_back({book.add(addresses_in(line), false), {}, values_in(sums, std::max<std::int64_t>(period, 1))});
  }
  book.resolve();
  for (profile::sample& each : samples) each.stack = without_allocator(*each.stack);
  profile taken = make_profile(kind, std::move(samples));
  taken.period = period;
  return taken;
}

}  // namespace

result<profile> heap_profile(debug::profile_kind kind) {
  const control_function control = find_jemalloc();
  if (control == nullptr) return std::unexpected{make_error_code(debug::profile_errc::no_jemalloc)};
  if (!is_profiling(control)) return std::unexpected{make_error_code(debug::profile_errc::heap_profiling_off)};
  // jemalloc dumps only to a path. This one needs no writable folder.
  const int descriptor = memfd_create("heap profile", MFD_CLOEXEC);
  if (descriptor < 0) return std::unexpected{std::error_code{errno, std::system_category()}};
  const result<file> owner = file::adopt(descriptor);
  if (!owner) return std::unexpected{owner.error()};
  const std::string path = "/proc/self/fd/" + std::to_string(descriptor);
  const char* name = path.c_str();
  if (control("prof.dump", nullptr, nullptr, static_cast<void*>(&name), sizeof name) != 0) {
    return std::unexpected{std::make_error_code(std::errc::io_error)};
  }
  std::ifstream dump{path};
  const detail::race::hidden hidden;
  return parse(dump, kind);
}

}  // namespace weft::profiling
