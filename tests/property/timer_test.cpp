// Timers, tickers and delayed calls against a flag and a window of time, in any order of stops, resets and reads.
#include "property/commands.hpp"

namespace weft_test {
namespace {

using properties = runtime_test;
using std::chrono::nanoseconds;

// When the next value of a timer's channel is due. The call that set it read the clock somewhere in between.
struct window {
  static window around(nanoseconds delay, std::invocable auto set) {
    const weft::time_point earliest = after(delay);
    set();
    return {earliest, after(delay)};
  }

  weft::time_point earliest;
  weft::time_point latest;
};

// Polls, or waits: for as long as it takes if a value is near, and else for a moment.
std::optional<weft::time_point> read(const weft::recv_chan<weft::time_point>& channel, const std::optional<window>& due,
                                     bool waits) {
  std::optional<weft::time_point> value;
  if (waits) {
    const bool expected = due && is_near(due->latest);
    const auto taken = channel.recv(weft::with_timeout({}, expected ? patience : time_step / 10));
    verify(taken || !expected, "a value that is due arrives");
    if (taken) value = *taken;
  } else {
    value = channel.try_recv();
  }
  if (value) {
    verify(due.has_value(), "nothing arrives once it is stopped, or read");
    verify(due->earliest <= *value && *value <= weft::now(), "no value is early, or left from before a reset");
  }
  return value;
}

class timer_model {
 public:
  void apply(const command& next) {
    std::optional<window>& due = pick(due_, next.subject);
    const weft::timer& timer = pick(timers_, next.subject);
    const nanoseconds delay = pick(delays, next.argument);
    const bool pending = due.has_value();
    switch (next.action % 6) {
      case 0:
      case 1:
        due = window::around(delay, [&] { verify(timer.reset(delay) == pending, "reset tells if it was pending"); });
        return;
      case 2: due.reset(); return verify(timer.stop() == pending, "stop tells if it was pending");
      case 3: return pass_time();
      default:
        if (read(timer.channel(), due, next.action % 6 == 4)) due.reset();
    }
  }

 private:
  const window far_{after(1h), weft::time_point::max()};
  std::array<std::optional<window>, 2> due_{far_, far_};
  std::array<weft::timer, 2> timers_{weft::timer{1h}, weft::timer{1h}};
};

class ticker_model {
 public:
  void apply(const command& next) {
    switch (next.action % 6) {
      case 0: return reset(pick(delays, next.argument));
      case 1: due_.reset(); return ticker_.stop();
      case 2: return pass_time();
      default: return take_tick(next.action % 6 != 3);
    }
  }

 private:
  void reset(nanoseconds period) {
    if (period <= 0ns) {
      return verify(throws<weft::usage_error>([&] { ticker_.reset(period); }), "a period must be positive");
    }
    due_ = window::around(period, [&] { ticker_.reset(period); });
    period_ = period;
    previous_.reset();
  }

  void take_tick(bool waits) {
    const std::optional<weft::time_point> tick = read(ticker_.channel(), due_, waits);
    if (!tick) return;
    verify(!previous_ || (*tick - *previous_) % period_ == 0ns, "ticks keep their phase");
    previous_ = tick;
    due_ = window{*tick + period_, after(period_)};
  }

  nanoseconds period_ = 1h;
  std::optional<window> due_ = window{after(period_), weft::time_point::max()};
  std::optional<weft::time_point> previous_;
  weft::ticker ticker_{period_};
};

struct delayed_call {
  explicit delayed_call(nanoseconds delay)
      : due(window::around(delay,
                           [&] { handle = weft::after_func(delay, [calls = calls] { calls.send(weft::now()); }); })) {}
  delayed_call(const delayed_call&) = delete;
  delayed_call& operator=(const delayed_call&) = delete;
  ~delayed_call() { handle.stop(); }

  weft::chan<weft::time_point> calls{2};
  weft::func_timer handle;
  std::optional<window> due;  // empty once it has run or been stopped
};

class delayed_call_model {
 public:
  void apply(const command& next) {
    std::optional<delayed_call>& call = pick(calls_, next.subject);
    if (!call || next.action % 4 == 0) {
      call.emplace(pick(delays, next.argument));
    } else if (next.action % 4 == 1) {
      pass_time();
    } else if (next.action % 4 == 2 && call->handle.stop()) {
      verify(call->due.has_value(), "stop succeeds once at most, and never after the call");
      call->due.reset();
    } else {
      verify(next.action % 4 != 2 || !call->due || call->due->earliest <= weft::now(), "stop succeeds before the time");
      if (read(call->calls, call->due, true)) call->due.reset();
    }
  }

 private:
  std::array<std::optional<delayed_call>, 2> calls_;
};

TEST_F(properties, a_timer_is_pending_until_it_is_read_or_stopped) { check_model<timer_model>(); }
TEST_F(properties, a_ticker_keeps_its_phase_and_gives_no_stale_tick) { check_model<ticker_model>(); }
TEST_F(properties, a_delayed_call_runs_once_unless_stop_succeeds) { check_model<delayed_call_model>(); }

}  // namespace
}  // namespace weft_test
