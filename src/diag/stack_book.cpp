// Which frames a stack shows, and under what names.
#include "diag/stack_book.hpp"

#include <algorithm>
#include <ranges>

#include <weft/detail/race.hpp>

#include "diag/symbols.hpp"

namespace weft::diag {
namespace {

bool is_weft(const symbol& each) noexcept { return each.by == author::weft_api || each.by == author::weft_inside; }

// Of a list of template arguments that starts at `text`.
std::string_view first_argument(std::string_view text) noexcept {
  int depth = 0;
  for (std::size_t index = 0; index != text.size(); ++index) {
    if (depth == 0 && (text[index] == ',' || text[index] == '>')) return text.substr(0, index);
    if (std::string_view{"<({"}.contains(text[index])) ++depth;
    if (std::string_view{">)}"}.contains(text[index])) --depth;
  }
  return text;
}

// The type of the program's callable, if `function` is one that weft makes to run it. Otherwise empty.
std::string_view callable_of(std::string_view function) noexcept {
  std::string_view callable;
  for (const std::string_view wrapper : {"weft::detail::spawn<", "weft::detail::reported_body<"}) {
    const std::size_t found = function.find(wrapper);
    if (found == std::string_view::npos) continue;
    function = callable = first_argument(function.substr(found + wrapper.size()));
  }
  return callable;
}

// Drops what lies between the start of a goroutine's stack and the program's callable.
void trim_start(std::vector<symbol>& symbols) {
  const auto is_loop = [](const symbol& each) { return each.frame.function.ends_with("::goroutine_main()"); };
  symbols.erase(std::ranges::find_if(symbols, is_loop), symbols.end());
  if (symbols.empty() || symbols.back().by != author::weft_inside) return;
  const std::string callable{callable_of(symbols.back().frame.function)};
  // A demangler may be older than the compiler, and then only the file tells.
  if (callable.empty() && !symbols.back().frame.file.ends_with("weft/detail/spawn.hpp")) return;

  const auto is_glue = [](const symbol& each) {
    return each.by == author::weft_api ? each.frame.file.contains("include/weft/") : each.by != author::program;
  };
  const auto outermost = std::ranges::find_if_not(symbols | std::views::reverse, is_glue).base();
  const std::string name = callable.contains("(*)") ? callable : callable + "::operator()";
  const bool has_own_frame =
      outermost != symbols.begin() && (callable.contains("(*)") || !symbols.back().frame.file.empty() ||
                                       std::prev(outermost)->frame.function.contains(name));
  if (has_own_frame) {
    symbols.erase(outermost, symbols.end());
    if (symbols.back().frame.function == "operator()" && !callable.empty()) symbols.back().frame.function = name;
    return;
  }
  // Nothing shows that it was inlined, or it has not begun; so the function that weft made for it stands for it.
  if (!callable.empty()) symbols.back().frame.function = name;
  symbols.back().by = author::program;
}

// Drops what lies within the weft call that the program made.
void trim_inside(std::vector<symbol>& symbols) {
  auto first = symbols.begin();
  // The runtime's own sleep ends in the C library.
  if (symbols.size() > 1 && symbols[0].frame.function == "syscall" && symbols[1].by == author::weft_inside) ++first;
  const auto caller = std::find_if_not(first, symbols.end(), is_weft);
  const auto is_api = [](const symbol& each) { return each.by == author::weft_api; };
  auto call = std::find_if(first, caller, is_api);
  if (caller == symbols.end()) {
    // The goroutine is one of weft's libraries'.
    if (call == caller) return;
  } else if (call != caller) {
    call = std::prev(std::find_if(std::make_reverse_iterator(caller), symbols.rend(), is_api).base());
  }
  symbols.erase(symbols.begin(), call);
}

}  // namespace

std::shared_ptr<const debug::stack_trace> stack_book::add(std::span<const std::uintptr_t> addresses, bool truncated) {
  auto found = stacks_.find(bytes_of(addresses));
  if (found == stacks_.end()) {
    auto made = std::make_shared<page>(page{{addresses.begin(), addresses.end()}, {{}, truncated}});
    found = stacks_.emplace(bytes_of(made->addresses), made).first;
  }
  return {found->second, &found->second->stack};
}

std::shared_ptr<const debug::frame> stack_book::add_creator(const void* return_address) {
  std::shared_ptr<debug::frame>& known = creators_[reinterpret_cast<std::uintptr_t>(return_address) - 1];
  if (!known) known = std::make_shared<debug::frame>();
  return known;
}

void stack_book::resolve() {
  symbol_table table;
  for (const auto& [bytes, each] : stacks_) {
    for (const std::uintptr_t address : each->addresses) table[address];
  }
  for (const auto& [address, creator] : creators_) table[address];
  look_up_symbols(table);

  for (const auto& [bytes, each] : stacks_) {
    std::vector<symbol> symbols;
    for (const std::uintptr_t address : each->addresses) std::ranges::copy(*table[address], back_inserter(symbols));
    trim_start(symbols);
    if (inner_ == inner_frames::trimmed) trim_inside(symbols);
    for (symbol& kept : symbols) each->stack.frames.push_back(std::move(kept.frame));
  }
  for (const auto& [address, creator] : creators_) {
    std::vector<symbol> symbols = *table[address];
    trim_start(symbols);
    *creator = std::find_if_not(symbols.begin(), std::prev(symbols.end()), is_weft)->frame;
  }
}

}  // namespace weft::diag

std::vector<weft::debug::frame> weft::debug::symbolize(std::uintptr_t address) {
  const detail::race::hidden hidden;
  diag::symbol_table table{{address, nullptr}};
  diag::look_up_symbols(table);
  std::vector<frame> frames;
  for (const diag::symbol& each : *table[address]) frames.push_back(each.frame);
  return frames;
}
