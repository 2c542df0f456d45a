// Usage: chat-server [HOST:PORT]
// Sends each line from a client to all clients, until Ctrl-C. Try it with `nc 127.0.0.1 7008` in two terminals.
//
// Each client has a goroutine that reads, one that writes, and between them a bounded outbox. Nobody ever waits for
// room in an outbox: a client whose outbox is full is dropped. So a slow one neither stalls the rest nor grows memory.
#include <weft/weft.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <string_view>

#include "common/server.hpp"

namespace {

using namespace std::chrono_literals;
using weft::net::tcp_conn;

constexpr int longest_line = 1024;
constexpr int outbox_lines = 1024;
constexpr auto time_to_flush = 1s;

// All the outboxes share one copy.
using message = std::shared_ptr<const std::string>;

message make_message(const std::string& text) { return std::make_shared<const std::string>(text + '\n'); }

struct member {
  // Closing the connection ends both of its goroutines.
  void deliver(const message& line) const {
    if (!outbox.try_send(line)) conn.close();
  }

  void write_outbox() const {
    for (const message& line : outbox) {
      if (!conn.write(*line)) return conn.close();
    }
  }

  const tcp_conn& conn;
  weft::chan<message> outbox{outbox_lines};
};

// Keeps one client from sending escape sequences to the others' terminals.
std::string printable(std::string_view line) {
  std::string text{line};
  std::ranges::replace_if(text, [](unsigned char byte) { return (byte < ' ' && byte != '\t') || byte == 0x7f; }, '?');
  return text;
}

class room {
 public:
  void serve(const weft::context& ctx, const tcp_conn& conn) {
    const std::string name = "guest" + std::to_string(++guests_);
    const member self{conn};
    weft::future<void> writer = weft::async([&] { self.write_outbox(); });
    join(self);
    broadcast("* " + name + " joined");
    read_lines(ctx, self, name);
    leave(self);
    if (ctx.err()) {
      self.deliver(make_message("* the server is stopping"));
    } else {
      broadcast("* " + name + " left");
    }
    self.outbox.close();
    conn.set_write_deadline(weft::now() + time_to_flush);
    writer.get();
  }

 private:
  void read_lines(const weft::context& ctx, const member& self, const std::string& name) {
    for (weft::io::buffered_reader input{self.conn, longest_line};;) {
      const auto line = input.read_line(ctx);
      if (line && *line) {
        broadcast(name + ": " + printable(**line));
        weft::yield();  // lets the writers keep up with a client that floods
      } else if (!line && line.error() == std::errc::message_size) {
        self.deliver(make_message("* that line was too long"));
      } else {
        return;
      }
    }
  }

  void join(const member& newcomer) {
    const std::lock_guard guard{lock_};
    members_.insert(&newcomer);
  }

  void leave(const member& leaver) {
    const std::lock_guard guard{lock_};
    members_.erase(&leaver);
  }

  void broadcast(const std::string& text) {
    const message line = make_message(text);
    const std::lock_guard guard{lock_};
    for (const member* each : members_) each->deliver(line);
  }

  std::atomic<unsigned long> guests_{0};
  weft::mutex lock_;  // guards members_
  std::set<const member*> members_;
};

}  // namespace

int main(int argc, char** argv) {
  room everyone;
  return example::run_server({argv, argv + argc}, "127.0.0.1:7008",
                             [&](const weft::context& ctx, const tcp_conn& conn) { everyone.serve(ctx, conn); });
}
