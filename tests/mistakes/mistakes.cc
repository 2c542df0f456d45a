// Common mistakes, which must not compile. Each is a line that ends in the words that its error must contain.
#include <chrono>
#include <string>

#include <weft/http/router.hpp>
#include <weft/weft.hpp>

using namespace std::chrono_literals;

void channels(weft::chan<int> both, weft::recv_chan<int> in, weft::send_chan<int> out, weft::context ctx) {
  in.send(1);                         // the channel is receive-only
  (void)in.send(ctx, 1);              // the channel is receive-only
  in.try_send(1);                     // the channel is receive-only
  in.close();                         // constraints not satisfied
  out.recv();                         // the channel is send-only
  out.try_recv();                     // constraints not satisfied
  for (int value : out) (void)value;  // the channel is send-only
  both.send(std::string{"text"});     // a value of the channel's type
}

void selects(weft::chan<int> both, weft::recv_chan<int> in, weft::send_chan<int> out, weft::context ctx) {
  weft::select(weft::on_recv(both, [](int) {}));                  // a handler of std::optional<T>
  weft::select(weft::on_recv(out));                               // the channel is send-only
  weft::select(weft::on_send(in, 1));                             // the channel is receive-only
  weft::select(weft::on_send(both, "text"));                      // a value of its type
  weft::select(weft::on_send(both, 1, [](int) {}));               // a handler with no parameters
  weft::select(weft::on_done(ctx, [](int) {}));                   // a handler with no parameters
  weft::select(weft::on_deadline(5ms));                           // a time point
  weft::select(weft::on_ready(weft::future<int>{}, [](int) {}));  // a handler with no parameters
  weft::select(weft::otherwise(1));                               // a handler with no parameters
}

void work(const std::string& name);

int goroutines(weft::wait_group& waiting, weft::task_group& tasks, const std::string& name) {
  weft::go([](int) {});                             // a callable with no parameters
  weft::go(work, name);                             // a callable with no parameters
  weft::go({.name = "worker"}, work);               // a callable with no parameters
  weft::async([](int) { return 1; });               // a callable with no parameters
  waiting.go(work);                                 // a callable with no parameters
  tasks.go([name](weft::context) {});               // a callable with no parameters
  return weft::run([](int, char**) { return 0; });  // a callable with no parameters
}

void durations(weft::context ctx) {
  weft::sleep_for(100);                 // a std::chrono duration
  weft::sleep_until(100ms);             // a time point
  weft::select(weft::on_timeout(100));  // a duration
  weft::with_timeout(ctx, 1.5);         // a std::chrono duration
  weft::timer once{100};                // a std::chrono duration
  weft::ticker often{100};              // a std::chrono duration
  weft::after_func(100, [] {});         // a duration
}

void handlers(weft::http::router& routes) {
  routes.handle("/", [](weft::http::request&) {});  // response_writer
}
