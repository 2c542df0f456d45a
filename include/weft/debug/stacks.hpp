// The goroutine dump as data: every goroutine with its stack, and the same grouped by stack.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <weft/debug/labels.hpp>
#include <weft/priority.hpp>

namespace weft::debug {

struct frame {
  std::uintptr_t address = 0;  // within the call; frames that were inlined share it with the next one
  std::string function;        // demangled; `FILE+0xOFFSET` where the program has no symbol
  std::string file;            // empty for code that was built without -g
  int line = 0;
  std::uintptr_t offset = 0;  // of the address, from the start of its machine function
  bool inlined = false;
};

struct stack_trace {
  std::vector<frame> frames;  // innermost first; empty if the stack could not be read
  bool truncated = false;     // there are more, further out
};

struct goroutine_info {
  std::uint64_t id = 0;
  std::string name;
  // "running", "runnable", "syscall", or why it waits, such as "chan receive". The text is never freed.
  std::string_view state;
  bool waiting = false;
  bool locked_to_thread = false;
  int thread = 0;  // the kernel's id of the thread that it is on, or 0
  std::chrono::nanoseconds age{};
  std::chrono::minutes waited{};  // at least; the runtime notes the time of a wait only to half a minute
  weft::priority priority = weft::priority::normal;
  std::string group;
  std::vector<label> labels;
  std::uint64_t parent = 0;  // the goroutine that started it; 0 for a plain thread
  // Neither is null. Goroutines at the same place mostly share them.
  std::shared_ptr<const frame> creator;
  std::shared_ptr<const stack_trace> stack;
};

// Every goroutine, in the order of their ids. Nothing is stopped for it, so each is as of its own moment. The caller
// may yield meanwhile, and waits while symbols are read and until goroutines that compute have been sampled.
[[nodiscard]] std::vector<goroutine_info> goroutines();

// Goroutines with the same state, stack and creator.
struct stack_group {
  goroutine_info first;  // the one with the lowest id
  std::vector<std::uint64_t> ids;
};

// Groups the result of one call of goroutines(), largest group first.
[[nodiscard]] std::vector<stack_group> group_by_stack(std::span<const goroutine_info> all);

// One goroutine as the dump shows it, without the blank line.
[[nodiscard]] std::string to_string(const goroutine_info& described);

// The functions at an address of code, innermost first: at least one. May wait while symbols are read.
[[nodiscard]] std::vector<frame> symbolize(std::uintptr_t address);

}  // namespace weft::debug
