// The threads of a blocking_pool. Only the holder of a thread's lease sends it a job.
#include <thread>

#include <weft/blocking_pool.hpp>
#include <weft/chan.hpp>
#include <weft/proc_group.hpp>
#include <weft/semaphore.hpp>
#include <weft/thread.hpp>

#include "sched/placement.hpp"

namespace weft {
namespace {

class worker {
 public:
  worker() = default;
  worker(const worker&) = delete;
  worker& operator=(const worker&) = delete;
  ~worker() {
    jobs_.close();
    blocking([this] { thread_.join(); });
  }

  void run(const std::function<void()>& job) {
    jobs_.send(&job);
    finished_.acquire();
  }

 private:
  void serve() {
    pthread_setname_np(pthread_self(), "weft-blocking");
    const sched::placed_thread placed{sched::machine::of(detail::scope{detail::call::stays}.thread())};
    for (const std::function<void()>* job : jobs_) {
      (*job)();
      finished_.release();
    }
  }

  chan<const std::function<void()>*> jobs_{1};
  semaphore finished_{0};
  std::thread thread_{&worker::serve, this};
};

// A thread inherits its maker's nice value, and cannot lower it again.
worker make_worker() {
  proc_group::main().enter();
  return worker{};
}

}  // namespace

blocking_pool::blocking_pool(pool_options options)
    : pool_base(std::move(options), detail::erase_factory<worker>(make_worker), nullptr) {}

result<void> blocking_pool::run_any(const context& ctx, tier which, const std::function<void()>& job) {
  const result<lease<worker>> thread = acquire_as<worker>(ctx, which);
  if (!thread) return std::unexpected{thread.error()};
  (*thread)->run(job);
  return {};
}

}  // namespace weft
