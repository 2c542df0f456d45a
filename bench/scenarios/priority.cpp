// Urgent requests beside a flood of CPU-bound batch work. Usage: scenario-priority [GO_P99_MS]
// 32 batch workers always have a job of a millisecond, and 500 requests of 100 us arrive each second.
#include <atomic>
#include <mutex>

#include "open_loop.hpp"
#include "report.hpp"
#include "work.hpp"

namespace {

using namespace std::chrono_literals;

constexpr int batch_workers = 32;
constexpr scenario::duration job_length = 1ms;
constexpr scenario::duration request_length = 100us;
constexpr scenario::phase requests{500, 4s};

struct figures {
  double p99_ms;
  double work_rate;  // seconds of both kinds of work for each second
};

figures measure(weft::priority of_requests, weft::priority of_jobs) {
  std::atomic<bool> stop{false};
  weft::mutex guard;
  scenario::duration done{};
  const auto work = [&](scenario::duration length) {
    scenario::compute(length);
    const std::lock_guard locked{guard};
    done += length;
  };

  const bench::stopwatch clock;
  weft::wait_group flood;
  for (int started = 0; started < batch_workers; ++started) {
    flood.go({.priority = of_jobs}, [&] {
      while (!stop) work(job_length);
    });
  }
  scenario::open_loop load{{requests}, [&](scenario::open_loop::ticket sent) {
                             weft::go({.priority = of_requests}, [&work, sent] {
                               work(request_length);
                               sent.finish(true);
                             });
                           }};
  const scenario::results answered = load.finish();
  stop = true;
  flood.wait();
  return {answered.latency_ms(0.99), scenario::seconds{done} / clock.elapsed()};
}

}  // namespace

int main(int argc, char** argv) {
  weft::set_max_procs(scenario::service_procs);
  scenario::compute({});
  const figures off = measure(weft::priority::normal, weft::priority::normal);
  const figures on = measure(weft::priority::urgent, weft::priority::batch);

  const double go = scenario::figure_from_go(argc, argv);
  scenario::report({"urgent p99", "ms", off.p99_ms, on.p99_ms, "at most a tenth of off's and Go's",
                    on.p99_ms <= std::fmin(off.p99_ms, go) / 10, go});
  scenario::report(
      {"total throughput", "CPUs", off.work_rate, on.work_rate, "within 10%", on.work_rate >= 0.9 * off.work_rate});
}
