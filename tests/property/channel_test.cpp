// Channels and select against a queue with a capacity and a flag.
#include <deque>

#include "property/commands.hpp"

namespace weft_test {
namespace {

using properties = runtime_test;

// A pointer, so that a value which is moved when it should not be, or freed twice, shows.
using parcel = std::unique_ptr<int>;

struct modelled_channel {
  [[nodiscard]] bool send_is_ready() const { return closed || queue.size() < capacity; }
  [[nodiscard]] bool receive_is_ready() const { return closed || !queue.empty(); }

  void sent(int value) {
    verify(!closed && queue.size() < capacity, "a send succeeds only on an open channel with room");
    queue.push_back(value);
  }

  void received(const std::optional<parcel>& value) {
    verify(value.has_value() != queue.empty(), "a receive gives a value exactly when one is buffered");
    if (!value) return;
    verify(*value && **value == queue.front(), "values leave in the order in which they came");
    queue.pop_front();
  }

  weft::chan<parcel> real{nullptr};
  std::size_t capacity = 0;
  std::deque<int> queue{};
  bool closed = false;
};

class channel_model {
 public:
  void apply(const command& next) {
    using self = channel_model;
    static constexpr std::array actions{&self::renew,   &self::close,   &self::send,   &self::send,   &self::send,
                                        &self::receive, &self::receive, &self::select, &self::select, &self::give_up};
    (this->*pick(actions, next.action))(pick(channels_, next.subject), next.argument);
    for (const modelled_channel& each : channels_) {
      verify(each.real.size() == each.queue.size(), "size() counts the buffered values");
      verify(each.real.capacity() == each.capacity && each.real.closed() == each.closed, "capacity() and closed()");
    }
  }

 private:
  static modelled_channel make(std::size_t capacity) { return {weft::chan<parcel>{capacity}, capacity}; }

  void renew(modelled_channel& channel, unsigned kind) {
    channel = kind % 6 == 5 ? modelled_channel{} : make(kind % 6);
  }

  void close(modelled_channel& channel, unsigned /*unused*/) {
    const bool refused = throws<weft::usage_error>([&] { channel.real.close(); });
    verify(refused == (channel.closed || !channel.real), "close throws on a closed or nil channel only");
    channel.closed = static_cast<bool>(channel.real);
  }

  void send(modelled_channel& channel, unsigned form) {
    parcel value = std::make_unique<int>(++serial_);
    bool sent = true;
    const bool threw = throws<weft::closed_channel_error>([&] {
      if (form % 3 == 0 || !channel.send_is_ready()) {
        sent = channel.real.try_send(std::move(value));
      } else if (form % 3 == 1) {
        sent = channel.real.send(live_context(), std::move(value)).has_value();
      } else {
        channel.real.send(std::move(value));
      }
    });
    verify(threw == channel.closed, "a send throws exactly when the channel is closed");
    if (threw) return;
    verify(sent == channel.send_is_ready() && sent == (value == nullptr), "the value moves exactly when there is room");
    if (sent) channel.sent(serial_);
  }

  void receive(modelled_channel& channel, unsigned form) {
    if (form % 3 == 0 || !channel.receive_is_ready()) return channel.received(channel.real.try_recv());
    if (form % 3 == 1) return channel.received(channel.real.recv());
    weft::result<parcel> value = channel.real.recv(live_context());
    verify(value || value.error() == weft::errc::closed, "the only error is that of a closed channel");
    std::optional<parcel> taken;
    if (value) taken = std::move(*value);
    channel.received(taken);
  }

  // A context that has ended wins over a ready channel; one that ends later stops a call that has to wait.
  void give_up(modelled_channel& channel, unsigned form) {
    const bool sends = form % 2 == 0;
    const bool ready = sends ? channel.send_is_ready() : channel.receive_is_ready();
    const weft::context ctx = ready ? ended_context() : weft::with_timeout({}, time_step / 10);
    parcel value = std::make_unique<int>(0);
    const std::error_code error =
        sends ? error_of(channel.real.send(ctx, std::move(value))) : error_of(channel.real.recv(ctx));
    // NOLINTNEXTLINE(bugprone-use-after-move): that it was not moved is the point
    verify(error && error == ctx.err() && value != nullptr, "the call gives up, and leaves its value");
  }

  // Each digit of `shape` in base 8 is one case: a channel and a direction.
  void select(modelled_channel& /*unused*/, unsigned shape) {
    const int value = ++serial_;
    std::vector<weft::select_case> cases;
    std::vector<bool> ready;
    std::vector<std::size_t> handled;
    bool may_throw = false;
    for (unsigned digits = shape / 10; cases.size() < shape % 5; digits /= 8) {
      modelled_channel& channel = pick(channels_, digits / 2);
      const std::size_t index = cases.size();
      if (digits % 2 == 0) {
        ready.push_back(channel.receive_is_ready());
        cases.emplace_back(weft::on_recv(channel.real, [&, index](const std::optional<parcel>& taken) {
          handled.push_back(index);
          channel.received(taken);
        }));
      } else {
        ready.push_back(channel.send_is_ready());
        may_throw = may_throw || channel.closed;
        cases.emplace_back(weft::on_send(channel.real, std::make_unique<int>(value), [&, index] {
          handled.push_back(index);
          channel.sent(value);
        }));
      }
    }
    const bool any_ready = std::ranges::count(ready, true) != 0;
    const auto last_resort = [&, index = cases.size()] { handled.push_back(index); };
    ready.push_back(!any_ready);
    if (shape % 2 == 0) {
      cases.emplace_back(weft::otherwise(last_resort));
    } else {
      cases.emplace_back(weft::on_timeout(any_ready ? 1h : time_step / 10, last_resort));
    }
    std::size_t chosen = 0;
    if (throws<weft::closed_channel_error>([&] { chosen = weft::select(cases); })) {
      return verify(may_throw && handled.empty(), "select throws only for a send on a closed channel");
    }
    verify(ready.at(chosen), "select takes a ready case, and the last resort only if there is none");
    verify(handled == std::vector{chosen}, "the chosen handler runs, once, and no other");
  }

  std::array<modelled_channel, 4> channels_{make(0), make(1), make(3), modelled_channel{}};
  int serial_ = 0;
};

TEST_F(properties, channels_and_select_follow_the_model_of_a_bounded_queue) { check_model<channel_model>(); }

}  // namespace
}  // namespace weft_test
