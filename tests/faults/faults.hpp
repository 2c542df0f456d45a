// Ways in which a system can fail the runtime, brought about from outside it: seccomp filters, mounts and user ids.
// A fault reaches every thread of the calling process and its children, and nothing else. It cannot be undone.
#pragma once

#include <string_view>

namespace weft_test {

// The status with which a process ends if this machine does not let it bring about a fault.
inline constexpr int fault_unavailable = 77;

// Does what has to be done while the process has one thread. Ends it if there is no such fault.
void prepare_fault(std::string_view name);
void inject_fault(std::string_view name);

}  // namespace weft_test
