// Handlers and middleware: plain blocking functions, which the server calls from many goroutines at once.
#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <type_traits>
#include <utility>

#include <weft/http/request.hpp>
#include <weft/http/response_writer.hpp>

namespace weft::detail {

// Like std::function, but its copies share the callable, which may be move-only. It is never empty, and a move copies.
template <class... Arguments>
class shared_function {
 public:
  template <class F>
    requires(!std::same_as<F, shared_function> && std::invocable<F&, Arguments...>)
  shared_function(F callable)
      : callable_(std::make_shared<F>(std::move(callable))), call_([](void* stored, Arguments... arguments) {
          static_cast<void>(std::invoke(*static_cast<F*>(stored), arguments...));
        }) {}
  shared_function(const shared_function&) noexcept = default;
  shared_function& operator=(const shared_function&) noexcept = default;
  ~shared_function() = default;

  void operator()(Arguments... arguments) const { call_(callable_.get(), arguments...); }

 private:
  std::shared_ptr<void> callable_;
  void (*call_)(void*, Arguments...);
};

}  // namespace weft::detail

namespace weft::http {

// Made from any callable (request&, response_writer&), such as a router. What it returns is ignored.
// A priority that it sets lasts until its response has been sent.
using handler = detail::shared_function<request&, response_writer&>;

// Made from any callable (request&, response_writer&, const handler& next). It may answer by itself, or call `next`,
// on any goroutine, as long as that call is over when it returns. An exception from `next` passes through it.
using middleware = detail::shared_function<request&, response_writer&, const handler&>;

// A handler that calls `outer` with `inner` as its `next`.
[[nodiscard]] handler wrap(const middleware& outer, const handler& inner);

}  // namespace weft::http
