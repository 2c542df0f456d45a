// Who uses which of the bytes beside a goroutine's record.
#pragma once

#include <cstddef>

#include "sched/goroutine.hpp"

namespace weft::diag {

inline constexpr std::size_t contention_annex = 0;
inline constexpr std::size_t latency_annex = 32;
inline constexpr std::size_t waits_annex = 40;

template <class Part, std::size_t Offset, std::size_t End = sched::annex_bytes>
  requires(Offset + sizeof(Part) <= End && Offset % alignof(Part) == 0)
[[nodiscard]] Part& annex_part(sched::goroutine& any) noexcept {
  return *reinterpret_cast<Part*>(sched::annex_of(any) + Offset);
}

}  // namespace weft::diag
