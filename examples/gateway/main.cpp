// An HTTP gateway; see README.md. This file has the command line and the exit statuses.
#include <getopt.h>

#include <array>
#include <csignal>
#include <iostream>
#include <optional>
#include <string>

#include <weft/weft.hpp>

#include "config.hpp"
#include "log.hpp"
#include "routes.hpp"
#include "service.hpp"

namespace {

constexpr int failed = 1;
constexpr int misused = 2;

constexpr const char* usage =
    "usage: gateway [--check] [--listen HOST:PORT] [--admin HOST:PORT] [--debug HOST:PORT] FILE.toml\n"
    "--check only checks the file. The addresses take the place of those in it.\n";

struct command_line {
  std::string file;
  bool only_check = false;
  bool wants_help = false;
  std::optional<std::string> listen;
  std::optional<std::string> admin;
  std::optional<std::string> debug;
};

std::optional<command_line> parse(int argc, char** argv) {
  static constexpr std::array<option, 6> options{{{"check", no_argument, nullptr, 'c'},
                                                  {"help", no_argument, nullptr, 'h'},
                                                  {"listen", required_argument, nullptr, 'l'},
                                                  {"admin", required_argument, nullptr, 'a'},
                                                  {"debug", required_argument, nullptr, 'd'}}};
  command_line given;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): there is no other thread yet
  for (int found = 0; (found = getopt_long(argc, argv, "h", options.data(), nullptr)) != -1;) {
    switch (found) {
      case 'c': given.only_check = true; break;
      case 'h': given.wants_help = true; return given;
      case 'l': given.listen = optarg; break;
      case 'a': given.admin = optarg; break;
      case 'd': given.debug = optarg; break;
      default: return std::nullopt;
    }
  }
  if (optind != argc - 1) return std::nullopt;
  given.file = argv[optind];
  return given;
}

int run(const command_line& given) {
  try {
    gateway::config settings = gateway::read_config(given.file);
    settings.listen = given.listen.value_or(settings.listen);
    settings.admin = given.admin.value_or(settings.admin);
    settings.debug = given.debug.value_or(settings.debug);
    const gateway::routes routes{settings};
    if (!given.only_check) return gateway::serve(settings, routes.router()) ? 0 : failed;
    std::cout << "The configuration is valid.\n";
    return 0;
  } catch (const gateway::config_error& error) {
    gateway::log(given.file, error.line() != 0 ? ':' + std::to_string(error.line()) : "", ": ", error.what());
    return misused;
  } catch (const std::system_error& error) {
    gateway::log(error.what());
    return failed;
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::optional<command_line> given = parse(argc, argv);
  if (!given || given->wants_help) {
    (given ? std::cout : std::cerr) << usage;
    return given ? 0 : misused;
  }
  std::signal(SIGPIPE, SIG_IGN);  // the logs' reader may go away
  return weft::run([&] { return run(*given); });
}
