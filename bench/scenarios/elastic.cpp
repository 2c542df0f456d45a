// Load that steps up tenfold and back. Each request holds one of a pool's connections for 10 ms. The pool has four,
// twice what the low load needs; with elastic sizing, at its defaults, it may have forty.
#include <optional>

#include <weft/elastic.hpp>
#include <weft/pool.hpp>

#include "open_loop.hpp"
#include "report.hpp"

namespace {

using namespace std::chrono_literals;
using scenario::duration;

constexpr int first_size = 4;
constexpr duration hold = 10ms;
constexpr scenario::phase before{200, 700ms};
constexpr scenario::phase step{10 * before.per_second, 2s};
constexpr double needed = step.per_second * scenario::seconds{hold}.count();

struct connection {};

struct figures {
  double follow_ms = INFINITY;  // until the pool is large enough for the step
  double served = 0;            // in the step's last quarter, within five times `hold`
  double last_size = 0;
};

figures measure(bool is_elastic, duration afterwards) {
  weft::pool<connection> pool{
      {.read = {.size = 0}, .write = {.size = 0}, .mixed = {.size = first_size, .timeout = 500ms}},
      [] { return connection{}; }};
  std::optional<weft::elastic> sizer;
  if (is_elastic) sizer.emplace(pool, weft::tier::mixed, weft::elastic_options{.minimum = first_size, .maximum = 40});
  const auto size = [&] { return static_cast<double>(pool.stats().size); };

  const weft::time_point step_begins = weft::now() + before.length;
  scenario::open_loop load{{before, step, {before.per_second, afterwards}}, [&] {
                             const weft::result<weft::lease<connection>> leased = pool.acquire();
                             if (leased) weft::sleep_for(hold);
                             return leased.has_value();
                           }};
  figures found;
  weft::sleep_until(step_begins);
  while (size() < needed && weft::now() < step_begins + step.length) weft::sleep_for(2ms);
  if (size() >= needed) found.follow_ms = scenario::milliseconds(weft::now() - step_begins);

  const duration step_ends = before.length + step.length;
  const scenario::results late = load.finish().between(step_ends - step.length / 4, step_ends);
  found.served =
      100 * late.goodput(5 * hold) * scenario::seconds{late.length}.count() / static_cast<double>(late.samples.size());
  found.last_size = size();
  return found;
}

}  // namespace

int main() {
  const figures off = measure(false, 0s);
  const figures on = measure(true, 7s);
  scenario::report({"capacity follows in", "ms", off.follow_ms, on.follow_ms, "within 1 s", on.follow_ms <= 1000});
  scenario::report({"served on time late in the step", "%", off.served, on.served, "at least 99%", on.served >= 99});
  scenario::report({"size after the step", "connections", off.last_size, on.last_size, "at most twice the first",
                    on.last_size <= 2 * first_size});
}
