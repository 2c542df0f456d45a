// A crawler over an in-memory site of N pages with 8 links each. Every new address gets a goroutine, a semaphore
// allows 1,000 fetches at a time, a fetch takes 100 to 300 us, and a mutex guards the set of visited addresses.
#pragma once

#include <weft/mutex.hpp>
#include <weft/semaphore.hpp>
#include <weft/timer.hpp>
#include <weft/wait_group.hpp>

#include <atomic>
#include <chrono>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "common/measure.hpp"

namespace bench::crawler {

constexpr int64_t links_per_page = 8;
constexpr int fetch_limit = 1000;

struct page {
  int64_t number = 0;
  std::vector<std::string> links;
};

using site = std::unordered_map<std::string, page>;

inline std::string address_of(int64_t number) { return "/page/" + std::to_string(number); }

// The first two links of the pages form a tree, so all can be reached from page 0.
inline site make_site(int64_t n) {
  site pages;
  for (int64_t i = 0; i < n; ++i) {
    page& made = pages[address_of(i)];
    made.number = i;
    for (int64_t link = 0; link < links_per_page; ++link) {
      made.links.push_back(address_of(link < 2 ? (2 * i + link + 1) % n : pick(i * links_per_page + link, n)));
    }
  }
  return pages;
}

class crawl {
 public:
  explicit crawl(const site& pages) : pages_(pages) {}

  // `address` must outlive the crawl.
  void visit(const std::string& address) {
    if (!is_new(address)) return;
    pending_.go([this, &address] {
      const page& fetched = fetch(address);
      sum_ += fetched.number + 1;
      for (const std::string& link : fetched.links) visit(link);
    });
  }

  // Returns the sum of the fetched pages' numbers, counted from 1.
  int64_t finish() {
    pending_.wait();
    return sum_;
  }

 private:
  bool is_new(std::string_view address) {
    const std::lock_guard lock{guard_};
    return visited_.insert(address).second;
  }

  const page& fetch(const std::string& address) {
    fetches_.acquire();
    const page& found = pages_.at(address);
    weft::sleep_for(std::chrono::microseconds{100 + pick(found.number, 200)});
    fetches_.release();
    return found;
  }

  const site& pages_;
  weft::semaphore fetches_{fetch_limit};
  weft::mutex guard_;
  std::unordered_set<std::string_view> visited_;
  std::atomic<int64_t> sum_{0};
  weft::wait_group pending_;
};

inline double run(int64_t n) {
  const site pages = make_site(n);
  const std::string home = address_of(0);
  const stopwatch clock;
  crawl whole{pages};
  whole.visit(home);
  const int64_t sum = whole.finish();
  const duration time = clock.elapsed();
  check(sum, sum_below(n + 1));
  return milliseconds(time);
}

}  // namespace bench::crawler
