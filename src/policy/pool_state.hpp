// A pool's resources and waiters. The pool, its leases, its waiters and its goroutines share the ownership.
//
// A request goes through two stages. First it gets a *place* in some tier, from the accounts, or queues for one. Then
// it gets one of that tier's resources: an idle one, or else the first that is opened or comes back.
//
// lock_ guards all that is not const. The factory, the check, the alarm and a resource's destructor run without it.
// Whenever it is free: no queued request could be given a place; no tier has both an idle resource and a request that
// lacks one; and each such request has a call of the factory behind it, unless its tier has no room for another.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <exception>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include <weft/metrics.hpp>
#include <weft/mutex.hpp>
#include <weft/pool.hpp>
#include <weft/semaphore.hpp>
#include <weft/timer.hpp>
#include <weft/wait_group.hpp>

#include "policy/tier_account.hpp"

namespace weft::detail {

class pool_state : public std::enable_shared_from_this<pool_state> {
 public:
  pool_state(pool_options checked, resource_factory factory, resource_check check);

  struct grant {
    any_resource resource;
    tier owner;
  };
  [[nodiscard]] result<grant> acquire(const context& ctx, tier asker);
  // A null resource is one that was discarded.
  void give_back(any_resource resource, tier asker, tier owner) noexcept;
  void resize(tier which, std::size_t size);
  void discard_idle();
  void close();
  // Call after close(). Waits for the pool's own goroutines.
  void drain() noexcept { tasks_.wait(); }

  struct snapshot {
    tier_stats counts;
    metrics::distribution queue_waits;
  };
  [[nodiscard]] snapshot read(tier which);

  const pool_options options;

 private:
  struct request;
  using request_list = std::list<request*>;
  using guard = std::unique_lock<mutex>;

  // On its caller's stack. Until it is finished it is in a queue, at `position`, or among the unserved, under `turn`.
  struct request {
    void finish() noexcept {
      is_finished = true;
      finished.release();
    }

    tier asker;
    nanos arrival;
    std::optional<tier> owner{};  // set while it has a place
    std::uint64_t turn = 0;
    request_list::iterator position{};
    bool is_finished = false;
    bool is_fresh = false;  // its resource comes straight from the factory
    any_resource resource{};
    std::error_code error{};
    std::exception_ptr exception{};
    semaphore finished{0};
  };

  struct tier_state {
    tier_state(const tier_options& options, nanos now) : account(options, now) {}

    policy::tier_account account;
    std::deque<any_resource> idle;  // the longest idle first
    request_list queue;             // its requests that have no place
    // Those, of any tier, that have a place here and no resource, by turn. The factory has been called for each up to
    // `last_opened`.
    std::map<std::uint64_t, request*> unserved;
    std::uint64_t last_opened = 0;
    metrics::distribution waits;
  };

  [[nodiscard]] tier_state& at(tier which) noexcept { return tiers_[policy::index_of(which)]; }
  [[nodiscard]] tier_stats& counts(tier which) noexcept { return at(which).account.counts; }
  [[nodiscard]] std::optional<tier> owner_for(tier asker) noexcept;

  // Takes the lock, and brings the accounts up to now_.
  [[nodiscard]] guard enter();
  void advance();
  // Restores the invariants, and sets the timer. Every change ends with it.
  void settle();
  void admit_queued();
  void start_openers(tier owner);
  void set_timer();

  // These two release the lock meanwhile.
  void await(guard& held, const context& ctx, nanos deadline, request& asking);
  [[nodiscard]] bool passes_check(guard& held, request& asking);
  void count_outcome(const request& asking);
  void leave_queue(request& asking);
  void take_place(request& asking, tier owner);
  void free_place(tier asker, tier owner) noexcept;
  void serve(request& asking);
  void hand_over(request& asking, any_resource resource);
  void fail(request& asking, std::error_code error);
  void stock(tier owner, any_resource resource);

  // Runs `task` as a goroutine that keeps this alive, and that drain() waits for.
  void start_task(std::string_view name, std::move_only_function<void()> task);
  void open(tier owner, std::uint64_t turn);
  [[nodiscard]] std::vector<any_resource> take_oldest(tier owner, std::size_t count);
  // Settles, then destroys the idle resources that the tier has no room for. Releases the lock meanwhile.
  void shed_surplus(guard& held, tier owner);
  // Destroys the `count` longest idle. Releases the lock meanwhile.
  void shed(guard& held, tier owner, std::size_t count);
  // Call without the lock, for resources that are counted as closing.
  void destroy(tier owner, std::vector<any_resource> resources);
  void raise_alarm(tier which, const policy::review& due);

  const resource_factory factory_;
  const resource_check check_;
  const context lifetime_ = with_cancel(context::background());
  wait_group tasks_;

  mutex lock_;
  nanos now_ = clock_now();
  std::array<tier_state, 3> tiers_;
  std::uint64_t last_turn_ = 0;
  func_timer timer_;
  nanos timer_due_ = never;
  bool closed_ = false;
};

}  // namespace weft::detail
