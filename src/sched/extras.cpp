// What only some goroutines have: a name, a stack size, locals and labels.
//
// Invariant: only its owner attaches or drops a goroutine's extras. Others hold them by setting the pointer's low bit.
#include <algorithm>

#include "sched/goroutine.hpp"

namespace weft::sched {

g_extras& extras_of(goroutine& owner) {
  if (g_extras* const attached = owner.own_extras()) return *attached;
  auto* const made = new g_extras;
  owner.extras.store(reinterpret_cast<std::uintptr_t>(made), std::memory_order_release);  // pairs with held_extras
  return *made;
}

void destroy_locals(goroutine& owner) noexcept {
  g_extras* const extras = owner.own_extras();
  while (extras != nullptr && !extras->locals.empty()) {
    std::vector<local_value>& locals = extras->locals;
    std::vector<local_value> doomed = locals;
    std::ranges::sort(doomed, std::greater{}, &local_value::order);
    // One at a time, since a destructor may still use the earlier ones.
    for (const local_value& each : doomed) {
      const auto found = std::ranges::lower_bound(locals, each.key, {}, &local_value::key);
      if (found == locals.end() || found->order != each.order) continue;
      locals.erase(found);
      each.destroy(each.value);
    }
  }
}

void drop_extras(goroutine& owner) noexcept {
  g_extras* const extras = owner.own_extras();
  if (extras == nullptr) return;
  // Acquire: pairs with the release by held_extras, which has then finished with it.
  for (unsigned round = 0;; detail::real_atomics::back_off(round++)) {
    auto unmarked = reinterpret_cast<std::uintptr_t>(extras);
    if (owner.extras.compare_exchange_strong(unmarked, 0, std::memory_order_acquire)) break;
  }
  delete extras;
}

held_extras::held_extras(goroutine& any) noexcept : owner_(any) {
  for (unsigned round = 0;; detail::real_atomics::back_off(round++)) {
    held_ = any.extras.load(std::memory_order_relaxed) & ~std::uintptr_t{1};
    // Acquire: pairs with the store that attached them, and with the last holder's release.
    if (held_ == 0 || any.extras.compare_exchange_strong(held_, held_ | 1U, std::memory_order_acquire)) return;
  }
}

held_extras::~held_extras() {
  if (held_ != 0) owner_.extras.store(held_, std::memory_order_release);
}

std::string name_of(goroutine& any) {
  const held_extras held{any};
  return held.get() != nullptr ? held.get()->name : std::string{};
}

}  // namespace weft::sched
