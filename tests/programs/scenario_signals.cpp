// Scenarios in which signals and child processes meet the deadlock check and exit.

#include "programs/scenario.hpp"

namespace weft_test {
namespace {

// The pauses are several times as long as the deadlock check takes. The statics are destroyed during exit.
SCENARIO(waits_for_signal_and_child) {
  static const weft::process unfinished = weft::process::start({"sleep", "60"}).value();
  weft::run([] { require(weft::process::start({"sleep", "0.2"})->wait()->success(), "the child's success"); });
  static const weft::signal_subscription subscription{SIGUSR1};
  weft::run([] {
    const auto sender = weft::process::start({"sh", "-c", "sleep 0.2; kill -USR1 " + std::to_string(getpid())});
    require(subscription.channel().recv() == SIGUSR1, "the signal");
  });
}

SCENARIO(deadlocks_after_subscription) {
  weft::run([] {
    weft::signal_subscription{SIGUSR1}.stop();
    weft::chan<int>{}.recv();
  });
}

}  // namespace
}  // namespace weft_test
