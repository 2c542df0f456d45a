// Stealing from near cores first, on made-up topologies.
#include "os/topology.hpp"

#include "sched/victim_order.hpp"
#include "support/harness.hpp"
#include "support/scratch_folder.hpp"

namespace weft_test {
namespace {

using weft::os::cpu_place;

std::vector<std::uint32_t> order_of(const std::vector<cpu_place>& places, std::uint32_t own, std::uint32_t start) {
  std::vector<std::uint32_t> order;
  const auto note = [&](std::uint32_t index) {
    order.push_back(index);
    return false;
  };
  EXPECT_FALSE(weft::sched::visit_nearest_first(
      static_cast<std::uint32_t>(places.size()), own, start, [&](std::uint32_t index) { return places[index]; }, note));
  return order;
}

TEST(topology_solo, a_thief_tries_its_cache_then_its_node_then_the_rest) {
  const std::vector<cpu_place> two_sockets{{0, 0}, {0, 0}, {2, 0}, {2, 0}, {4, 1}, {4, 1}, {6, 1}, {6, 1}};
  EXPECT_THAT(order_of(two_sockets, 2, 5), ElementsAre(3, 0, 1, 6, 7, 4, 5));
  EXPECT_THAT(order_of(two_sockets, 7, 0), ElementsAre(6, 4, 5, 1, 2, 3, 0));
  EXPECT_THAT(order_of({{}, {}, {}}, 1, 1), ElementsAre(2, 0));
  EXPECT_THAT(order_of({{}}, 0, 0), ElementsAre());
}

TEST(topology_solo, each_of_256_processors_is_visited_once_and_never_before_a_nearer_one) {
  std::vector<cpu_place> places(256);
  for (unsigned cpu = 0; cpu < 256; ++cpu) {
    places[cpu] = {static_cast<std::uint16_t>(cpu % 32), static_cast<std::uint16_t>(cpu % 4)};
  }
  std::vector<std::uint32_t> order = order_of(places, 77, 200);
  const auto distance = [&](std::uint32_t index) { return weft::os::distance_between(places[77], places[index]); };
  EXPECT_TRUE(std::ranges::is_sorted(order, {}, distance));
  order.push_back(77);
  std::ranges::sort(order);
  EXPECT_EQ(order.size(), 256U);
  EXPECT_EQ(std::ranges::adjacent_find(order), order.end());
}

TEST(topology_solo, a_cache_goes_by_the_first_cpu_that_shares_it) {
  const scratch_folder tree;
  for (const auto& [folder, list] : {std::pair{"cpu4001/cache/index3", "4000-4003,4128-4131\n"},
                                     {"cpu4001/cache/index2", "4001\n"},
                                     {"cpu4005/cache/index2", "4004-4005\n"},
                                     {"cpufreq/cache/index3", "9\n"}}) {
    tree.write(std::string{"sys/devices/system/cpu/"} + folder + "/shared_cpu_list", list);
  }
  weft::os::read_caches(tree.root());
  EXPECT_EQ(weft::os::cache_of(4001), 4000);
  EXPECT_EQ(weft::os::cache_of(4005), 4004);
}

}  // namespace
}  // namespace weft_test
