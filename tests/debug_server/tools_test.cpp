// What the debug server serves, in the hands of `go tool pprof`, promtool and Chromium.
#include <weft/admission.hpp>
#include <weft/blocking_pool.hpp>
#include <weft/metrics.hpp>

#include "debug_server/fixture.hpp"
#include "support/scratch_folder.hpp"

namespace weft_test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;

class tools_solo : public served_test {
 protected:
  // Standard output and error together, of a tool that must succeed.
  [[nodiscard]] std::string run_tool(const std::vector<std::string>& command, std::string_view input = {}) const {
    const weft::context ctx = weft::with_timeout({}, 3min);
    const weft::process tool = must(weft::process::start(
        command, {.environment = {{"HOME=" + scratch.root().string(), "PATH=/usr/local/bin:/usr/bin:/bin"}},
                  .in = weft::stdio::pipe,
                  .out = weft::stdio::pipe,
                  .err = weft::stdio::out}));
    if (!input.empty()) must(tool.in().write(ctx, input));
    must(tool.in().close());
    std::string output;
    std::array<char, 4096> piece;
    while (const std::size_t count = must(tool.out().read(ctx, piece))) output.append(piece.data(), count);
    EXPECT_TRUE(must(tool.wait(ctx)).success()) << output;
    return output;
  }

  void keep_leaking(std::string_view name) {
    repeat("leaker", [this, name] {
      started.go({.name = name}, [this] { known::leaky_wait(release); });
      weft::sleep_for(10ms);
    });
  }

  const scratch_folder scratch;
};

TEST_F(tools_solo, pprof_finds_the_hot_function) {
  repeat("cruncher", known::hot_function);
  const std::string top = run_tool({WEFT_GO, "tool", "pprof", "-top", "-cum", "-tagfocus=goroutine=cruncher",
                                    url("/debug/pprof/profile?seconds=1")});
  EXPECT_THAT(top, AllOf(HasSubstr("Type: cpu"), HasSubstr("known::hot_function")));
}

TEST_F(tools_solo, pprof_finds_the_leak) {
  keep_leaking("leaked");
  const std::string growth = run_tool({WEFT_GO, "tool", "pprof", "-top", url("/debug/pprof/goroutine?seconds=1")});
  EXPECT_THAT(growth, AllOf(HasSubstr("Type: goroutine"), HasSubstr("known::leaky_wait")));
}

TEST_F(tools_solo, promtool_accepts_the_metrics) {
  const weft::metrics::counter own{"app_orders_total", "Orders.", {{"customer", hostile_name}}};
  const weft::admission gate{{.name = hostile_name}};
  const weft::blocking_pool disk{{.name = "disk"}};
  EXPECT_EQ(get("/none").status, 404);
  const answer page = get("/metrics");
  own.remove();
  EXPECT_EQ(page.headers.get("Content-Type"), weft::metrics::prometheus_content_type);
  EXPECT_THAT(page.body, AllOf(HasSubstr("weft_http_requests_total{code=\"404\""), HasSubstr("app_orders_total{"),
                               HasSubstr("weft_scheduling_latency_seconds_bucket")));
  EXPECT_EQ(run_tool({WEFT_PROMTOOL, "check", "metrics"}, page.body), "");
}

TEST_F(tools_solo, chromium_draws_the_page_and_names_stay_text) {
  if (sanitized) GTEST_SKIP() << "the browser is run in the release build only";
  ASSERT_TRUE(std::filesystem::exists(WEFT_CHROMIUM)) << "install chromium, and configure again";
  EXPECT_THAT(std::string{get("/debug/weft").headers.get("Content-Security-Policy")},
              AllOf(HasSubstr("default-src 'none'"), Not(HasSubstr("unsafe"))));
  const weft::admission gate{{.name = hostile_name}};
  const weft::blocking_pool disk{{.name = "disk pool"}};
  keep_leaking(hostile_name);
  repeat(hostile_name, known::hot_function);

  // Virtual time stands still while a request is under way, so every part has had its answer by the end.
  std::vector<std::string> command{WEFT_CHROMIUM,
                                   "--headless",
                                   "--disable-gpu",
                                   "--disable-quic",
                                   "--no-first-run",
                                   "--disable-background-networking",
                                   "--disable-component-update",
                                   "--disable-sync",
                                   "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                                   "--user-data-dir=" + scratch.root().string(),
                                   "--enable-logging=stderr",
                                   "--virtual-time-budget=2000",
                                   "--dump-dom",
                                   url("/debug/weft")};
  if (geteuid() == 0) command.emplace_back("--no-sandbox");
  const std::string output = run_tool(command);
  EXPECT_THAT(output, Not(HasSubstr("CONSOLE")));

  const auto part = [&](const std::string& id) {
    const std::size_t start = std::min(output.find("id=\"" + id + '"'), output.size());
    return output.substr(start, output.find("</section>", start) - start);
  };
  const auto has_name_as_text = AllOf(HasSubstr("&lt;/script&gt;&lt;img src=x"), Not(HasSubstr("<img src=\"x\"")));
  EXPECT_THAT(part("status"), HasSubstr("role=\"status\"></span>"));
  EXPECT_THAT(part("diagnosis"), AllOf(HasSubstr("Goroutine leak"), HasSubstr("leaky_wait"), has_name_as_text));
  EXPECT_THAT(part("processors"), AllOf(HasSubstr(">P0<"), HasSubstr(">P1<"), HasSubstr("<rect")));
  for (const char* const chart : {"queues", "threads", "population"}) {
    EXPECT_THAT(part(chart), AllOf(ContainsRegex("points=\"0,[0-9]"), Not(HasSubstr("NaN"))));
  }
  EXPECT_THAT(part("flame"), AllOf(HasSubstr(">weft_test::known::hot_function<"), has_name_as_text));
  EXPECT_THAT(part("goroutines"), AllOf(HasSubstr("chan receive"), HasSubstr("leaky_wait"), has_name_as_text));
  EXPECT_THAT(part("waits"), AllOf(HasSubstr(">leaker<"), has_name_as_text));
  EXPECT_THAT(part("groups"),
              AllOf(HasSubstr(">main<"), HasSubstr(">disk pool<"), HasSubstr("Periodic"), has_name_as_text));
}

}  // namespace
}  // namespace weft_test
