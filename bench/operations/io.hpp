// Sockets on loopback, pipes, files, signals and child processes.
#pragma once

#include <weft/file.hpp>
#include <weft/io.hpp>
#include <weft/net.hpp>
#include <weft/process.hpp>
#include <weft/signal.hpp>
#include <weft/wait_io.hpp>

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <string_view>

#include "net/sockets.hpp"
#include "operations/operation.hpp"

namespace bench::operations {

constexpr std::string_view loopback = "127.0.0.1:0";
constexpr std::string_view one_byte = "x";

template <class Stream, std::same_as<weft::context>... Context>
bool read_byte(const Stream& from, const Context&... ctx) {
  std::array<char, 64> buffer;
  return from.read(ctx..., buffer) == 1U;
}

// A byte's round trip to a goroutine. Each side has a stream to write to and one to read from.
template <class Stream, std::same_as<weft::context>... Context>
int64_t echo_bytes(int64_t n, const Stream& near_out, const Stream& near_in, const Stream& far_out,
                   const Stream& far_in, const Context&... ctx) {
  return repeat_beside(
      n, [&] { return read_byte(far_in) && far_out.write(one_byte); },
      [&] { return near_out.write(ctx..., one_byte) && read_byte(near_in, ctx...); });
}

struct tcp_pair {
  explicit tcp_pair(const weft::net::tcp_listener& listener = weft::net::listen(loopback).value())
      : near(weft::net::dial(listener.local_address()).value()), far(listener.accept().value()) {}

  weft::net::tcp_conn near;
  weft::net::tcp_conn far;
};

template <std::same_as<weft::context>... Context>
int64_t tcp_round_trip(int64_t n, const Context&... ctx) {
  const tcp_pair ends;
  return echo_bytes(n, ends.near, ends.near, ends.far, ends.far, ctx...);
}

// The connection is reset, so that it does not keep its port.
inline int64_t tcp_connect(int64_t n) {
  return repeat(n,
                [listener = weft::net::listen(loopback).value()] { return tcp_pair{listener}.far.reset_on_close(); });
}

inline int64_t tcp_deadline(int64_t n) {
  return repeat(n, [ends = tcp_pair{}] { ends.near.set_read_deadline(weft::now() + distant); });
}

inline int64_t tcp_vectored(int64_t n) {
  std::array<char, 64> buffer;
  return repeat(n, [&, ends = tcp_pair{}] {
    return ends.near.write_vectored({one_byte, one_byte}) && ends.far.read(buffer) == 2U;
  });
}

inline int64_t unix_round_trip(int64_t n) {
  std::array<int, 2> ends{};
  checked(::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), "socketpair");
  const weft::net::unix_conn near = weft::net::unix_conn::adopt(ends[0]).value();
  const weft::net::unix_conn far = weft::net::unix_conn::adopt(ends[1]).value();
  return echo_bytes(n, near, near, far, far);
}

inline int64_t udp_to_self(int64_t n) {
  const weft::net::udp_socket socket = weft::net::listen_udp(loopback).value();
  return repeat(n, [&, self = socket.local_address()] { return socket.write_to(one_byte, self) && read_byte(socket); });
}

inline int64_t pipe_round_trip(int64_t n) {
  const weft::pipe_ends there = weft::make_pipe().value();
  const weft::pipe_ends back = weft::make_pipe().value();
  return echo_bytes(n, there.writer, back.reader, back.writer, there.reader);
}

// A pipe as another library would have it.
class foreign_pipe {
 public:
  foreign_pipe() { checked(::pipe(ends_.data()), "pipe"); }
  foreign_pipe(const foreign_pipe&) = delete;
  foreign_pipe& operator=(const foreign_pipe&) = delete;
  ~foreign_pipe() { std::ranges::for_each(ends_, ::close); }

  [[nodiscard]] bool write(std::string_view bytes) const { return ::write(ends_[1], bytes.data(), bytes.size()) > 0; }

  [[nodiscard]] std::size_t read(std::span<char> buffer) const {
    weft::wait_readable(ends_[0]).value();
    return static_cast<std::size_t>(checked(::read(ends_[0], buffer.data(), buffer.size()), "read"));
  }

 private:
  std::array<int, 2> ends_{};
};

inline int64_t foreign_round_trip(int64_t n) {
  const foreign_pipe there;
  const foreign_pipe back;
  return echo_bytes(n, there, back, back, there);
}

// Lines of 32 bytes, without end.
struct endless_lines {
  static weft::result<std::size_t> read(std::span<char> buffer) {
    const std::size_t count = buffer.size() / 32 * 32;
    std::ranges::fill(buffer, '\0');
    for (std::size_t end = 31; end < count; end += 32) buffer[end] = '\n';
    return count;
  }
};

inline int64_t read_lines(int64_t n) {
  weft::io::buffered_reader lines{endless_lines{}};
  return repeat(n, [&] { return lines.read_line().value().value().size() == 31; });
}

inline weft::result<weft::file> open_own_program() { return weft::file::open("/proc/self/exe"); }

inline int64_t read_cached(int64_t n) {
  std::array<char, 4096> buffer;
  return repeat(n, [&, program = open_own_program().value()] { return program.read_at(buffer, 0) == buffer.size(); });
}

inline int64_t write_cached(int64_t n) {
  const std::array<char, 4096> block{};
  const weft::file scratch = weft::file::open(std::filesystem::temp_directory_path(), O_TMPFILE | O_RDWR).value();
  return repeat(n, [&] { return scratch.write_at(block, 0); });
}

inline int64_t signal_self(int64_t n) {
  const weft::signal_subscription caught{SIGUSR1};
  return repeat(n, [signals = caught.channel()] { return ::kill(::getpid(), SIGUSR1) == 0 && signals.recv(); });
}

inline int64_t run_child(int64_t n) {
  return repeat(n, [] { return weft::process::start({"true"}).value().wait().value().success(); });
}

constexpr auto io_operations = std::to_array<operation>({
    {"tcp/round-trip", tcp_round_trip<>},
    {"tcp/context", [](int64_t n) { return tcp_round_trip(n, live_context()); }},
    {"tcp/connect", tcp_connect},
    {"tcp/set-deadline", tcp_deadline},
    {"tcp/write_vectored", tcp_vectored},
    {"unix/round-trip", unix_round_trip},
    {"udp/write-read", udp_to_self},
    {"pipe/round-trip", pipe_round_trip},
    {"wait_readable", foreign_round_trip},
    {"read_line", read_lines},
    {"file/open", [](int64_t n) { return repeat(n, open_own_program); }},
    {"file/read_at", read_cached},
    {"file/write_at", write_cached},
    {"signal", signal_self},
    {"process", run_child},
});

}  // namespace bench::operations
