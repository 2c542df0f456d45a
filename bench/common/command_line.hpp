// The yardstick's command line, sizes and exit codes, which are those of go/main.go.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string_view>

namespace bench {

// Runs at size n and returns its cost. Throws std::invalid_argument for a bad n, and any other std::exception
// for a wrong result.
using workload = double (*)(std::int64_t n);

struct specification {
  std::string_view name;
  std::int64_t default_n;
  std::int64_t step;  // n must be a multiple of this
  std::string_view unit;
};

// The workloads that a runtime can do, by name.
using workload_set = std::map<std::string_view, workload>;

// Calls `body(n)` as a goroutine of the runtime, and returns its result or rethrows.
using launcher = double (*)(workload body, std::int64_t n);

// Listens on 127.0.0.1:`port`, calls announce_server, and serves until the process is ended.
using server = void (*)(std::uint16_t port);

// The servers that a program has, by name: "echo-server" or "http-server".
using server_set = std::map<std::string_view, server>;

// What an echo server has for each connection.
inline constexpr std::size_t echo_buffer_size = 4096;

void announce_server(std::string_view name, std::uint16_t port);

// These throw std::invalid_argument.
std::int64_t parse_size(std::string_view text, std::int64_t step);
std::uint16_t parse_port(std::string_view text);

// Calls `body`, and returns 0. If that throws, prints why, and returns 2 for std::invalid_argument or else 1.
int exit_status(std::string_view program, std::string_view usage, const std::function<void()>& body);

// Does `list` or `WORKLOAD [N]`, which follow the program's name in `arguments`. True if a workload ran.
bool run_workload(std::span<char*> arguments, std::span<const specification> specifications,
                  const workload_set& workloads, launcher launch);

inline constexpr std::string_view yardstick_usage = "WORKLOAD [N] | list | echo-server PORT | http-server PORT";

// The whole of a yardstick's main. Returns the exit status.
int run_command(std::span<char*> arguments, const workload_set& workloads, launcher launch,
                const server_set& servers = {});

}  // namespace bench
