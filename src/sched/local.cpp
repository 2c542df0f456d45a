// Each goroutine's and plain thread's values of weft::local.
#include <algorithm>
#include <memory>

#include <weft/local.hpp>

#include "sched/spawn.hpp"

namespace weft::detail {
namespace {

constinit std::atomic<std::uint64_t> keys_drawn{0};

auto position_of(std::vector<sched::local_value>& locals, std::uint64_t key) noexcept {
  return std::ranges::lower_bound(locals, key, {}, &sched::local_value::key);
}

}  // namespace

// Relaxed, for the numbers: they need only be distinct and stable.

void* local_key::value(void* (*create)(), void (*destroy)(void*) noexcept) {
  std::uint64_t key = number_.load(std::memory_order_relaxed);
  if (key == 0) {
    const std::uint64_t drawn = keys_drawn.fetch_add(1, std::memory_order_relaxed) + 1;
    if (number_.compare_exchange_strong(key, drawn, std::memory_order_relaxed)) key = drawn;
  }
  sched::g_extras& extras = sched::extras_of(sched::caller());
  if (const auto found = position_of(extras.locals, key); found != extras.locals.end() && found->key == key) {
    return found->value;
  }
  // Its constructor may use other locals, so the position is looked up again.
  std::unique_ptr<void, decltype(destroy)> made{create(), destroy};
  extras.locals.insert(position_of(extras.locals, key), {key, ++extras.locals_made, made.get(), destroy});
  return made.release();
}

local_key::~local_key() {
  const std::uint64_t key = number_.load(std::memory_order_relaxed);
  if (key == 0 || this_thread() == nullptr) return;
  sched::g_extras* const extras = sched::caller().own_extras();
  if (extras == nullptr) return;
  const auto found = position_of(extras->locals, key);
  if (found == extras->locals.end() || found->key != key) return;
  const sched::local_value own = *found;
  extras->locals.erase(found);
  own.destroy(own.value);
}

}  // namespace weft::detail
