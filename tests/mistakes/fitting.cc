// Calls that fit only through a conversion, and questions to the compiler. The overloads that catch mistakes must
// change neither. It is only compiled, with every warning that a user is likely to turn on.
#include <functional>
#include <memory>
#include <ranges>
#include <string>
#include <type_traits>
#include <vector>

#include <weft/weft.hpp>

using namespace std::chrono_literals;

template <class Channel, class Value>
concept can_send = requires(Channel channel, Value& value) { channel.send(value); };
template <class Channel>
concept can_close = requires(Channel channel) { channel.close(); };
template <class Channel, class Handler>
concept can_select = requires(Channel channel, Handler handler) { weft::on_recv(channel, handler); };
template <class F>
concept can_start = requires(F callable) { weft::go(callable); };

static_assert(can_send<weft::chan<std::string>, const char*> && !can_send<weft::chan<int>, std::string>);
static_assert(!can_send<weft::recv_chan<int>, int> &&
              !can_send<weft::chan<std::unique_ptr<int>>, std::unique_ptr<int>>);
static_assert(can_close<weft::send_chan<int>> && !can_close<weft::recv_chan<int>>);
static_assert(std::ranges::range<weft::recv_chan<int>> && !std::ranges::range<weft::send_chan<int>>);
static_assert(can_select<weft::chan<int>, void (*)()> && !can_select<weft::chan<int>, void (*)(int)>);
static_assert(can_start<void (*)()> && !can_start<void (*)(int)>);
static_assert(!std::is_constructible_v<weft::timer, int> && std::is_copy_constructible_v<weft::timer>);

void run();
void run(const std::string& command);

void names_of_the_program() {
  using namespace weft;
  run();
  run("command");
}

void conversions(const weft::chan<std::string>& words, const weft::chan<std::vector<int>>& lists, weft::context ctx) {
  words.send("text");
  words.send({});
  lists.send({1, 2});
  lists.send({1});
  static_cast<void>(words.send(std::ref(ctx), "text"));
  static_cast<void>(weft::sleep_for(std::ref(ctx), 1ms));
  weft::select(weft::on_send(lists, {1}), weft::on_send(words, "text", [] {}), weft::on_done(std::ref(ctx), [] {}),
               weft::on_recv(words), weft::on_timeout(1.5s), weft::otherwise());

  weft::go_options options;
  weft::go(options, [] {});
  weft::go({}, [] {});
  weft::go(std::bind_front(&weft::chan<std::string>::close, words));
}
