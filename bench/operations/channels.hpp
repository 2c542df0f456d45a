// Channels and select.
#pragma once

#include <weft/chan.hpp>
#include <weft/select.hpp>

#include <optional>
#include <vector>

#include "operations/operation.hpp"

namespace bench::operations {

using small_chan = weft::chan<small>;

// With a context, or with none.
template <class T, std::same_as<weft::context>... Context>
void pass(T& value, const weft::chan<T>& out, const weft::chan<T>& in, const Context&... ctx) {
  if constexpr (sizeof...(ctx) == 0) {
    out.send(std::move(value));
  } else {
    out.send(ctx..., std::move(value)).value();
  }
  value = in.recv(ctx...).value();
}

// A send and a receive, neither of which waits.
template <class T, std::same_as<weft::context>... Context>
int64_t buffered_with(int64_t n, const Context&... ctx) {
  const weft::chan<T> box{1};
  T value = sample<T>();
  const int64_t passes = repeat(n, [&] { pass(value, box, box, ctx...); });
  return is_marked(value) ? passes : 0;
}

// A round trip to a goroutine.
template <class T, std::same_as<weft::context>... Context>
int64_t unbuffered_with(int64_t n, const Context&... ctx) {
  const weft::chan<T> there;
  const weft::chan<T> back;
  T value = sample<T>();
  const int64_t passes = repeat_beside(n, [&] { back.send(*there.recv()); }, [&] { pass(value, there, back, ctx...); });
  return is_marked(value) ? passes : 0;
}

template <class T>
int64_t stream_in(int64_t n) {
  const weft::chan<T> values{128};
  return repeat_beside(n, [&] { values.send(sample<T>()); }, [&] { return is_marked(*values.recv()); });
}

template <class T>
int64_t stream_out(int64_t n) {
  const weft::chan<T> values{128};
  int64_t right = 0;
  repeat_beside(n, [&] { right += is_marked(*values.recv()) ? 1 : 0; }, [&] { values.send(sample<T>()); });
  return right;
}

inline int64_t stream_range(int64_t n) {
  const small_chan values{128};
  weft::go([values, n] {
    repeat(n, [&] { values.send(mark); });
    values.close();
  });
  int64_t sum = 0;
  for (const small value : values) sum += value;
  return sum / mark;
}

inline int64_t try_both(int64_t n) {
  return repeat(n, [box = small_chan{1}] { return box.try_send(small{mark}) && box.try_recv() == mark; });
}

inline int64_t make_and_close(int64_t n) {
  return repeat(n, [] {
    const small_chan made;
    made.close();
    return !made.recv();
  });
}

// Starts Crowd receivers, and closes the channel on them.
template <int64_t Crowd>
int64_t close_on(int64_t n) {
  return repeat_batches(n, Crowd, [] {
    const small_chan gate;
    weft::wait_group started;
    weft::wait_group woken;
    started.add(Crowd);
    repeat(Crowd, [&] {
      woken.go([&] {
        started.done();
        gate.recv();
      });
    });
    started.wait();
    gate.close();
    woken.wait();
  });
}

template <std::size_t... Index>
std::size_t receive_any(const std::vector<small_chan>& inputs, std::index_sequence<Index...> /*each*/) {
  return weft::select(weft::on_recv(inputs[Index])...);
}

// A send to each of some channels in turn, and `choose`, which must find it. With capacity 0 a goroutine sends.
template <std::invocable Choose>
int64_t choose_in_turn(int64_t n, const std::vector<small_chan>& inputs, Choose choose) {
  const std::size_t last = inputs.size() - 1;  // the size is a power of two
  const auto send = [&, turn = std::size_t{0}]() mutable { inputs[turn++ & last].send(mark); };
  const auto find = [&, turn = std::size_t{0}]() mutable { return choose() == (turn++ & last); };
  if (inputs[0].capacity() == 0) return repeat_beside(n, send, find);
  return repeat(n, [put = send, take = find]() mutable {
    put();
    return take();
  });
}

inline std::vector<small_chan> make_channels(std::size_t count, int capacity) {
  std::vector<small_chan> made;
  while (made.size() < count) made.emplace_back(capacity);
  return made;
}

template <std::size_t Cases, int Capacity>
int64_t select_among(int64_t n) {
  const std::vector<small_chan> inputs = make_channels(Cases, Capacity);
  return choose_in_turn(n, inputs, [&] { return receive_any(inputs, std::make_index_sequence<Cases>{}); });
}

template <int Capacity>
int64_t select_list(int64_t n) {
  const std::vector<small_chan> inputs = make_channels(8, Capacity);
  std::vector<weft::select_case> cases;
  cases.reserve(inputs.size());
  for (const small_chan& input : inputs) cases.emplace_back(weft::on_recv(input));
  return choose_in_turn(n, inputs, [&] { return weft::select(cases); });
}

inline int64_t select_default(int64_t n) {
  return repeat(n, [first = small_chan{}, second = small_chan{}] {
    return weft::select(weft::on_recv(first), weft::on_recv(second), weft::otherwise()) == 2;
  });
}

template <class T>
int64_t select_send(int64_t n) {
  const weft::chan<T> box{1};
  T value = sample<T>();
  const int64_t passes = repeat(n, [&, ctx = live_context()] {
    weft::select(weft::on_send(box, std::move(value)), weft::on_done(ctx));
    value = *box.recv();
  });
  return is_marked(value) ? passes : 0;
}

inline int64_t select_timeout(int64_t n) {
  const std::vector<small_chan> inputs = make_channels(1, 0);
  return choose_in_turn(n, inputs, [&] { return weft::select(weft::on_recv(inputs[0]), weft::on_timeout(distant)); });
}

inline int64_t select_future(int64_t n) {
  return repeat(n, [ctx = live_context()] {
    weft::future<small> pending = weft::async(sample<small>);
    return weft::select(weft::on_ready(pending), weft::on_done(ctx)) == 0 && is_marked(pending.get());
  });
}

constexpr auto channel_operations = std::to_array<operation>({
    {"chan/make", [](int64_t n) { return repeat(n, [] { return small_chan{}.capacity() == 0; }); }},
    {"chan/make-128", [](int64_t n) { return repeat(n, [] { return small_chan{128}.capacity() == 128; }); }},
    {"chan/make-close", make_and_close},
    {"chan/close-on-1k", close_on<1'000>, 1'000},
    {"chan/close-on-10k", close_on<10'000>, 10'000},
    {"chan/size", [](int64_t n) { return repeat(n, [box = small_chan{1}] { return box.size() == 0; }); }},
    {"chan/try", try_both},
    {"chan/try-empty", [](int64_t n) { return repeat(n, [box = small_chan{1}] { return !box.try_recv(); }); }},
    {"chan/try-full", [](int64_t n) { return repeat(n, [box = small_chan{}] { return !box.try_send(small{mark}); }); }},
    {"buffered/small", buffered_with<small>},
    {"buffered/large", buffered_with<large>},
    {"buffered/move-only", buffered_with<move_only>},
    {"buffered/context", [](int64_t n) { return buffered_with<small>(n, live_context()); }},
    {"unbuffered/small", unbuffered_with<small>},
    {"unbuffered/large", unbuffered_with<large>},
    {"unbuffered/move-only", unbuffered_with<move_only>},
    {"unbuffered/context", [](int64_t n) { return unbuffered_with<small>(n, live_context()); }},
    {"stream/recv-small", stream_in<small>},
    {"stream/recv-large", stream_in<large>},
    {"stream/recv-move-only", stream_in<move_only>},
    {"stream/send-small", stream_out<small>},
    {"stream/range", stream_range},
    {"select/2-ready", select_among<2, 1>},
    {"select/8-ready", select_among<8, 1>},
    {"select/list-ready", select_list<1>},
    {"select/2-waiting", select_among<2, 0>},
    {"select/8-waiting", select_among<8, 0>},
    {"select/list-waiting", select_list<0>},
    {"select/default", select_default},
    {"select/send-small", select_send<small>},
    {"select/send-large", select_send<large>},
    {"select/send-move-only", select_send<move_only>},
    {"select/timeout", select_timeout},
    {"select/future", select_future},
});

}  // namespace bench::operations
