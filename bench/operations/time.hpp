// The clock, timers and contexts.
#pragma once

#include <weft/chan.hpp>
#include <weft/timer.hpp>

#include <stop_token>
#include <system_error>
#include <vector>

#include "operations/operation.hpp"

namespace bench::operations {

inline int64_t read_clock(int64_t n) {
  return repeat(n, [start = weft::now()] { return weft::now() >= start; });
}

inline int64_t ticker_reset(int64_t n) {
  return repeat(n, [ticks = weft::ticker{distant}] { ticks.reset(distant); });
}

inline int64_t after_func_fire(int64_t n) {
  return repeat(n, [fired = weft::chan<small>{1}] {
    weft::after_func(0s, [fired] { fired.send(mark); });
    return fired.recv() == mark;
  });
}

inline weft::timer make_timer(duration delay) { return weft::timer{delay}; }
inline weft::func_timer make_call(duration delay) {
  return weft::after_func(delay, [] {});
}

// Crowd timers are pending at once.
template <int64_t Crowd, auto Make>
int64_t timer_crowd(int64_t n) {
  std::vector<decltype(Make(distant))> timers;
  return repeat_batches(n, Crowd, [&] {
    timers.clear();
    for (int64_t i = 0; i < Crowd; ++i) timers.push_back(Make(distant + std::chrono::milliseconds{pick(i, Crowd)}));
    return repeat(Crowd, [each = timers.begin()]() mutable { return each++->stop(); }) == Crowd;
  });
}

inline bool is_cancelable(const weft::context& ctx) {
  ctx.cancel();
  return static_cast<bool>(ctx.err());
}

inline int64_t derive_cancel(int64_t n) {
  return repeat(n, [parent = live_context()] { return is_cancelable(weft::with_cancel(parent)); });
}

inline int64_t derive_timeout(int64_t n) {
  return repeat(n, [parent = live_context()] { return is_cancelable(weft::with_timeout(parent, distant)); });
}

template <class T>
int64_t derive_value(int64_t n) {
  return repeat(
      n, [parent = live_context()] { return is_marked(*weft::with_value(parent, sample<T>()).template value<T>()); });
}

inline int64_t find_value(int64_t n) {
  weft::context ctx = weft::with_value(live_context(), mark);
  repeat(8, [&] { ctx = weft::with_value(ctx, true); });
  return repeat(n, [&] { return is_marked(*ctx.value<small>()); });
}

inline int64_t timed_err(int64_t n) {
  return repeat(n, [ctx = weft::with_timeout(live_context(), distant)] { return !ctx.err(); });
}

inline int64_t read_deadline(int64_t n) {
  return repeat(n, [ctx = weft::with_timeout(live_context(), distant)] { return ctx.deadline(); });
}

inline int64_t stop_callback(int64_t n) {
  return repeat(n, [ctx = live_context()] { const std::stop_callback callback{ctx.stop_token(), [] {}}; });
}

inline int64_t wait_for_cancel(int64_t n) {
  return repeat(n, [] {
    const weft::context ctx = live_context();
    weft::go([ctx] { ctx.cancel(); });
    return ctx.wait();
  });
}

// One cancel ends Crowd children.
template <int64_t Crowd>
int64_t cancel_crowd(int64_t n) {
  std::vector<weft::context> children;
  return repeat_batches(n, Crowd, [&] {
    children.clear();
    const weft::context parent = live_context();
    repeat(Crowd, [&] { children.push_back(weft::with_cancel(parent)); });
    parent.cancel();
    return children.back().err();
  });
}

constexpr auto time_operations = std::to_array<operation>({
    {"now", read_clock},
    {"sleep/zero", [](int64_t n) { return repeat(n, [] { weft::sleep_for(0s); }); }},
    {"sleep/1us", [](int64_t n) { return repeat(n, [] { weft::sleep_for(moment); }); }},
    {"sleep/context", [](int64_t n) { return repeat(n, [ctx = live_context()] { return sleep_for(ctx, moment); }); }},
    {"timer/make-stop", [](int64_t n) { return repeat(n, [] { return weft::timer{distant}.stop(); }); }},
    {"timer/reset", [](int64_t n) { return repeat(n, [set = weft::timer{distant}] { return set.reset(distant); }); }},
    {"timer/fire", [](int64_t n) { return repeat(n, [] { return weft::timer{moment}.channel().recv(); }); }},
    {"timer/among-1k", timer_crowd<1'000, make_timer>, 1'000},
    {"timer/among-10k", timer_crowd<10'000, make_timer>, 10'000},
    {"ticker/make-stop", [](int64_t n) { return repeat(n, [] { weft::ticker{distant}.stop(); }); }},
    {"ticker/reset", ticker_reset},
    {"ticker/tick", [](int64_t n) { return repeat(n, [set = weft::ticker{moment}] { return set.channel().recv(); }); }},
    {"after_func/stop", [](int64_t n) { return repeat(n, [] { return weft::after_func(distant, [] {}).stop(); }); }},
    {"after_func/fire", after_func_fire},
    {"after_func/among-1k", timer_crowd<1'000, make_call>, 1'000},
    {"after_func/among-10k", timer_crowd<10'000, make_call>, 10'000},
    {"context/with_cancel", derive_cancel},
    {"context/with_timeout", derive_timeout},
    {"context/with_value-small", derive_value<small>},
    {"context/with_value-large", derive_value<large>},
    {"context/with_value-move-only", derive_value<move_only>},
    {"context/value-8-deep", find_value},
    {"context/err", [](int64_t n) { return repeat(n, [ctx = live_context()] { return !ctx.err(); }); }},
    {"context/err-timed", timed_err},
    {"context/deadline", read_deadline},
    {"context/stop_callback", stop_callback},
    {"context/wait", wait_for_cancel},
    {"context/cancel-1k", cancel_crowd<1'000>, 1'000},
    {"context/cancel-10k", cancel_crowd<10'000>, 10'000},
});

}  // namespace bench::operations
