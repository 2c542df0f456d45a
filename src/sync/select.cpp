// select over a list whose length is known only at run time.
#include <algorithm>
#include <array>
#include <bit>
#include <memory_resource>
#include <optional>
#include <vector>

#include <weft/select.hpp>

namespace weft {

// Keeps the copies of a case from being queued at the same time.
class select_case::reservation {
 public:
  explicit reservation(std::pmr::memory_resource& memory) noexcept : taken_(&memory) {}
  reservation(const reservation&) = delete;
  reservation& operator=(const reservation&) = delete;
  ~reservation() {
    for (const std::shared_ptr<erased>& each : taken_) each->in_use.store(false);
  }

  void add(const std::shared_ptr<erased>& any) {
    if (!any) detail::throw_usage_error("weft: a select_case in this list was moved from");
    if (any.use_count() == 1) return;
    taken_.reserve(std::bit_ceil(taken_.size() + 1));
    if (any->in_use.exchange(true)) {
      detail::throw_usage_error("weft: a copy of this select_case is in use; make a new case instead of copying one");
    }
    taken_.push_back(any);
  }

 private:
  std::pmr::vector<std::shared_ptr<erased>> taken_;
};

std::size_t select(std::span<select_case> cases) {
  std::array<std::byte, 32 * sizeof(void*)> space;  // short lists need no allocation
  std::pmr::monotonic_buffer_resource memory{space.data(), space.size(), std::pmr::new_delete_resource()};
  std::pmr::vector<detail::wait_case*> list{&memory};
  list.reserve(cases.size());
  std::optional<select_case::reservation> reserved{std::in_place, memory};
  for (const select_case& each : cases) {
    reserved->add(each.case_);
    list.push_back(&each.case_->prepare());
  }
  if (std::ranges::count_if(list, &detail::wait_case::is_fallback) > 1) {
    detail::throw_usage_error("weft: a select takes at most one otherwise()");
  }
  const detail::wait_case* chosen = nullptr;
  {
    detail::scope entered{detail::call::may_wait};
    for (const select_case& each : cases) each.case_->look();
    chosen = &detail::selection{list, detail::wait_reason::select}.run(entered);
  }
  const auto found = std::ranges::find_if(cases, [&](const select_case& each) { return each.case_->is(*chosen); });
  const auto index = static_cast<std::size_t>(found - cases.begin());
  const std::shared_ptr<select_case::erased> running = found->case_;
  reserved.reset();
  running->complete();
  return index;
}

}  // namespace weft
