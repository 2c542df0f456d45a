// Goroutines and a plain thread use one channel at once; what they see must be linearizable.
#include "property/history.hpp"

#include "property/commands.hpp"

namespace weft_test {
namespace {

using histories = runtime_test;
using history = std::vector<call_record>;

class recorder {
 public:
  explicit recorder(std::size_t capacity) : channel_(capacity) {
    // So many calls in a row bias the channel's lock to this thread, and the others then have to end that.
    for (int i = 0; i < 300; ++i) channel_.try_recv();
  }

  // The forms that may wait for ever are ended by the close that follows.
  void perform(unsigned action, history& log) {
    const int began = ++clock_;
    int value = began;
    std::optional<effect> what;
    if (throws<weft::closed_channel_error>([&] { what = call(action, value); })) what = effect::found_closed;
    if (what) log.push_back({*what, value, began, ++clock_});
  }

  static constexpr unsigned try_receive = 0;
  static constexpr unsigned close = 10;

 private:
  std::optional<effect> call(unsigned action, int& value) {
    std::optional<effect> what;
    const auto take = [&](std::optional<int> taken) {
      value = taken.value_or(0);
      what = taken ? effect::received : effect::found_drained;
    };
    const auto give = [&] { what = effect::sent; };
    const weft::context brief = weft::with_timeout({}, time_step / 5);
    switch (action) {
      case try_receive: take(channel_.try_recv()); return value != 0 ? what : effect::found_empty;
      case 1: return channel_.try_send(value) ? effect::sent : effect::found_full;
      case 2: take(channel_.recv()); break;
      case 3: channel_.send(value); return effect::sent;
      case 4:
        if (const weft::result<int> taken = channel_.recv(brief)) take(*taken);
        break;
      case 5:
        if (channel_.send(brief, value)) give();
        break;
      case 6: weft::select(weft::on_recv(channel_, take), weft::on_send(channel_, value, give)); break;
      case 7: weft::select(weft::on_recv(channel_, take), weft::on_done(brief)); break;
      case 8:
        weft::select(weft::on_send(channel_, value, give), weft::otherwise([&] { what = effect::found_full; }));
        break;
      case 9: weft::yield(); break;
      default: channel_.close(); return effect::closed;
    }
    return what;
  }

  weft::chan<int> channel_;
  std::atomic<int> clock_ = 0;
};

void check_history(std::span<const command> commands) {
  constexpr std::size_t callers = 4;
  if (commands.empty()) return;
  const std::size_t capacity = commands.front().argument % 4;
  commands = commands.first(std::min<std::size_t>(commands.size(), 48));
  recorder shared{capacity};
  std::array<history, callers> logs;
  weft::wait_group arrived;
  weft::wait_group finished;
  arrived.add(callers);
  finished.add(callers);
  const auto play = [&](std::size_t caller) {
    arrived.done();
    arrived.wait();
    for (const command& next : commands) {
      if (next.subject % callers == caller) shared.perform(next.action % recorder::close, logs.at(caller));
    }
    finished.done();
  };
  history all;
  {
    const std::jthread plain{play, 0};
    weft::task_group goroutines;
    for (std::size_t caller = 1; caller != callers; ++caller) goroutines.go([&, caller] { play(caller); });
    arrived.wait();
    std::ignore = finished.wait(weft::with_timeout({}, pick(delays, commands.front().subject % 3 + 1) * 3));
    shared.perform(recorder::close, all);
  }
  for (std::size_t left = 0; left <= capacity; ++left) shared.perform(recorder::try_receive, all);
  for (const history& log : logs) all.insert(all.end(), log.begin(), log.end());
  verify(is_linearizable(all, capacity), "an order, at capacity " + std::to_string(capacity) + ", for" + describe(all));
}

TEST_F(histories, of_a_channel_are_linearizable) { for_all_sequences(check_history); }

TEST(history_checker_solo, accepts_any_order_of_calls_that_overlap) {
  using enum effect;
  EXPECT_TRUE(is_linearizable(history{{sent, 1, 1, 4}, {sent, 2, 2, 3}, {received, 2, 5, 6}, {received, 1, 7, 8}}, 2));
  EXPECT_TRUE(is_linearizable(history{{received, 1, 1, 4}, {sent, 1, 2, 3}}, 0));
  EXPECT_TRUE(is_linearizable(history{{closed, 0, 1, 4}, {sent, 1, 2, 3}, {received, 1, 5, 6}}, 1));
}

TEST(history_checker_solo, rejects_each_kind_of_bad_history) {
  using enum effect;
  const std::vector<std::tuple<const char*, std::size_t, history>> table{
      {"reordered", 2, {{sent, 1, 1, 2}, {sent, 2, 3, 4}, {received, 2, 5, 6}}},
      {"delivered twice", 1, {{sent, 1, 1, 6}, {received, 1, 2, 5}, {received, 1, 3, 4}}},
      {"lost", 1, {{sent, 1, 1, 2}, {found_empty, 0, 3, 4}}},
      {"received before it was sent", 1, {{received, 1, 1, 2}, {sent, 1, 3, 4}}},
      {"overfilled", 1, {{sent, 1, 1, 2}, {sent, 2, 3, 4}, {received, 1, 5, 6}}},
      {"buffered without a buffer", 0, {{sent, 1, 1, 2}, {received, 1, 3, 4}}},
      {"sent to nobody", 0, {{sent, 1, 1, 2}}},
      {"full with room", 2, {{sent, 1, 1, 2}, {found_full, 2, 3, 4}}},
      {"sent after the close", 1, {{closed, 0, 1, 2}, {sent, 1, 3, 4}}},
      {"dropped by the close", 1, {{sent, 1, 1, 2}, {closed, 0, 3, 6}, {found_drained, 0, 4, 5}}},
      {"closed twice", 1, {{closed, 0, 1, 4}, {closed, 0, 2, 3}}},
  };
  for (const auto& [fault, capacity, calls] : table) EXPECT_FALSE(is_linearizable(calls, capacity)) << fault;
}

}  // namespace
}  // namespace weft_test
