// How weft reports outcomes: expected ones as values, misuse as exceptions.
#pragma once

#include <expected>
#include <stdexcept>
#include <system_error>
#include <type_traits>

#include <weft/detail/config.hpp>

// Declares an overload that catches a common mistake at compile time. It is a template, and takes detail::any or `...`,
// so it loses to every call that fits. A `requires` expression still says no. Keep each use on one line: GCC has no
// place for the advice, but quotes that line.
#ifdef __clang__
#define WEFT_MISTAKE(signature, advice) \
  template <class Element = void>       \
  __attribute__((unavailable(advice))) signature
#else
#define WEFT_MISTAKE(signature, advice) \
  template <class Element = void>       \
  signature = delete
#endif

namespace weft {

// A value, or why there is none. Time-outs equal std::errc::timed_out, cancellation std::errc::operation_canceled.
template <class T>
using result = std::expected<T, std::error_code>;

enum class errc {
  closed = 1,  // the channel or socket is closed
  // A malformed address. These four also equal std::errc::invalid_argument.
  missing_port,
  invalid_port,
  invalid_host,
  invalid_socket_path,
};

[[nodiscard]] const std::error_category& error_category() noexcept;

[[nodiscard]] inline std::error_code make_error_code(errc code) noexcept {
  return {static_cast<int>(code), error_category()};
}

// The program broke a rule of the API. The object that threw is left as it was.
class usage_error : public std::logic_error {
 public:
  using std::logic_error::logic_error;
};

// A send on a closed channel, or a second close.
class closed_channel_error : public usage_error {
 public:
  using usage_error::usage_error;
};

namespace detail {

// Takes any argument, but only through a conversion.
struct any {
  any() = default;
  template <class T>
  any(const T& argument);
};

[[noreturn, gnu::cold]] void throw_usage_error(const char* message);
[[noreturn, gnu::cold]] void throw_send_on_closed();

}  // namespace detail
}  // namespace weft

template <>
struct std::is_error_code_enum<weft::errc> : std::true_type {};
