// A log pipeline: one source of N lines, 4 parsers, a filter that routes by path, and 4 aggregators.
// Each stage closes its output when its input has ended.
#pragma once

#include <weft/chan.hpp>
#include <weft/goroutine.hpp>
#include <weft/wait_group.hpp>

#include <array>
#include <charconv>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "common/measure.hpp"

namespace bench::pipeline {

constexpr int parsers = 4;
constexpr std::size_t aggregators = 4;
constexpr int backlog = 64;
constexpr int64_t paths = 500;
constexpr std::array<std::string_view, 4> levels{"DEBUG", "INFO", "WARN", "ERROR"};

struct record {
  bool debug = false;
  std::string path;
  int64_t bytes = 0;
};

using totals = std::unordered_map<std::string, int64_t>;

inline std::string_view level_of(int64_t i) { return levels[static_cast<std::size_t>(pick(3 * i, levels.size()))]; }
inline int64_t path_of(int64_t i) { return pick(3 * i + 1, paths); }
inline int64_t bytes_of(int64_t i) { return pick(3 * i + 2, 10'000); }

// Such as "WARN /items/17 1234".
inline std::string format_line(int64_t i) {
  std::string line;
  line.reserve(32);
  line.append(level_of(i)).append(" /items/").append(std::to_string(path_of(i)));
  line.append(" ").append(std::to_string(bytes_of(i)));
  return line;
}

inline record parse(std::string_view line) {
  const std::size_t path = line.find(' ') + 1;
  const std::size_t bytes = line.find(' ', path) + 1;
  record parsed{.debug = line.starts_with("DEBUG"), .path = std::string{line.substr(path, bytes - path - 1)}};
  std::from_chars(line.begin() + bytes, line.end(), parsed.bytes);
  return parsed;
}

inline void check_totals(int64_t n, const std::array<totals, aggregators>& sums) {
  std::unordered_map<int64_t, int64_t> want;
  for (int64_t i = 0; i < n; ++i) {
    if (level_of(i) != "DEBUG") want[path_of(i)] += bytes_of(i);
  }
  std::size_t seen = 0;
  for (const totals& part : sums) {
    seen += part.size();
    for (const auto& [path, bytes] : part) check(bytes, want[std::stoll(path.substr(path.rfind('/') + 1))]);
  }
  check(seen, want.size());
}

inline double run(int64_t n) {
  const stopwatch clock;
  const weft::chan<std::string> lines{backlog};
  weft::go([lines, n] {
    for (int64_t i = 0; i < n; ++i) lines.send(format_line(i));
    lines.close();
  });

  const weft::chan<record> records{backlog};
  weft::go([lines, records] {
    weft::wait_group parsing;
    for (int i = 0; i < parsers; ++i) {
      parsing.go([&] {
        for (const std::string& line : lines) records.send(parse(line));
      });
    }
    parsing.wait();
    records.close();
  });

  std::vector<weft::chan<record>> routes;
  std::array<totals, aggregators> sums;
  weft::wait_group aggregating;
  for (totals& sum : sums) {
    aggregating.go([route = routes.emplace_back(backlog), &sum] {
      for (const record& each : route) sum[each.path] += each.bytes;
    });
  }

  for (record&& each : records) {
    const std::size_t route = static_cast<unsigned char>(each.path.back()) % aggregators;
    if (!each.debug) routes[route].send(std::move(each));
  }
  for (const auto& route : routes) route.close();
  aggregating.wait();
  const duration time = clock.elapsed();
  check_totals(n, sums);
  return milliseconds(time);
}

}  // namespace bench::pipeline
