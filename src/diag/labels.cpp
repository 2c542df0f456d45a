// Label scopes. Each owns the whole list that applies within it, which never changes while the goroutine points to it.
#include <weft/debug/labels.hpp>

#include <algorithm>

#include <weft/error.hpp>

#include "sched/spawn.hpp"

namespace weft::debug {
namespace {

const std::vector<label>* exchange_labels(const std::vector<label>* labels) {
  sched::goroutine& self = sched::caller();
  sched::g_extras& extras = sched::extras_of(self);
  const detail::race::hidden hidden;
  const sched::held_extras held{self};
  // Release: for the profiler's signal handler, on this thread.
  return std::atomic_ref{extras.labels}.exchange(labels, std::memory_order_release);
}

}  // namespace

label_scope::label_scope(std::span<const label> added) : all_(current_labels()) {
  for (const label& each : added) {
    if (each.key.empty()) detail::throw_usage_error("weft: a label needs a key");
    const auto place = std::ranges::lower_bound(all_, each.key, {}, &label::key);
    if (place != all_.end() && place->key == each.key) {
      place->value = each.value;
    } else {
      all_.insert(place, each);
    }
  }
  outer_ = exchange_labels(&all_);
}

label_scope::~label_scope() {
  WEFT_CHECK(exchange_labels(outer_) == &all_, "a label_scope must end on its own goroutine, after those within it");
}

std::vector<label> current_labels() {
  const sched::g_extras* const extras = sched::caller().own_extras();
  return extras != nullptr && extras->labels != nullptr ? *extras->labels : std::vector<label>{};
}

}  // namespace weft::debug
