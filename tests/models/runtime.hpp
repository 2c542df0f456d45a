// What a scenario can do to the runtime that a program cannot.
#pragma once

namespace weft::models {

// Runs the handler of the suspension signal, here and now, if the calling thread's CPU timer is armed.
void take_suspension_signal() noexcept;

}  // namespace weft::models
