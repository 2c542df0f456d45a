// Fails if a real-time loop's channel operations, selects or periodic waits allocate. It replaces malloc to count.
#include <cstdio>
#include <cstdlib>

#include <weft/weft.hpp>

namespace {

using namespace std::chrono_literals;

thread_local long allocations = 0;

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name): glibc's names
extern "C" void* __libc_malloc(std::size_t size);

extern "C" void* malloc(std::size_t size) noexcept {
  ++allocations;
  return __libc_malloc(size);
}
// NOLINTEND(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name)

int main() try {
  const weft::chan<int> in;
  const weft::chan<int> out{2};
  weft::go([=] {
    for (int i = 0;; ++i) in.send(i);
  });
  weft::go([=] {
    for (;;) out.recv();
  });
  const auto loop = [=] {
    const long at_start = allocations;
    const weft::context limit = weft::with_timeout(weft::context::background(), 1h);
    const long before = allocations;
    weft::periodic tick{100us};
    for (int i = 0; i < 200; ++i) {
      tick.wait();
      out.send(in.recv(limit).value());
      weft::select(weft::on_recv(in), weft::on_send(out, i), weft::on_timeout(1ms));
    }
    return before > at_start && allocations == before;
  };
  weft::set_max_procs(2);
  return weft::go_exclusive({}, loop).get() ? 0 : 1;
} catch (const weft::usage_error& one_cpu) {
  std::puts(one_cpu.what());
  return 77;
}
