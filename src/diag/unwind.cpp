// The walk from one frame to its caller's. Every word of stack is read through walker::read(), which checks it first.
#include "diag/unwind.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

#include "diag/caller.hpp"
#include "os/log.hpp"

namespace weft::diag {
namespace {

using fiber::position;
using place = register_rule::place;
using word = std::uintptr_t;

#if defined(__x86_64__)
constexpr bool calls_push = true;  // their return address; on AArch64 it goes to a register
#else
constexpr bool calls_push = false;
#endif

// The kernel reads the new signal mask before it rejects the operation, so this changes nothing.
bool is_readable(word address) noexcept {
  const os::errno_keeper keeper;
  return address != 0 && syscall(SYS_rt_sigprocmask, -1, address, nullptr, sizeof(word)) != 0 && errno == EINVAL;
}

// Without AArch64's pointer authentication code.
word plain_code_address(word address) noexcept { return calls_push ? address : address & ((word{1} << 48U) - 1); }

// False if the instruction before `return_address` is plainly a call of some other function.
bool may_have_called(word return_address, const frame_rules& caller, word function) noexcept {
  constexpr std::uint8_t direct_call = 0xe8;
  constexpr word call_bytes = 5;
  if (!calls_push || return_address - caller.function < call_bytes) return true;
  table_reader code{reinterpret_cast<const std::uint8_t*>(return_address - call_bytes)};
  if (code.byte() != direct_call) return true;
  const word target = return_address + static_cast<word>(code.fixed<std::int32_t>());
  const std::optional<frame_rules> called = rules_at(target);
  // A stub that leads to a shared library starts no function.
  return target == function || !called || called->function != target;
}

class walker {
 public:
  walker(const stack_memory& memory, trace& result, rule_cache* cache) noexcept
      : memory_(memory), result_(result), cache_(cache) {}

  [[nodiscard]] trace::ending walk(position at, stop how) {
    // Rules are those of the very instruction in the first frame, and of the call in the others.
    word described = at.pc;
    word shown = how == stop::interrupted ? at.pc : at.pc - 1;
    for (;;) {
      if (result_.size == trace::deepest) return trace::ending::truncated;
      const std::optional<frame_rules> rules = look_up(described);
      if (!rules && is_outermost(at)) return trace::ending::complete;
      result_.storage[result_.size++] = shown;
      if (rules && rules->return_address.kind == place::undefined) {
        // In the middle of a switch the return address is undefined too.
        return result_.size > 1 ? trace::ending::complete : trace::ending::lost;
      }
      if (rules && how == stop::in_kernel && lacks_register(at, *rules)) return search(at, rules->function);
      const std::optional<position> caller = rules ? caller_of(at, *rules) : caller_of_stray(at);
      if (!caller) return trace::ending::lost;
      if (caller->pc == 0) return is_outermost(*caller) ? trace::ending::complete : trace::ending::lost;
      at = *caller;
      shown = described = rules && rules->is_signal_frame ? at.pc : at.pc - 1;
    }
  }

 private:
  [[nodiscard]] std::optional<frame_rules> look_up(word address) {
    if (cache_ == nullptr) return rules_at(address);
    const auto [entry, added] = cache_->try_emplace(address);
    if (added) entry->second = rules_at(address);
    return entry->second;
  }

  // Whether no frame fits above this one on a goroutine's stack. Boost.Context keeps a few words there.
  [[nodiscard]] bool is_outermost(const position& at) const noexcept { return memory_.high - at.sp <= 64; }

  // The word may be in a red zone of ASan's, or be changing.
  [[nodiscard, gnu::no_sanitize_address, gnu::no_sanitize_thread]] std::optional<word> read(word address) noexcept {
    constexpr word smallest_page = 4096;
    if (address % sizeof(word) != 0) return std::nullopt;
    if (!memory_.holds(address) && address / smallest_page != readable_page_) {
      if (!memory_.asks_kernel || !is_readable(address)) return std::nullopt;
      readable_page_ = address / smallest_page;
    }
    const word value = *reinterpret_cast<const volatile word*>(address);
    return value;
  }

  [[nodiscard]] static std::optional<word> value_of(std::uint64_t number, const position& at) noexcept {
    if (number == pc_register) return at.pc;
    if (number == sp_register && at.sp != 0) return at.sp;
    if (number == fp_register && at.fp != 0) return at.fp;
    return std::nullopt;
  }

  // The DW_OP operations that describe linkers' stubs, realigned stacks and signal frames.
  [[nodiscard]] std::optional<word> evaluate(const std::uint8_t* expression, const position& at) noexcept {
    enum : std::uint8_t { deref = 0x06, bit_and = 0x1a, plus = 0x22, plus_uconst, shl, ge = 0x2a };
    enum : std::uint8_t { lit0 = 0x30, lit31 = 0x4f, breg0 = 0x70, breg31 = 0x8f };
    table_reader reader{expression};
    const std::uint64_t length = reader.unsigned_number();
    std::array<word, 8> values{};
    std::size_t depth = 0;
    const auto pop = [&] { return depth != 0 ? values[--depth] : 0; };
    for (const std::uint8_t* const end = reader.next + length; reader.next < end;) {
      const std::uint8_t code = reader.byte();
      std::optional<word> value;
      if (code >= lit0 && code <= lit31) {
        value = word{code} - lit0;
      } else if (code >= breg0 && code <= breg31) {
        value = value_of(word{code} - breg0, at);
        if (value) *value += static_cast<word>(reader.signed_number());
      } else if (code == deref) {
        value = read(pop());
      } else {
        const word right = code == plus_uconst ? reader.unsigned_number() : pop();
        const word left = pop();
        if (code == plus || code == plus_uconst) value = left + right;
        if (code == bit_and) value = left & right;
        if (code == shl) value = left << (right % 64);
        if (code == ge) value = left >= right ? 1 : 0;
      }
      if (!value || depth == values.size()) return std::nullopt;
      values[depth++] = *value;
    }
    return pop();
  }

  [[nodiscard]] std::optional<word> base_of(const position& at, const frame_rules& rules) noexcept {
    // After a search on AArch64 only the frame pointer is known. It points to where the caller's is saved.
    if (at.sp == 0 && rules.frame_pointer.kind == place::at_offset) {
      return at.fp - static_cast<word>(rules.frame_pointer.offset);
    }
    if (rules.base_expression != nullptr) return evaluate(rules.base_expression, at);
    const std::optional<word> value = value_of(rules.base_register, at);
    return value ? std::optional{*value + static_cast<word>(rules.base_offset)} : std::nullopt;
  }

  [[nodiscard]] std::optional<word> restore(const register_rule& rule, word now, word base,
                                            const position& at) noexcept {
    switch (rule.kind) {
      case place::unchanged: return now != 0 ? std::optional{now} : std::nullopt;
      case place::at_offset: return read(base + static_cast<word>(rule.offset));
      case place::at_expression: return read(evaluate(rule.expression, at).value_or(0));
      default: return std::nullopt;
    }
  }

  [[nodiscard]] std::optional<position> caller_of(const position& at, const frame_rules& rules) noexcept {
    const std::optional<word> base = base_of(at, rules);
    if (!base || (*base < at.sp && !rules.is_signal_frame)) return std::nullopt;
    const std::optional<word> return_address = restore(rules.return_address, at.link, *base, at);
    if (!return_address) return std::nullopt;
    return position{.pc = plain_code_address(*return_address),
                    .sp = *base,
                    .fp = restore(rules.frame_pointer, at.fp, *base, at).value_or(0)};
  }

  // Code with no table, such as a null pointer that was called, may have pushed nothing yet.
  [[nodiscard]] std::optional<position> caller_of_stray(const position& at) {
    const word return_address = calls_push ? read(at.sp).value_or(0) : plain_code_address(at.link);
    if (result_.size != 1 || !look_up(return_address - 1)) return std::nullopt;
    return position{.pc = return_address, .sp = calls_push ? at.sp + sizeof(word) : at.sp, .fp = at.fp};
  }

  [[nodiscard]] static bool lacks_register(const position& at, const frame_rules& rules) noexcept {
    const bool uses_fp = rules.base_expression != nullptr || rules.base_register == fp_register;
    return (uses_fp && at.fp == 0) || (rules.return_address.kind == place::unchanged && at.link == 0);
  }

  // Goes on from the nearest pair of a frame pointer and a return address that leads to the end of the stack.
  [[nodiscard]] trace::ending search(const position& at, word function) {
    constexpr word largest_frame = word{256} << 10U;
    const std::size_t known = result_.size;
    for (word record = at.sp; record - at.sp < largest_frame; record += sizeof(word)) {
      const std::optional<word> saved = read(record + sizeof(word));
      if (!saved) break;
      const word return_address = plain_code_address(*saved);
      const std::optional<frame_rules> caller = rules_at(return_address - 1);
      if (!caller || !may_have_called(return_address, *caller, function)) continue;
      const position guess{
          .pc = return_address - 1, .sp = calls_push ? record + 2 * sizeof(word) : 0, .fp = read(record).value_or(0)};
      if (const trace::ending end = walk(guess, stop::interrupted); end != trace::ending::lost) return end;
      result_.size = known;
    }
    return trace::ending::lost;
  }

  const stack_memory& memory_;
  trace& result_;
  rule_cache* cache_;
  word readable_page_ = ~word{0};
};

}  // namespace

void unwind(const position& from, stop how, const stack_memory& memory, trace& result, rule_cache* cache) {
  result.size = 0;
  result.end = walker{memory, result, cache}.walk(from, how);
}

void unwind_own(const position& from, stop how, trace& result) noexcept {
  const sched::goroutine* const self = calling_goroutine();
  stack_memory memory = self != nullptr ? stack_memory::of(*self->stack) : stack_memory{};
  memory.asks_kernel = true;
  unwind(from, how, memory, result);
}

}  // namespace weft::diag
