// The server's log lines.
#include <cxxabi.h>

#include <cstdio>
#include <cstdlib>
#include <exception>
#include <memory>
#include <typeinfo>

#include "server_state.hpp"
#include "text.hpp"

namespace weft::http {

std::string describe_exception() {
  const std::type_info* const type = abi::__cxa_current_exception_type();
  const char* const mangled = type != nullptr ? type->name() : "a foreign exception";
  const std::unique_ptr<char, void (*)(void*)> readable{abi::__cxa_demangle(mangled, nullptr, nullptr, nullptr),
                                                        std::free};
  std::string text = readable ? readable.get() : mangled;
  try {
    throw;
  } catch (const std::exception& error) {
    text.append(": ").append(error.what());
  } catch (...) {
  }
  return text;
}

// A line is lost if there is no memory for it, or the program's function throws.
void server_state::log(std::string_view text) const noexcept try {
  std::string line;
  for (const char& letter : text) {
    const std::string_view one{&letter, 1};
    line += is_control(letter) ? percent_encode(one) : one;
  }
  if (options.log) return options.log(line);
  std::fprintf(stderr, "weft: http: %s\n", line.c_str());
} catch (...) {
}

void server_state::log_exception(std::string_view before) const noexcept try {
  log(std::string{before} + describe_exception());
} catch (...) {
}

}  // namespace weft::http
