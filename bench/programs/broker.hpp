// A message broker: 8 publishers send N messages to 16 topics. A topic is a goroutine that selects between new
// subscriptions and messages, and passes each message to all of its subscribers. 64 subscribers follow 2 topics each.
#pragma once

#include <weft/chan.hpp>
#include <weft/select.hpp>
#include <weft/wait_group.hpp>

#include <array>
#include <atomic>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "common/measure.hpp"

namespace bench::broker {

constexpr int64_t publishers = 8;
constexpr std::size_t topics = 16;
constexpr std::size_t subscribers = 64;
constexpr std::size_t subscriptions = 2;
constexpr int64_t readers_per_topic = subscribers * subscriptions / topics;
constexpr int backlog = 32;

struct message {
  std::size_t topic;
  int64_t number;  // publisher p sends p, p + 8, p + 16 and so on
};

using delivery = std::shared_ptr<const message>;

struct topic {
  // Until `messages` is closed.
  void serve() const {
    std::vector<weft::send_chan<delivery>> readers;
    for (bool open = true; open;) {
      weft::select(weft::on_recv(joining, [&](auto inbox) { readers.push_back(std::move(*inbox)); }),
                   weft::on_recv(messages, [&](const std::optional<delivery>& next) {
                     open = next.has_value();
                     if (!open) return;
                     for (const auto& reader : readers) reader.send(*next);
                   }));
    }
  }

  weft::chan<weft::send_chan<delivery>> joining;
  weft::chan<delivery> messages{backlog};
};

// Returns the sum of the numbers of those messages that came in their publisher's order.
inline int64_t read_all(const weft::recv_chan<delivery>& inbox) {
  std::array<std::array<int64_t, publishers>, topics> next{};
  int64_t sum = 0;
  for (const delivery& each : inbox) {
    int64_t& least = next[each->topic][static_cast<std::size_t>(each->number % publishers)];
    if (each->number >= least) sum += each->number;
    least = each->number + 1;
  }
  return sum;
}

inline double run(int64_t n) {
  const stopwatch clock;
  const std::array<topic, topics> exchange;
  weft::wait_group serving;
  for (const topic& each : exchange) serving.go([&each] { each.serve(); });

  std::vector<weft::chan<delivery>> inboxes;
  std::atomic<int64_t> total{0};
  weft::wait_group reading;
  for (std::size_t i = 0; i < subscribers; ++i) {
    const weft::chan<delivery> inbox = inboxes.emplace_back(backlog);
    for (std::size_t k = 0; k < subscriptions; ++k) exchange[(i + k * (1 + i / topics)) % topics].joining.send(inbox);
    reading.go([inbox, &total] { total += read_all(inbox); });
  }

  weft::wait_group publishing;
  for (int64_t publisher = 0; publisher < publishers; ++publisher) {
    publishing.go([&exchange, publisher, n] {
      for (int64_t i = publisher; i < n; i += publishers) {
        const auto chosen = static_cast<std::size_t>(pick(i, topics));
        exchange[chosen].messages.send(std::make_shared<message>(message{chosen, i}));
      }
    });
  }
  publishing.wait();
  for (const topic& each : exchange) each.messages.close();
  serving.wait();
  for (const auto& inbox : inboxes) inbox.close();
  reading.wait();
  const duration time = clock.elapsed();
  check(total.load(), readers_per_topic * sum_below(n));
  return milliseconds(time);
}

}  // namespace bench::broker
