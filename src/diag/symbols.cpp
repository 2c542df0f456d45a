// Symbols through libbacktrace, or through the loader where that has none. One lock guards the cache and the reader.
#include "diag/symbols.hpp"

#include <cxxabi.h>
#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <cstdlib>
#include <future>
#include <mutex>
#include <string_view>

#include <weft/thread.hpp>

#include "diag/caller.hpp"
#include "diag/dump_text.hpp"
#include "os/log.hpp"

#ifdef WEFT_BACKTRACE_HEADER
#include WEFT_BACKTRACE_HEADER
#endif

namespace weft::diag {
namespace {

// The strings last as long as their object is loaded.
struct machine_function {
  const char* name = nullptr;
  std::uintptr_t start = 0;
};

// What is not known is empty.
struct source_line {
  std::string_view function;
  std::string_view file;
  int line = 0;
};

// The symbol tables and debug information of the objects that were loaded when it was first used. libbacktrace maps
// its own memory, and never gives it back.
class object_reader {
 public:
#ifdef WEFT_BACKTRACE_HEADER
  [[nodiscard]] machine_function function_at(std::uintptr_t address) const noexcept {
    machine_function found;
    const auto note = [](void* data, std::uintptr_t, const char* name, std::uintptr_t start, std::uintptr_t) {
      *static_cast<machine_function*>(data) = {name, start};
    };
    if (state_ != nullptr) backtrace_syminfo(state_, address, note, ignore_error, &found);
    return found;
  }

  // Innermost first.
  template <std::invocable<source_line> Visit>
  void for_each_line(std::uintptr_t address, Visit visit) const {
    const auto note = [](void* data, std::uintptr_t, const char* file, int line, const char* function) {
      if (file != nullptr) (*static_cast<Visit*>(data))(source_line{function != nullptr ? function : "", file, line});
      return 0;
    };
    if (state_ != nullptr) backtrace_pcinfo(state_, address, note, ignore_error, &visit);
  }

 private:
  // Missing debug information is the usual one.
  static void ignore_error(void* /*data*/, const char* /*message*/, int /*number*/) noexcept {}

  backtrace_state* state_ = backtrace_create_state(nullptr, 0, ignore_error, nullptr);
#else
  [[nodiscard]] machine_function function_at(std::uintptr_t address) const noexcept {
    Dl_info found{};
    dladdr(reinterpret_cast<void*>(address), &found);
    return {found.dli_sname, reinterpret_cast<std::uintptr_t>(found.dli_saddr)};
  }
  void for_each_line(std::uintptr_t /*address*/, std::invocable<source_line> auto /*visit*/) const {}
#endif
};

std::string demangled(std::string_view mangled) {
  std::string name{mangled};
  if (!name.starts_with("_Z")) return name;
  const std::unique_ptr<char, void (*)(void*)> plain{abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr),
                                                     std::free};
  const std::string_view text = plain ? plain.get() : mangled;
  return std::string{text.substr(0, text.find(" [clone "))};
}

// By a function's mangled name, in which the outermost namespace comes first.
author author_by_name(std::string_view name) noexcept {
  if (!name.starts_with("_Z")) return author::program;
  name.remove_prefix(std::min(name.find_first_not_of("_ZNKRO"), name.size()));
  const auto starts = [&name](std::string_view prefix) { return name.starts_with(prefix); };
  if (std::ranges::any_of(std::array{"St6invokeI", "St8__invokeI", "St13__invoke_implI"}, starts)) {
    return author::invoker;
  }
  if (!starts("4weft")) return author::program;
  name.remove_prefix(5);
  constexpr std::array inner{"6detail", "5sched", "2os", "5fiber", "7preempt", "4poll", "4diag", "12_GLOBAL__N"};
  return std::ranges::any_of(inner, starts) ? author::weft_inside : author::weft_api;
}

// GCC gives an inlined function that no other file can call only a bare name, so its file has to tell.
author author_of(const source_line& inner, const source_line& outer) noexcept {
  const auto [name, file, line] = inner;
  if (name.starts_with("_Z")) return author_by_name(name);
  if (file.contains("include/weft/detail/")) return author::weft_inside;
  if (file.contains("include/weft/")) return author::weft_api;
  if (file.contains("/c++/") && (name.starts_with("invoke<") || name.starts_with("__invoke"))) return author::invoker;
  // The program's code is inlined only in weft's templates, which are in its headers.
  const bool is_own = !outer.file.contains("include/weft/") && author_by_name(outer.function) != author::program;
  return is_own ? author::weft_inside : author::program;
}

struct loaded_object {
  std::string file;
  std::uintptr_t base = 0;
  std::uintptr_t begin = UINTPTR_MAX;
  std::uintptr_t end = 0;

  friend bool operator==(const loaded_object&, const loaded_object&) = default;
};

// Unlike dladdr(), it does not wait for a dlopen() in progress, whose initialisers may be what has deadlocked.
std::vector<loaded_object> loaded_objects() {
  std::vector<loaded_object> all;
  const auto note = [](dl_phdr_info* object, std::size_t /*size*/, void* data) {
    loaded_object& added = static_cast<std::vector<loaded_object>*>(data)->emplace_back();
    added.file = *object->dlpi_name != 0 ? object->dlpi_name : program_invocation_name;
    added.base = object->dlpi_addr;
    for (const ElfW(Phdr) & segment : std::span{object->dlpi_phdr, object->dlpi_phnum}) {
      if (segment.p_type != PT_LOAD) continue;
      added.begin = std::min(added.begin, added.base + segment.p_vaddr);
      added.end = std::max(added.end, added.base + segment.p_vaddr + segment.p_memsz);
    }
    return 0;
  };
  dl_iterate_phdr(note, &all);
  return all;
}

class symbol_cache {
 public:
  // Never destroyed: a crash may come during exit.
  [[nodiscard]] static symbol_cache& instance() {
    static symbol_cache& cache = *new symbol_cache;
    return cache;
  }

  // False if `reads` is not set and some address is new.
  bool fill(symbol_table& wanted, bool reads) {
    const detail::race::hidden hidden;
    const std::lock_guard guard{lock_};
    if (std::vector<loaded_object> now = loaded_objects(); now != loaded_ || known_.size() > most_kept_addresses) {
      loaded_ = std::move(now);
      known_.clear();
    }
    for (auto& [address, symbols] : wanted) {
      auto found = known_.find(address);
      if (found == known_.end() && !reads) return false;
      if (found == known_.end()) found = known_.emplace(address, read(address)).first;
      symbols = found->second;
    }
    return true;
  }

 private:
  [[nodiscard]] std::shared_ptr<const std::vector<symbol>> read(std::uintptr_t address) {
    const auto found = std::ranges::find_if(
        loaded_, [&](const loaded_object& each) { return each.begin <= address && address < each.end; });
    const loaded_object object = found != loaded_.end() ? *found : loaded_object{};
    // A reader's memory never comes back, so a new one is made only for an object that the last does not know.
    if (read_.empty() || (found != loaded_.end() && std::ranges::count(read_, object) == 0)) {
      reader_ = {};
      read_ = loaded_;
    }
    const machine_function outer = reader_.function_at(address);
    std::vector<source_line> lines;
    reader_.for_each_line(address, [&](const source_line& each) { lines.push_back(each); });
    if (lines.empty()) lines.emplace_back();
    // The symbol table's name is always a qualified one.
    if (outer.name != nullptr) lines.back().function = outer.name;

    std::vector<symbol> symbols;
    for (const source_line& each : lines) {
      symbol& made = symbols.emplace_back();
      made.frame = {.address = address,
                    .function = each.function.empty() ? nameless(address, object) : demangled(each.function),
                    .file = std::string{each.file},
                    .line = each.line,
                    .offset = outer.name != nullptr ? address - outer.start : 0,
                    .inlined = &each != &lines.back()};
      made.by = author_of(each, lines.back());
    }
    return std::make_shared<const std::vector<symbol>>(std::move(symbols));
  }

  // As addr2line takes it.
  [[nodiscard]] static std::string nameless(std::uintptr_t address, const loaded_object& object) {
    return (object.file.empty() ? "" : object.file + '+').append(hexadecimal{address - object.base}.view());
  }

  std::mutex lock_;
  object_reader reader_;
  std::vector<loaded_object> read_;  // those that the reader knows
  std::vector<loaded_object> loaded_;
  symbol_table known_;
};

}  // namespace

void look_up_symbols(symbol_table& wanted) {
  const detail::race::hidden hidden;
  symbol_cache& cache = symbol_cache::instance();
  if (cache.fill(wanted, calling_goroutine() == nullptr)) return;
  // Reading debug information can take seconds, and demangling more stack than a goroutine has.
  blocking([&] { std::async(std::launch::async | std::launch::deferred, [&] { cache.fill(wanted, true); }).get(); });
}

void print_bare_frames(std::span<const std::uintptr_t> addresses) noexcept {
  const object_reader reader;
  for (const std::uintptr_t address : addresses) {
    const machine_function outer = reader.function_at(address);
    os::message text;
    text << "  " << hexadecimal{address}.view() << " " << os::untrusted{outer.name != nullptr ? outer.name : "?"};
    reader.for_each_line(address,
                         [&](const source_line& each) { text << " " << os::untrusted{each.file} << ":" << each.line; });
    text.print();
  }
}

}  // namespace weft::diag
