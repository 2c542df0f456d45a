// The goroutine that measures a target and the system, asks the rule, and resizes.
//
// Invariants: only that goroutine calls the target once it has started. `lock_` guards `stats_`.
#include <weft/elastic.hpp>

#include <algorithm>
#include <mutex>

#include <weft/goroutine.hpp>
#include <weft/metrics.hpp>
#include <weft/mutex.hpp>
#include <weft/proc_group.hpp>
#include <weft/timer.hpp>
#include <weft/wait_group.hpp>

#include "os/load.hpp"
#include "os/log.hpp"
#include "policy/elastic_rule.hpp"
#include "sched/census.hpp"
#include "sched/placement.hpp"

namespace weft {
namespace {

struct snapshot {
  time_point at;
  worker_load own;
  os::load_reading system;
  double process_cpu_time;
};

policy::period_figures figures_between(const snapshot& before, const snapshot& after, bool cpu_bound) {
  const double length = std::max(std::chrono::duration<double>{after.at - before.at}.count(), 1e-6);
  const auto rate = [&](double earlier, double later) { return std::max(later - earlier, 0.0) / length; };
  const double in_mask = std::max(sched::process_cpus().count(), 1);
  const double process_cpu = rate(before.process_cpu_time, after.process_cpu_time);
  return {.workers = after.own.workers,
          .most = after.own.most,
          .cpu_bound = cpu_bound,
          .busy_workers = rate(before.own.busy_time.count(), after.own.busy_time.count()),
          .cpus = std::min(in_mask, after.system.cpu_quota.value_or(in_mask)),
          .system_cpu = std::max(rate(before.system.cpu_time, after.system.cpu_time), process_cpu),
          .process_cpu = process_cpu,
          .io_wait = rate(before.system.io_wait_time, after.system.io_wait_time),
          .dirty_ratio = after.system.dirty_ratio,
          .memory_use = after.system.memory_use,
          .memory_stall = rate(before.system.memory_stall_time, after.system.memory_stall_time)};
}

elastic_target target_for(proc_group& group) {
  const auto load = [&group] {
    const proc_group_load seen = group.load();
    return worker_load{.workers = seen.procs, .busy_time = seen.busy_time, .most = group.most_procs()};
  };
  return {.name = std::string{group.name()},
          .load = load,
          .resize = [&group](int procs) { group.resize(procs); },
          .cpu_bound = true};
}

}  // namespace

class elastic::controller {
 public:
  controller(elastic_target target, const elastic_options& options) : target_(std::move(target)), options_(options) {
    if (target_.name.empty() || !target_.load || !target_.resize) {
      detail::throw_usage_error("weft: an elastic_target needs a name, a load and a resize");
    }
    last_ = measure();
    policy::check(options, target_.name, last_.own.most);
    stats_.workers = stats_.cap = last_.own.workers;
    reporter_ = metrics::collector{[this](metrics::report& out) { report(out); }};
  }

  // The goroutine shares the controller, since at exit nobody can wait for it.
  static void start(const std::shared_ptr<controller>& self) {
    self->running_.go({.name = "weft.elastic", .group = &proc_group::main()}, [self] { self->follow_load(); });
  }

  void stop() {
    if (is_exiting()) return;
    life_.cancel();
    running_.wait();
  }

  [[nodiscard]] elastic_stats stats() const {
    const std::lock_guard guard{lock_};
    return stats_;
  }

 private:
  [[nodiscard]] snapshot measure() const {
    const os::load_reading system = gauge_.read();
    const worker_load own = target_.load();
    return {now(), own, system, os::process_cpu_time()};
  }

  void follow_load() {
    for (bool is_failing = false; sleep_for(life_, options_.period.length());) {
      try {
        adjust();
        is_failing = false;
      } catch (...) {
        if (std::exchange(is_failing, true)) continue;
        os::message text;
        text << "cannot resize \"" << os::untrusted{target_.name} << "\": ";
        sched::describe_current_exception(text).print();
      }
    }
  }

  void adjust() {
    const snapshot before = std::exchange(last_, measure());
    policy::sizing made = policy::decide(options_, history_, figures_between(before, last_, target_.cpu_bound));
    history_ = std::move(made.next);
    const int change = made.workers - last_.own.workers;
    if (change != 0) target_.resize(made.workers);
    if (made.memory_kept < 1 && target_.trim_memory) target_.trim_memory(made.memory_kept);

    const std::lock_guard guard{lock_};
    stats_ = {.workers = made.workers,
              .cap = made.cap,
              .index = made.index,
              .own_load = made.own_load,
              .memory_pressure = made.memory_pressure,
              .periods = stats_.periods + 1,
              .added = stats_.added + static_cast<std::uint64_t>(std::max(change, 0)),
              .released = stats_.released + static_cast<std::uint64_t>(std::max(-change, 0))};
  }

  void report(metrics::report& out) const {
    const elastic_stats seen = stats();
    const metrics::label_set labels{{"elastic", target_.name}};
    out.gauge("weft_elastic_workers", "Workers.", labels, seen.workers);
    out.gauge("weft_elastic_cap", "How far the workers could grow.", labels, seen.cap);
    out.gauge("weft_elastic_load_index", "The weighted load over the window, from 0 to 1.", labels, seen.index);
    out.gauge("weft_elastic_own_load", "The part of the last period that the workers were busy.", labels,
              seen.own_load);
    out.gauge("weft_elastic_memory_pressure", "1 while memory is under pressure.", labels,
              seen.memory_pressure ? 1 : 0);
    out.counter("weft_elastic_added_total", "Workers added.", labels, static_cast<double>(seen.added));
    out.counter("weft_elastic_released_total", "Workers released.", labels, static_cast<double>(seen.released));
  }

  const elastic_target target_;
  const elastic_options options_;
  const os::load_gauge gauge_;
  const context life_ = with_cancel(context::background());
  snapshot last_{};
  policy::sizing_history history_;
  wait_group running_;
  mutable mutex lock_;
  elastic_stats stats_;
  metrics::collector reporter_;
};

elastic::elastic(elastic_target target, const elastic_options& options)
    : controller_(std::make_shared<controller>(std::move(target), options)) {
  controller::start(controller_);
}

elastic::elastic(proc_group& group, const elastic_options& options) : elastic(target_for(group), options) {}

elastic::~elastic() { controller_->stop(); }

elastic_stats elastic::stats() const { return controller_->stats(); }

}  // namespace weft
