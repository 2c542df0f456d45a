// Grouping goroutines by stack. The shape of a stack that many share is worked out once.
#include "diag/stack_groups.hpp"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

namespace weft {

std::vector<std::uintptr_t> diag::shape_of(const debug::stack_trace& stack) {
  std::vector<std::uintptr_t> shown(stack.frames.size());
  std::ranges::transform(stack.frames, shown.begin(), &debug::frame::address);
  return shown;
}

std::vector<debug::stack_group> debug::group_by_stack(std::span<const goroutine_info> all) {
  std::vector<stack_group> groups;
  std::map<std::vector<std::uintptr_t>, std::size_t> shapes;
  std::map<const stack_trace*, std::size_t> shape_numbers;
  std::map<std::tuple<std::size_t, const frame*, std::string_view>, std::size_t> places;
  for (const goroutine_info& each : all) {
    const auto [shape, is_new] = shape_numbers.try_emplace(each.stack.get());
    if (is_new) shape->second = shapes.try_emplace(diag::shape_of(*each.stack), shapes.size()).first->second;
    const auto [place, added] = places.try_emplace({shape->second, each.creator.get(), each.state}, groups.size());
    if (added) groups.push_back({each, {}});
    groups[place->second].ids.push_back(each.id);
  }
  std::ranges::sort(groups, {},
                    [](const stack_group& each) { return std::pair{-std::ssize(each.ids), each.first.id}; });
  return groups;
}

}  // namespace weft
