// The table that a debugger reads: names with offsets or addresses, up to a null name. The script knows no layout but
// this table's, that of a chunk of records, and that a string starts with its address and its size.
#include "diag/debugger.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "sched/census.hpp"
#include "sched/machine.hpp"

extern "C" {
struct weft_debugger_entry {
  const char* name;
  std::uintptr_t value;
};

[[gnu::used, gnu::visibility("default")]] constinit std::array<weft_debugger_entry, 32> weft_debugger_table{};
}

// No type here has a virtual base, so every compiler gives these offsets.
#pragma GCC diagnostic ignored "-Winvalid-offsetof"

namespace weft::diag {

void describe_to_debuggers() noexcept {
  using detail::saved_registers;
  using sched::goroutine;
  using sched::machine;
  static constinit std::array<const char*, 32> reasons{};
  for (std::size_t each = 0; each != reasons.size(); ++each) {
    reasons[each] = sched::text_of(static_cast<detail::wait_reason>(each)).data();  // each is a literal
  }
  const auto address = [](const void* object) { return reinterpret_cast<std::uintptr_t>(object); };
  constexpr std::size_t registers = offsetof(goroutine, context) + offsetof(fiber::context, registers);
  const auto entries = std::to_array<weft_debugger_entry>({
      {"newest_chunk", address(sched::newest_chunk_address())},
      {"newest_machine", address(sched::newest_machine_address())},
      {"reasons", address(reasons.data())},
      {"g.size", sizeof(goroutine)},
      {"g.id", offsetof(goroutine, id)},
      {"g.status", offsetof(goroutine, status)},
      {"g.reason", offsetof(goroutine, reason)},
      {"g.kind", offsetof(goroutine, kind)},
      {"g.extras", offsetof(goroutine, extras)},
      {"g.body", registers + offsetof(saved_registers, bx)},
      {"g.pc", registers + offsetof(saved_registers, ip)},
      {"g.fp", registers + offsetof(saved_registers, bp)},
#ifdef WEFT_NATIVE_SWITCH
      {"g.sp", registers + offsetof(saved_registers, sp)},
#else
      {"g.sp", registers + offsetof(saved_registers, bx)},
#endif
      {"kind.unstarted", std::to_underlying(sched::g_kind::unstarted)},
      {"kind.locked", std::to_underlying(sched::g_kind::locked)},
      {"extras.name", offsetof(sched::g_extras, name)},
      {"m.older", offsetof(machine, older_record)},
      {"m.current", offsetof(machine, current)},
      {"m.thread", offsetof(machine, thread_id)},
      {"m.state", offsetof(machine, state)},
      {"state.blocked", std::to_underlying(sched::m_state::blocked)},
      {"state.suspended", std::to_underlying(sched::m_state::suspended)},
  });
  static_assert(entries.size() < std::tuple_size_v<decltype(weft_debugger_table)>);
  std::ranges::copy(entries, weft_debugger_table.begin());
}

}  // namespace weft::diag
