// The table of workloads, and the parsing of `yardstick WORKLOAD [N] | list | echo-server PORT | http-server PORT`.
#include "common/command_line.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <iostream>
#include <stdexcept>
#include <string>

#include "common/measure.hpp"
#include "common/workloads.hpp"

namespace bench {
namespace {

constexpr auto yardstick_specifications = std::to_array<specification>({
    {"spawn", 1'000'000, 1, "ns/op"},
    {"skynet", 1'000'000, 1, "ms"},
    {"yield", 5'000'000, yielders, "ns/op"},
    {"fanout", 200'000, fanout_width, "ns/op"},
    {"pingpong", 2'000'000, 1, "ns/op"},
    {"lockedpingpong", 20'000, 1, "ns/op"},
    {"ring", 4'000'000, ring_size, "ns/op"},
    {"spsc", 10'000'000, 1, "ns/op"},
    {"mpmc", 8'000'000, 4, "ns/op"},
    {"select4", 4'000'000, 4, "ns/op"},
    {"mutex", 32'000'000, contenders, "ns/op"},
    {"sleep", 100'000, 1, "cpu-ns/op"},
    {"timeout", 2'000'000, 1, "ns/op"},
    {"context", 2'000'000, 1, "ns/op"},
    {"sleeplate", 1'000, 1, "us"},
    {"hoglate", 1'000, 1, "us"},
    {"blocking", 200, 1, "ms"},
    {"parked", 100'000, 1, "bytes"},
});

}  // namespace

int64_t parse_size(std::string_view text, int64_t step) {
  int64_t n = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), n);
  if (error != std::errc{} || end != text.end() || n <= 0 || n % step != 0) {
    throw std::invalid_argument{"N must be a positive multiple of " + std::to_string(step)};
  }
  return n;
}

std::uint16_t parse_port(std::string_view text) {
  std::uint16_t port = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), port);
  if (error != std::errc{} || end != text.end()) throw std::invalid_argument{"PORT must be between 0 and 65535"};
  return port;
}

void announce_server(std::string_view name, std::uint16_t port) {
  std::cout << name << ' ' << port << " port\n" << std::flush;
}

int exit_status(std::string_view program, std::string_view usage, const std::function<void()>& body) {
  try {
    body();
    std::cout.flush();
    return 0;
  } catch (const std::invalid_argument& error) {
    std::cerr << program << ": " << error.what() << "\nusage: " << program << ' ' << usage << '\n';
    return 2;
  } catch (const std::exception& error) {
    std::cerr << program << ": " << error.what() << '\n';
    return 1;
  }
}

bool run_workload(std::span<char*> arguments, std::span<const specification> specifications,
                  const workload_set& workloads, launcher launch) {
  if (arguments.size() < 2 || arguments.size() > 3) throw std::invalid_argument{"wrong number of arguments"};
  const std::string_view name = arguments[1];
  if (name == "list") {
    for (const specification& each : specifications) {
      if (workloads.contains(each.name)) std::cout << each.name << '\n';
    }
    return false;
  }
  if (!workloads.contains(name)) throw std::invalid_argument{"unknown workload \"" + std::string{name} + '"'};
  const specification& chosen = *std::ranges::find(specifications, name, &specification::name);
  const int64_t n = arguments.size() == 3 ? parse_size(arguments[2], chosen.step) : chosen.default_n;
  print_result(name, launch(workloads.at(name), n), chosen.unit);
  return true;
}

int run_command(std::span<char*> arguments, const workload_set& workloads, launcher launch, const server_set& servers) {
  return exit_status("yardstick", yardstick_usage, [&] {
    if ((arguments.size() == 2 || arguments.size() == 3) && servers.contains(arguments[1])) {
      servers.at(arguments[1])(parse_port(arguments.size() == 3 ? arguments[2] : ""));
    } else {
      run_workload(arguments, yardstick_specifications, workloads, launch);
    }
  });
}

}  // namespace bench
