// Puts a callable into a new goroutine's record. A small one lives in the record itself, a larger one in
// a room that belongs to the record, and only a huge one on the heap.
#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>

#include <weft/detail/scope.hpp>

namespace weft {

struct go_options;

namespace detail {

// A callable's only call: as an rvalue, as std::thread makes it, so that it can give away what it holds.
template <class F>
using last_use = std::conditional_t<std::invocable<F>, F&&, F&>;

template <class F>
  requires std::invocable<last_use<F>>
decltype(auto) call_last(F& callable) {
  return std::invoke(static_cast<last_use<F>>(callable));
}

// A callable that weft can keep, and call once with no arguments.
template <class F>
concept task = std::constructible_from<std::decay_t<F>, F> && std::invocable<last_use<std::decay_t<F>>>;

template <task F>
using task_result = std::invoke_result_t<last_use<std::decay_t<F>>>;

inline constexpr std::size_t callable_bytes = 48;
inline constexpr std::size_t callable_alignment = 16;
inline constexpr std::size_t room_bytes = 512;

// Runs the callable in `storage`, and destroys it.
using goroutine_body = void (*)(void* storage);

// Reserves a goroutine and returns its storage. Throws usage_error for impossible options, which may be null.
// Dumps name its caller as the creator, so every function between the program and this one is inlined.
[[nodiscard]] void* reserve_goroutine(const go_options* options);
// A place for `bytes`, at most room_bytes, that lasts as long as the goroutine with this storage.
[[nodiscard]] void* room_of(void* storage, std::size_t bytes) noexcept;
void start_goroutine(void* storage, goroutine_body body) noexcept;
void discard_goroutine(void* storage) noexcept;

// Destroys the calling goroutine's locals and takes it off the count. It calls this last before it tells a waiter
// that it is done, so that the waiter finds nothing left of it.
void wind_up_goroutine() noexcept;

struct discard_unstarted {
  void operator()(void* storage) const noexcept { discard_goroutine(storage); }
};

template <class Body>
  requires(sizeof(Body) <= room_bytes)
[[nodiscard]] WEFT_INLINE void* place_for(void* storage) noexcept {
  return sizeof(Body) <= callable_bytes ? storage : room_of(storage, sizeof(Body));
}

// Starts a goroutine that calls a Body, which is made in place from `arguments`.
template <class Body, class... Arguments>
  requires std::invocable<last_use<Body>>
WEFT_INLINE void spawn(const go_options* options, Arguments&&... arguments) {
  std::unique_ptr<void, discard_unstarted> storage{reserve_goroutine(options)};
  // ThreadSanitizer would take the reuse of a record for a race.
  if constexpr (sizeof(Body) <= room_bytes && alignof(Body) <= callable_alignment && !race::enabled) {
    ::new (place_for<Body>(storage.get())) Body(std::forward<Arguments>(arguments)...);
    start_goroutine(storage.release(), [](void* place) {
      Body& body = *std::launder(static_cast<Body*>(place_for<Body>(place)));
      static_cast<void>(call_last(body));
      std::destroy_at(std::addressof(body));
    });
  } else {
    auto* const boxed = new Body(std::forward<Arguments>(arguments)...);
    race::hide();
    ::new (storage.get()) Body*(boxed);
    race::show();
    start_goroutine(storage.release(), [](void* place) {
      race::hide();
      Body* const body = *std::launder(static_cast<Body**>(place));
      race::show();
      static_cast<void>(call_last(*body));
      delete body;
    });
  }
}

// A body that someone waits for. Reporter::run calls the callable; then the callable and the goroutine's locals are
// destroyed; only then does Reporter::report tell the waiter.
template <class F, class Reporter>
class reported_body {
 public:
  template <class Argument>
  reported_body(const Reporter& reporter, Argument&& callable)
      : reporter_(reporter), callable_(std::forward<Argument>(callable)) {}
  reported_body(const reported_body&) = delete;
  reported_body& operator=(const reported_body&) = delete;
  // The call, which always follows a successful construction, destroys the callable.
  ~reported_body() {}  // NOLINT(modernize-use-equals-default): a defaulted one would be deleted

  void operator()() {
    reporter_.run(callable_);
    std::destroy_at(std::addressof(callable_));
    wind_up_goroutine();
    reporter_.report();
  }

 private:
  Reporter reporter_;
  union {
    F callable_;
  };
};

// If the goroutine cannot be started, it is reported as done before the exception leaves.
template <class Reporter, task F>
WEFT_INLINE void spawn_reported(const go_options* options, const Reporter& reporter, F&& callable) {
  try {
    spawn<reported_body<std::decay_t<F>, Reporter>>(options, reporter, std::forward<F>(callable));
  } catch (...) {
    reporter.report();
    throw;
  }
}

}  // namespace detail
}  // namespace weft
