// Timers, tickers, delayed calls and contexts in virtual time, where a sequential model can say to the nanosecond what
// happens when. Each sequence runs under a seed of its own.
#include "property/commands.hpp"
#include "support/simulation.hpp"

namespace weft_test {
namespace {

using virtual_time_properties = simulated_test;
using std::chrono::nanoseconds;
using weft::time_point;

// Around the wheel's tick and its levels, with multiples of one another so that deadlines fall together.
constexpr std::array<nanoseconds, 10> lengths{1ns, 1023ns, 1024ns, 65'536ns, 1ms, 3ms, 1s, 2s, 1h, 24h * 30};
constexpr time_point never = time_point::max();

// Also the past, the present and never.
nanoseconds any_delay(unsigned number) { return number % 4 == 0 ? pick(delays, number / 4) : pick(lengths, number); }

// What a timer's or a ticker's channel does.
struct channel_model {
  void set(time_point first, nanoseconds every) { *this = {.next = first, .period = every}; }

  void catch_up() {
    if (next > weft::now()) return;
    if (!unread) unread = next;
    next = period == 0ns ? never : next + ((weft::now() - next) / period + 1) * period;
  }

  void poll(const weft::recv_chan<time_point>& channel) {
    verify(channel.try_recv() == std::exchange(unread, std::nullopt), "the first unread time is there, and no other");
  }

  void wait(const weft::recv_chan<time_point>& channel, nanoseconds limit) {
    const time_point due = unread.value_or(next);
    if (due == after(limit)) return;  // either may come first
    const time_point end = std::max(std::min(due, after(limit)), weft::now());
    const weft::result<time_point> taken = channel.recv(weft::with_timeout({}, limit));
    verify(weft::now() == end, "a wait ends with the earlier of its time and its limit");
    verify(taken ? *taken == due : due > end, "a wait gives the time that is due");
    catch_up();
    unread.reset();
  }

  time_point next = never;
  nanoseconds period{};
  std::optional<time_point> unread{};
};

class clock_model {
 public:
  clock_model() {
    timer_.stop();
    ticker_.stop();
  }

  void apply(const command& next) {
    act(next.action % 10, any_delay(next.argument), pick(lengths, next.argument));
    sim::wait_idle();
    once_.catch_up();
    ticks_.catch_up();
  }

 private:
  void act(unsigned action, nanoseconds delay, nanoseconds length) {
    switch (action) {
      case 0: verify(timer_.reset(delay) == is_pending_, "reset tells if it was pending"); break;
      case 1: verify(timer_.stop() == is_pending_, "stop tells if it was pending"); break;
      case 2: ticker_.reset(length); return ticks_.set(after(length), length);
      case 3: ticker_.stop(); return ticks_.set(never, 0ns);
      case 4: return read_timer([&] { once_.poll(timer_.channel()); });
      case 5: return read_timer([&] { once_.wait(timer_.channel(), length); });
      case 6: return ticks_.poll(ticker_.channel());
      case 7: return ticks_.wait(ticker_.channel(), length);
      default: return weft::sleep_for(length);
    }
    is_pending_ = action == 0;
    once_.set(is_pending_ ? after(delay) : never, 0ns);
  }

  void read_timer(std::invocable auto read) {
    const bool had_time = once_.unread || once_.next != never;
    read();
    if (had_time && !once_.unread && once_.next == never) is_pending_ = false;
  }

  weft::timer timer_{1h};
  weft::ticker ticker_{1h};
  channel_model once_;
  channel_model ticks_;
  bool is_pending_ = false;
};

class delayed_call_model {
 public:
  void apply(const command& next) {
    if (next.action % 3 == 0 || calls_.empty()) {
      const nanoseconds delay = any_delay(next.argument);
      const auto ran_at = std::make_shared<std::atomic<time_point>>(never);
      calls_.push_back({weft::after_func(delay, [ran_at] { *ran_at = weft::now(); }), after(delay), ran_at});
    } else if (next.action % 3 == 1) {
      planned& chosen = pick(calls_, next.subject);
      const bool is_pending = chosen.due > weft::now() && !std::exchange(chosen.stopped, true);
      verify(chosen.handle.stop() == is_pending, "stop tells if it prevented the call");
    } else {
      weft::sleep_for(pick(lengths, next.argument));
    }
    sim::wait_idle();
    for (const planned& each : calls_) {
      verify(each.ran_at->load() == (!each.stopped && each.due <= weft::now() ? each.due : never),
             "a call runs at its time");
    }
  }

 private:
  struct planned {
    weft::func_timer handle;
    time_point due;
    std::shared_ptr<std::atomic<time_point>> ran_at;
    bool stopped = false;
  };

  std::vector<planned> calls_;
};

// Each context has a goroutine that waits for it, and notes when it woke.
class context_tree_model {
 public:
  context_tree_model() { add(weft::with_cancel({}), 0, never); }
  context_tree_model(const context_tree_model&) = delete;
  context_tree_model& operator=(const context_tree_model&) = delete;
  ~context_tree_model() { nodes_.front().handle.cancel(); }

  void apply(const command& next) {
    const std::size_t chosen = next.subject % nodes_.size();
    const nanoseconds delay = any_delay(next.argument);
    switch (next.action % 6) {
      case 0:
      case 1: add(weft::with_timeout(nodes_[chosen].handle, delay), chosen, after(delay)); break;
      case 2: add(weft::with_cancel(nodes_[chosen].handle), chosen, never); break;
      case 3: cancel(chosen); break;
      default: weft::sleep_for(pick(lengths, next.argument));
    }
    sim::wait_idle();
    for (node& each : nodes_) check(each);
  }

 private:
  struct node {
    weft::context handle;
    std::stop_token token;
    std::size_t parent;
    time_point born;
    time_point end;
    std::errc cause;
    std::shared_ptr<std::atomic<time_point>> woke_at;
  };

  void add(const weft::context& made, std::size_t parent, time_point deadline) {
    const auto woke_at = std::make_shared<std::atomic<time_point>>(never);
    node added{made, made.stop_token(), parent, weft::now(), deadline, std::errc::timed_out, woke_at};
    if (!nodes_.empty() && nodes_[parent].end <= deadline) {
      added.end = nodes_[parent].end;
      added.cause = nodes_[parent].cause;
    }
    nodes_.push_back(added);
    weft::go([made, woke_at] {
      static_cast<void>(made.wait());
      *woke_at = weft::now();
    });
  }

  void cancel(std::size_t top) {
    if (top == 0) return;  // that would leave little to test
    nodes_[top].handle.cancel();
    std::vector<bool> reached(nodes_.size());
    for (std::size_t index = top; index != nodes_.size(); ++index) {
      node& each = nodes_[index];
      reached[index] = index == top || reached[each.parent];
      if (!reached[index] || each.end <= weft::now()) continue;
      each.end = weft::now();
      each.cause = std::errc::operation_canceled;
    }
  }

  static void check(const node& each) {
    const bool has_ended = each.end <= weft::now();
    verify(each.handle.err() == (has_ended ? std::make_error_code(each.cause) : std::error_code{}), "the first cause");
    verify(each.token.stop_requested() == has_ended, "the token is stopped with its context");
    verify(each.woke_at->load() == (has_ended ? std::max(each.end, each.born) : never),
           "a waiter wakes at the very end");
  }

  std::vector<node> nodes_;
};

template <std::default_initializable Model>
void check_in_virtual_time() {
  for_all_sequences([](std::span<const command> commands) {
    std::uint64_t seed = 0;
    for (const command& next : commands) seed = seed * 31 + next.argument;
    sim::run({.seed = seed}, [&] {
      Model model;
      for (const command& next : commands) model.apply(next);
    });
  });
}

TEST_F(virtual_time_properties, timers_and_tickers_send_the_exact_times) { check_in_virtual_time<clock_model>(); }

TEST_F(virtual_time_properties, delayed_calls_run_at_their_times) { check_in_virtual_time<delayed_call_model>(); }

TEST_F(virtual_time_properties, contexts_end_at_the_first_cause) { check_in_virtual_time<context_tree_model>(); }

}  // namespace
}  // namespace weft_test
