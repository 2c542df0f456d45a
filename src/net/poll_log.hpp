// The lines that the debug setting netpolldebug prints.
#pragma once

#include <cstdint>
#include <string_view>

#include <weft/detail/pollable.hpp>

#include "sched/lifetime.hpp"

namespace weft::net {

[[nodiscard]] inline bool logs_polls() noexcept { return sched::debug_settings().netpolldebug != 0; }

// Prints "netpoll: EVENT fd N goroutine N" if netpolldebug is set. Call outside a scope.
void log_poll(std::string_view event, int number) noexcept;
// The same on behalf of another goroutine, inside a scope or not.
void log_poll(std::string_view event, int number, std::uint64_t goroutine) noexcept;
void log_wait(detail::direction way, int number) noexcept;
void log_wake(detail::direction way, int number) noexcept;

}  // namespace weft::net
