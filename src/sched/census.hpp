// Describing goroutines, for dumps and fatal messages.
#pragma once

#include <string_view>

#include "os/log.hpp"
#include "sched/goroutine.hpp"

namespace weft::sched {

// Appends `goroutine 19 "name"`. For the goroutine's own thread; safe in a signal handler.
os::message& describe(os::message& text, const goroutine& self) noexcept;

// In a catch block: appends the exception's type, and what() if it has one.
os::message& describe_current_exception(os::message& text) noexcept;

// In a catch block: appends that the exception has escaped `self`, and what it is.
os::message& describe_escape(os::message& text, const goroutine& self) noexcept;

[[nodiscard]] std::string_view text_of(detail::wait_reason reason) noexcept;

}  // namespace weft::sched
