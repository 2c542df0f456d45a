// Starting goroutines and getting their results: run, go, async, blocking and local.
#include <array>
#include <set>

#include "support/harness.hpp"

namespace weft_test {
namespace {

using goroutines = runtime_test;
using futures = runtime_test;
using locals = runtime_test;

static_assert(std::movable<weft::future<int>> && !std::copyable<weft::future<int>>);

ANY_CALLER_TEST(goroutines, run_returns_rethrows_and_nests) {
  EXPECT_THAT(weft::run([] { return std::make_unique<int>(4); }), testing::Pointee(4));
  EXPECT_THROW(weft::run([] { throw test_error{"inside"}; }), test_error);
  EXPECT_EQ(weft::run([] { return weft::run([] { return 2; }) + 1; }), 3);
  int target = 0;
  EXPECT_EQ(&weft::run([&]() -> int& { return target; }), &target);
}

ANY_CALLER_TEST(goroutines, outlive_the_run_that_started_them) {
  const weft::chan<int> channel;
  weft::run([&] { weft::go([channel] { channel.send(1); }); });
  EXPECT_EQ(channel.recv(), 1);
}

TEST_F(goroutines, ids_are_never_reused_and_zero_on_a_plain_thread) {
  std::set<std::uint64_t> ids{weft::goroutine_id()};
  EXPECT_THAT(ids, ElementsAre(0U));
  weft::mutex mutex;
  in_parallel(8, [&](int /*starter*/) {
    for (int i = 0; i < 100; ++i) {
      const std::uint64_t id = weft::async(&weft::goroutine_id).get();
      const std::lock_guard lock{mutex};
      ids.insert(id);
    }
  });
  EXPECT_EQ(ids.size(), 801U);
}

TEST_F(goroutines, the_count_is_of_the_programs_own) {
  const weft::ticker ticker{1ms};
  const weft::chan<int> gate;
  EXPECT_TRUE(eventually([] { return weft::goroutine_count() == 0; }));
  for (int i = 0; i < 10; ++i) weft::go([gate] { gate.recv(); });
  EXPECT_EQ(weft::goroutine_count(), 10U);
  gate.close();
}

ANY_CALLER_TEST(goroutines, the_name_is_copied_and_not_inherited) {
  const std::string original(200, 'n');
  std::string name = original;
  const weft::chan<std::string> names;
  weft::go({.name = name}, [names] {
    names.send(weft::async(&weft::goroutine_name).get());
    names.send(weft::goroutine_name());
  });
  name.assign(200, '?');
  EXPECT_EQ(names.recv(), "");
  EXPECT_EQ(names.recv(), original);
}

template <std::size_t Size, std::size_t Alignment>
void start_callable_with_payload() {
  struct alignas(Alignment) payload {
    std::array<char, Size> bytes;
  };
  payload data{};
  data.bytes.fill('p');
  auto copy = weft::async([data] {
    const volatile auto address = reinterpret_cast<std::uintptr_t>(&data);
    EXPECT_EQ(address % Alignment, 0U);
    return data;
  });
  EXPECT_EQ(copy.get().bytes, data.bytes);
}

template <std::size_t Bytes>
void start_carrier(weft::wait_group& group, const weft::chan<int>& gate, std::uint8_t mark) {
  std::array<std::uint8_t, Bytes> load{};
  load.fill(mark);
  group.go([load, &gate, mark] {
    gate.recv();
    EXPECT_EQ(std::ranges::count(load, mark), Bytes);
  });
}

// The sizes are at the edges of a record's storage and of its rooms, once the captures and the group are added.
GOROUTINE_TEST(goroutines, callables_of_all_sizes_live_side_by_side) {
  const weft::chan<int> gate;
  weft::wait_group group;
  std::uint8_t mark = 0;
  for (int round = 0; round < 200; ++round) {
    [&]<std::size_t... Bytes>(std::index_sequence<Bytes...> /*sizes*/) {
      ((start_carrier<Bytes>(group, gate, ++mark), start_carrier<Bytes>(group, gate, ++mark)), ...);
    }(std::index_sequence<24, 32, 104, 112, 232, 240, 488, 496>{});
  }
  gate.close();
  group.wait();
}

ANY_CALLER_TEST(goroutines, callables_and_results_may_be_large_or_over_aligned) {
  start_callable_with_payload<1, 1>();
  start_callable_with_payload<8, 32>();
  start_callable_with_payload<100, 8>();
  start_callable_with_payload<8, 512>();
  start_callable_with_payload<10'000, 8>();
}

ANY_CALLER_TEST(goroutines, a_callable_that_fails_to_copy_starts_nothing) {
  struct uncopyable {
    uncopyable() = default;
    uncopyable(const uncopyable& /*other*/) { throw test_error{"copy"}; }
    void operator()() const { ADD_FAILURE() << "started"; }
  };
  const uncopyable callable;
  weft::wait_group group;
  EXPECT_THROW(weft::go(callable), test_error);
  EXPECT_THROW(group.go(callable), test_error);
  group.wait();
}

ANY_CALLER_TEST(goroutines, the_callable_is_destroyed_on_its_goroutine_and_may_wait_there) {
  const weft::chan<std::uint64_t> ids;
  const auto report = [ids] { ids.send(weft::goroutine_id()); };
  weft::go([report, held = on_destruction(report)] { report(); });
  const auto running = ids.recv();
  EXPECT_EQ(ids.recv(), running);
}

ANY_CALLER_TEST(goroutines, blocking_returns_rethrows_and_allows_weft_calls) {
  EXPECT_THAT(weft::blocking([] { return std::make_unique<int>(1); }), testing::Pointee(1));
  EXPECT_THROW(weft::blocking([] { throw test_error{"inside"}; }), test_error);
  const std::uint64_t id = weft::goroutine_id();
  weft::blocking([&] {
    weft::sleep_for(100us);
    EXPECT_EQ(weft::async([] { return 5; }).get(), 5);
    EXPECT_EQ(weft::blocking(&weft::goroutine_id), id);
  });
}

ANY_CALLER_TEST(futures, give_their_result_once) {
  const weft::chan<int> gate;
  auto future = weft::async({.name = "worker"}, [gate] { return std::make_unique<int>(gate.recv().value_or(0)); });
  EXPECT_FALSE(future.ready());
  expect_gives_up([&](const weft::context& context) { return error_of(future.wait(context)); });
  expect_gives_up([&](const weft::context& context) { return error_of(future.get(context)); });
  gate.send(6);
  future.wait();
  EXPECT_TRUE(future.ready());
  EXPECT_EQ(error_of(future.get(ended_context())), std::errc::operation_canceled);
  ASSERT_TRUE(future.valid());
  EXPECT_THAT(future.get(), testing::Pointee(6));
  EXPECT_FALSE(future.valid());
  EXPECT_MISUSE(future.get());
  EXPECT_MISUSE(weft::future<void>{}.get());
}

ANY_CALLER_TEST(futures, rethrow) {
  const auto fail = []() -> int { throw test_error{"inside"}; };
  EXPECT_THROW(std::ignore = weft::async(fail).get(), test_error);
  EXPECT_THROW(std::ignore = weft::async(fail).get(live_context()), test_error);
  EXPECT_TRUE(weft::async([] {}).get(live_context()));
}

ANY_CALLER_TEST(futures, dropping_one_does_not_wait_and_its_result_is_freed) {
  const weft::chan<int> gate;
  const weft::chan<int> freed;
  std::ignore = weft::async([=] {
    gate.recv();
    return on_destruction([freed] { freed.close(); });
  });
  gate.send(1);
  EXPECT_EQ(freed.recv(), std::nullopt);
}

ANY_CALLER_TEST(locals, each_caller_has_its_own_value_initialised_one) {
  weft::local<int> number;
  weft::local<std::string> text;
  *number = -1;
  const auto use = [&](int i) {
    EXPECT_EQ(std::exchange(*number, i), 0);
    text->append(std::to_string(i));
    weft::sleep_for(100us);
    EXPECT_EQ(*number, i);
    EXPECT_EQ(*text, std::to_string(i));
  };
  for (int round = 0; round < 2; ++round) in_parallel(50, use);
  peer{[&] { use(1); }}.join();
  EXPECT_EQ(*number, -1);
}

ANY_CALLER_TEST(locals, are_destroyed_by_their_owner_which_may_wait_and_use_other_locals) {
  const weft::chan<std::uint64_t> ids;
  weft::local<std::shared_ptr<void>> first;
  weft::local<std::shared_ptr<void>> second;
  const auto report = [ids] { ids.send(weft::goroutine_id()); };
  const peer owner{[&] {
    report();
    *first = on_destruction([&] {
      *second = on_destruction(report);
      report();
    });
  }};
  const auto id = ids.recv();
  EXPECT_EQ(ids.recv(), id);
  EXPECT_EQ(ids.recv(), id);
}

ANY_CALLER_TEST(locals, a_new_one_does_not_inherit_from_a_destroyed_one) {
  struct alignas(128) slot {
    int number;
  };
  for (int i = 0; i < 100; ++i) {
    weft::local<slot> local;
    const volatile auto address = reinterpret_cast<std::uintptr_t>(&*local);
    EXPECT_EQ(address % 128, 0U);
    EXPECT_EQ(std::exchange(local->number, 1), 0);
  }
}

TEST_F(goroutines, a_callable_is_called_as_an_rvalue_where_it_can_be) {
  EXPECT_EQ(weft::run(std::bind_front([](std::unique_ptr<int> given) { return *given; }, std::make_unique<int>(3))), 3);
  EXPECT_EQ(weft::run(std::move_only_function<int()&>{[] { return 4; }}), 4);
}

}  // namespace
}  // namespace weft_test
