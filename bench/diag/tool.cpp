// Each tool by its name in ../README.md, with its default settings.
#include "diag/tool.hpp"

#include <cstdlib>
#include <stdexcept>
#include <string>
#include <vector>

#include <weft/debug/profile.hpp>
#include <weft/debug/server.hpp>
#include <weft/debug/trace.hpp>
#include <weft/debug/waits.hpp>
#include <weft/metrics.hpp>

#include "weft/must.hpp"

namespace bench {

std::shared_ptr<void> start_tool() {
  const char* const setting = std::getenv("YARDSTICK_TOOL");  // NOLINT(concurrency-mt-unsafe): nothing sets it
  const std::string tool = setting != nullptr ? setting : "";
  namespace debug = weft::debug;
  if (tool.empty()) return nullptr;
  if (tool == "debug-server") return std::make_shared<debug::server>(must(debug::serve("127.0.0.1:0")));
  if (tool == "cpu-profiler") return std::make_shared<debug::cpu_profiler>(must(debug::cpu_profiler::start()));
  if (tool == "flight-recorder") return std::make_shared<debug::flight_recorder>();
  if (tool == "wait-recorder") return std::make_shared<debug::wait_recorder>();
  // The first scrape starts the sampling, for good.
  if (tool == "latency-histogram") return std::make_shared<std::vector<weft::metrics::family>>(weft::metrics::gather());
  throw std::invalid_argument{"YARDSTICK_TOOL names no tool: " + tool};
}

}  // namespace bench
