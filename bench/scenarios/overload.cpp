// Three times the load that a service can carry, and then half of it. Each request computes for 500 us, and admission
// has its defaults. First the requests have deadlines, and the service skips those that have expired, with the policy
// off too. Then they have none, so that only the backlog can tell of the overload.
#include <atomic>

#include <weft/admission.hpp>

#include "open_loop.hpp"
#include "report.hpp"
#include "weft/load.hpp"
#include "work.hpp"

namespace {

using namespace std::chrono_literals;
using scenario::duration;

constexpr duration request_length = 500us;
constexpr duration deadline = 200ms;
constexpr duration aftermath = 1200ms;
// A service that is back to normal refuses nothing, and answers within this.
constexpr duration normal_latency = 50ms;

// With no generator beside it, and so a little more than any open-loop load gets.
double peak_goodput() {
  bench::background_load saturating{[] { scenario::compute(request_length); }};
  weft::sleep_for(800ms);
  return saturating.finish();
}

struct figures {
  double goodput = 0;      // answers in time, for each second of the overload
  double recovery_ms = 0;  // at most the length of the aftermath
  double most_held = 0;    // requests in memory at once
};

figures judge(const scenario::results& all, duration overload) {
  figures found;
  for (const scenario::sample& each : all.samples) {
    if (each.succeeded && each.latency <= deadline && each.arrival + each.latency <= overload) ++found.goodput;
    if (each.arrival > overload && (!each.succeeded || each.latency > normal_latency)) {
      found.recovery_ms = scenario::milliseconds(each.arrival - overload);
    }
  }
  found.goodput /= scenario::seconds{overload}.count();
  return found;
}

figures measure(double peak, duration overload, bool has_deadlines, bool has_policy) {
  const weft::admission gate;
  const weft::context run = weft::with_timeout({}, overload + aftermath + normal_latency);
  std::atomic<int> held{0};
  int most_held = 0;
  const auto arrive = [&](scenario::open_loop::ticket sent) {
    const weft::context ctx = has_deadlines ? weft::with_timeout({}, deadline) : weft::context{};
    const auto answer = [&held, sent](bool succeeded) {
      --held;
      sent.finish(succeeded);
    };
    const auto serve = [&run, ctx, answer] {
      const bool is_wanted = !ctx.err() && !run.err();
      if (is_wanted) scenario::compute(request_length);
      answer(is_wanted);
    };
    most_held = std::max(most_held, ++held);
    if (!has_policy) return weft::go(serve);
    static_cast<void>(gate.go(ctx, weft::priority::normal, serve, [&] { answer(false); }));
  };
  scenario::open_loop load{{{3 * peak, overload}, {peak / 2, aftermath}}, arrive};
  figures found = judge(load.finish(), overload);
  found.most_held = most_held;
  return found;
}

void report_recovery(const char* what, const figures& off, const figures& on) {
  scenario::report({what, "ms", off.recovery_ms, on.recovery_ms, "within 1 s", on.recovery_ms <= 1000});
}

}  // namespace

int main() {
  weft::set_max_procs(scenario::service_procs);
  scenario::compute({});
  const double peak = peak_goodput();

  figures off = measure(peak, 1500ms, true, false);
  figures on = measure(peak, 1500ms, true, true);
  scenario::report({"goodput with deadlines", "% of peak", 100 * off.goodput / peak, 100 * on.goodput / peak,
                    "at least 90%", on.goodput >= 0.9 * peak});
  report_recovery("back to normal with deadlines", off, on);

  off = measure(peak, 2400ms, false, false);
  on = measure(peak, 2400ms, false, true);
  scenario::report({"most held without deadlines", "requests", off.most_held, on.most_held,
                    "at most the bound of 10,000", on.most_held <= 10'000});
  report_recovery("back to normal without deadlines", off, on);
}
