// A slow name server delays nobody but the caller. The resolver is replaced for this whole binary, and asks no server.
#include <netdb.h>

#include <latch>

#include "support/harness.hpp"

namespace {
std::atomic<std::latch*> answer_gate = nullptr;
std::atomic<bool> asked = false;
}  // namespace

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved
extern "C" int getaddrinfo(const char* /*name*/, const char* /*service*/, const addrinfo* /*hints*/,
                           addrinfo** /*found*/) {
  asked = true;
  answer_gate.load()->wait();
  return EAI_NONAME;
}

namespace weft_test {
namespace {

using slow_lookups_solo = one_processor_test;

GOROUTINE_TEST(slow_lookups_solo, leave_the_only_processor_to_other_work) {
  std::latch gate{1};
  answer_gate = &gate;
  asked = false;
  auto lookup = weft::async([] { return error_of(weft::net::lookup("slow.invalid:80")); });
  EXPECT_TRUE(eventually([] { return asked.load(); }));
  int done = 0;
  in_parallel(1, [&](int /*worker*/) {
    for (; done != 100; ++done) weft::sleep_for(10us);
  });
  gate.count_down();
  EXPECT_EQ(done, 100);
  EXPECT_EQ(lookup.get(), std::error_code(EAI_NONAME, weft::net::lookup_category()));
}

}  // namespace
}  // namespace weft_test
