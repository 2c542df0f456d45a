// select over a list whose length is known only at run time.
#include <algorithm>
#include <array>
#include <memory_resource>
#include <vector>

#include <weft/select.hpp>

namespace weft {

std::size_t select(std::span<select_case> cases) {
  std::array<std::byte, 32 * sizeof(void*)> space;  // short lists need no allocation
  std::pmr::monotonic_buffer_resource memory{space.data(), space.size(), std::pmr::new_delete_resource()};
  std::pmr::vector<detail::wait_case*> list{&memory};
  list.reserve(cases.size());
  for (const select_case& each : cases) {
    if (!each.case_) detail::throw_usage_error("weft: a select_case in this list was moved from");
    list.push_back(&each.case_->prepare());
  }
  if (std::ranges::count_if(list, &detail::wait_case::is_fallback) > 1) {
    detail::throw_usage_error("weft: a select takes at most one otherwise()");
  }
  const detail::wait_case* chosen = nullptr;
  {
    detail::scope entered{detail::call::may_wait};
    chosen = &detail::selection{list, detail::wait_reason::select}.run(entered);
  }
  const auto found = std::ranges::find_if(cases, [&](const select_case& each) { return each.case_->is(*chosen); });
  const auto index = static_cast<std::size_t>(found - cases.begin());
  const std::shared_ptr<select_case::erased> running = found->case_;
  running->complete();
  return index;
}

}  // namespace weft
