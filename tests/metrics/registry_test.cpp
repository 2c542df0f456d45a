// The registry: its instruments, its collectors, and the text that Prometheus reads.
#include <cmath>

#include <weft/metrics.hpp>

#include "support/harness.hpp"
#include "support/promtool.hpp"

namespace weft_test {
namespace {

namespace metrics = weft::metrics;
using registry = runtime_test;

// The text of the families whose names start with `prefix`.
std::string text_of(std::string_view prefix) {
  std::vector<metrics::family> families = metrics::gather();
  std::erase_if(families, [&](const metrics::family& each) { return !each.name.starts_with(prefix); });
  return metrics::prometheus_text(families);
}

TEST_F(registry, prints_each_kind) {
  metrics::counter{"kinds_total", "Jobs.", {{"zone", "b"}, {"code", "200"}}}.add(1e6);
  const metrics::gauge depth{"kinds_depth", "Depth."};
  depth.set(3);
  depth.add(-3.5);
  const metrics::histogram took{"kinds_seconds", "Time.", {{"op", "get"}}, {0.25, 1}};
  took.observe(250ms);
  took.observe(0.5);
  took.observe(2s);
  took.observe(NAN);
  EXPECT_EQ(text_of("kinds_"), R"(# HELP kinds_depth Depth.
# TYPE kinds_depth gauge
kinds_depth -0.5
# HELP kinds_seconds Time.
# TYPE kinds_seconds histogram
kinds_seconds_bucket{op="get",le="0.25"} 1
kinds_seconds_bucket{op="get",le="1"} 2
kinds_seconds_bucket{op="get",le="+Inf"} 3
kinds_seconds_sum{op="get"} 2.75
kinds_seconds_count{op="get"} 3
# HELP kinds_total Jobs.
# TYPE kinds_total counter
kinds_total{code="200",zone="b"} 1000000
)");
}

TEST_F(registry, the_same_name_and_labels_are_one_series) {
  const metrics::counter first{"same_total", "", {{"a", "1"}, {"b", "\xFF"}}};
  const metrics::counter second{"same_total", "Help.", {{"b", "\xFE"}, {"unset", ""}, {"a", "1"}}};
  first.add();
  second.add(2);
  EXPECT_EQ(first.value(), 3);
  const metrics::collector more{[](metrics::report& out) {
    out.counter("same_total", "Other help.", {{"b", "\uFFFD"}, {"a", "1"}}, 10);
    out.counter("same_total", "", {}, 1);
    for (int i = 0; i < 2; ++i) out.histogram("same_size", "", {}, {.bounds = {1}, .counts = {1, 2}, .sum = 5});
  }};
  EXPECT_EQ(text_of("same_total"),
            "# HELP same_total Help.\n# TYPE same_total counter\nsame_total 1\nsame_total{a=\"1\",b=\"\uFFFD\"} 13\n");
  EXPECT_THAT(text_of("same_size"), HasSubstr("{le=\"+Inf\"} 6\nsame_size_sum 10\n"));
}

TEST_F(registry, a_removed_series_starts_again) {
  const metrics::counter old{"removed_total", "Help."};
  old.add();
  old.remove();
  old.add();
  EXPECT_EQ(text_of("removed_"), "");
  const metrics::counter fresh{"removed_total", "Help."};
  old.remove();
  EXPECT_THAT(text_of("removed_"), HasSubstr("\nremoved_total 0\n"));
}

TEST_F(registry, refuses_misuse) {
  for (const char* name : {"", "1st", "a-b", "a b", "a\n", "é"}) EXPECT_MISUSE(metrics::gauge{name, ""});
  for (const char* name : {"", "1st", "a:b", "__name__"}) EXPECT_MISUSE(metrics::gauge{"bad", "", {{name, "x"}}});
  EXPECT_MISUSE(metrics::gauge{"bad", "", {{"a", "1"}, {"a", "2"}}});
  EXPECT_MISUSE(metrics::histogram{"bad", "", {{"le", "1"}}});
  EXPECT_MISUSE(metrics::histogram{"bad", "", {}, {1, 1}});
  EXPECT_MISUSE(metrics::histogram{"bad", "", {}, {1, HUGE_VAL}});
  EXPECT_MISUSE(metrics::exponential_bounds(0, 2, 3));
  EXPECT_MISUSE(metrics::collector{nullptr});
  EXPECT_EQ(text_of("bad"), "");

  const metrics::histogram taken{"taken", "Help.", {}, metrics::exponential_bounds(1, 2, 3)};
  EXPECT_THAT(taken.value().bounds, ElementsAre(1, 2, 4));
  EXPECT_MISUSE(metrics::histogram{"taken", "", {}, {1}});
  EXPECT_MISUSE(metrics::gauge{"taken", ""});
  EXPECT_MISUSE(metrics::gauge{"taken_sum", ""});
  const metrics::counter rising{"rising_count", "Help."};
  EXPECT_MISUSE(metrics::histogram{"rising", ""});
  EXPECT_MISUSE(rising.add(-1));
  EXPECT_MISUSE(rising.add(NAN));
  rising.remove();

  const metrics::collector clashing{[](metrics::report& out) { out.gauge("taken", "", {}, 1); }};
  EXPECT_MISUSE(metrics::gather());
  EXPECT_MISUSE(metrics::gather());
}

TEST_F(registry, text_stays_text_and_promtool_accepts_it) {
  const std::string hostile = "q\"} 1\nforged 2\\ é😀 \xC0\x80 \xED\xA0\x80 \xF4\x90\x80\x80 \xE2\x82";
  metrics::counter{"lint_total", hostile, {{"path", hostile}}}.add();
  metrics::histogram{"lint_seconds", "Time.", {{"path", hostile}}}.observe(1ms);
  for (const double value : {HUGE_VAL, -HUGE_VAL, 1e300, -2.2250738585072014e-308, std::nan("")}) {
    metrics::gauge{"lint_level", "Level.", {{"value", std::to_string(value)}}}.set(value);
  }
  const std::string text = text_of("lint_");
  EXPECT_THAT(text, HasSubstr(R"(lint_total{path="q\"} 1\nforged 2\\ é😀 �� ��� ���� ��"} 1)"));

  EXPECT_TRUE(promtool_accepts(text));
}

GOROUTINE_TEST(registry, loses_no_count_under_contention) {
  constexpr int adders = 8;
  constexpr int each = scaled(100'000, 20'000, 5'000);
  in_parallel(adders, [](int) {
    const metrics::counter total{"busy_total", "Help."};
    const metrics::histogram sizes{"busy_size", "Help.", {}, metrics::exponential_bounds(1, 2, 20)};
    for (int i = 0; i < each; ++i) {
      total.add();
      sizes.observe(i % 2 == 0 ? 1 : 1 << 20);
      if (i % 2000 == 0) static_cast<void>(metrics::gather());
    }
  });
  EXPECT_EQ(metrics::counter("busy_total", "").value(), adders * each);
  const metrics::distribution seen =
      metrics::histogram{"busy_size", "", {}, metrics::exponential_bounds(1, 2, 20)}.value();
  EXPECT_EQ(seen.count(), adders * each);
  EXPECT_EQ(seen.counts.front(), seen.counts.back());
  EXPECT_EQ(seen.sum, (1.0 + (1 << 20)) * adders * each / 2);
}

ANY_CALLER_TEST(registry, destroying_a_collector_waits_for_its_call) {
  const weft::chan<bool> go_on;
  std::optional<metrics::collector> slow{[&](metrics::report& out) {
    go_on.recv();
    out.gauge("slow", "", {}, 1);
  }};
  parked_peer scraper{[] { EXPECT_THAT(text_of("slow"), HasSubstr("slow 1")); }};
  parked_peer destroyer{[&] { slow.reset(); }};
  go_on.close();
  destroyer.join();
  scraper.join();
  EXPECT_EQ(text_of("slow"), "");
}

TEST_F(registry, a_callback_may_gather_and_end_its_own_collector) {
  metrics::collector once;
  once = metrics::collector{[&once, name = std::string(40, 'o')](metrics::report& out) {
    EXPECT_EQ(text_of(name), "");
    once = {};
    out.gauge(name, "", {}, 1);
  }};
  EXPECT_THAT(text_of("ooo"), HasSubstr("ooo 1"));
  EXPECT_EQ(text_of("ooo"), "");
}

}  // namespace
}  // namespace weft_test
