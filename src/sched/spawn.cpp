// Creating goroutines, the loop at the bottom of every stack, and ending them.
#include "sched/spawn.hpp"

#include <algorithm>
#include <bit>
#include <exception>
#include <memory>

#include <weft/error.hpp>
#include <weft/goroutine.hpp>
#include <weft/proc_group.hpp>

#include "sched/census.hpp"
#include "sched/lifetime.hpp"
#include "sched/park.hpp"
#include "sched/queues.hpp"
#include "sched/simulation.hpp"

namespace weft::sched {
namespace {

namespace race = detail::race;

constinit std::atomic<std::uint64_t> ids_drawn{0};

std::size_t stack_size_of(const goroutine& unstarted) noexcept {
  const g_extras* const extras = unstarted.own_extras();
  return extras != nullptr ? extras->stack_size : fiber::default_stack;
}

[[noreturn, gnu::cold]] void die_of_exception(const goroutine& self) noexcept {
  if (os::is_time_virtual()) current_simulation->on_exception(self);
  os::message text;
  describe_escape(text, self).print();
  std::terminate();
}

void count_as_finished(machine& m, goroutine& self) noexcept {
  if (!self.wound_up) m.finished.add();
  self.wound_up = true;
}

// Returns if the next goroutine has not started and takes over this stack, which is in the cache.
WEFT_INLINE void end_goroutine(machine& m, goroutine& self) noexcept {
  fiber::stack& stack = *self.stack;
  m.discarded.modes.read();
  m.retiring = self.kind == g_kind::locked;
  self.become<event_kind::ended>();
  count_as_finished(m, self);
  m.current.store(&m.own, std::memory_order_relaxed);
  m.records.give(reinterpret_cast<std::byte*>(&self));

  processor* const p = m.p();
  goroutine* next = nullptr;
  if (p != nullptr && !m.retiring && !m.sanitized) [[likely]] {
    if (m.requests.load(std::memory_order_relaxed) != 0) [[unlikely]] {
      stop_if_exiting();
      end_slice_if_asked(m, *p);
    }
    next = pick(m, *p);
    if (next != nullptr && next->kind == g_kind::unstarted && stack_size_of(*next) == stack.size) {
      next->take_stack(stack);
      next->become<event_kind::resumed>();
      m.current.store(next, std::memory_order_relaxed);
      m.switches.add();
      *m.slots.error_number = 0;
      fiber::float_modes::initial().replace(m.discarded.modes);
      return;
    }
    // Only the P's own cache can take a stack that is still in use.
    if (next != nullptr && stack.size == fiber::default_stack && prepare_switch(*p, *next)) {
      p->stacks.give(stack);
      detail::follow(plan_switch(m, m.discarded, &stack, *next));
      __builtin_unreachable();
    }
  }
  m.chosen = next;
  m.dead_stack = &stack;
  detail::follow(plan_switch(m, m.discarded, &stack, m.own));
  __builtin_unreachable();
}

// It is entered inside the scope of the goroutine that switched to it, and leaves inside one of its own.
[[noreturn]] void goroutine_main() noexcept {
  fiber::arrive();
  for (;;) {
    machine& m = machine::of(*detail::this_thread());
    goroutine& self = m.running();
    const detail::goroutine_body body = self.body();
    m.in_runtime.store(false, std::memory_order_release);  // as ~scope
    race::show();
    race::acquire(&self);
    try {
      body(self.storage.data());
    } catch (...) {
      die_of_exception(self);
    }
    if (self.own_extras() != nullptr) [[unlikely]] {
      destroy_locals(self);
      drop_extras(self);
    }
    // This scope never closes: the next goroutine inherits it.
    const union entered_for_good {
      detail::scope scope{detail::call::stays};
      ~entered_for_good() {}  // NOLINT(modernize-use-equals-default)
    } entered;
    end_goroutine(machine::of(entered.scope.thread()), self);
  }
}

std::unique_ptr<g_extras> extras_for(const go_options& options) {
  const std::size_t asked = options.stack_size;
  if (asked > fiber::largest_stack) detail::throw_usage_error("weft: a goroutine's stack_size cannot exceed 1 GiB");
  if (options.priority > priority::batch) detail::throw_usage_error("weft: a priority must be urgent, normal or batch");
  const std::size_t size = asked == 0 ? fiber::default_stack : std::bit_ceil(std::max(asked, fiber::smallest_stack));
  if (options.name.empty() && size == fiber::default_stack) return nullptr;
  return std::make_unique<g_extras>(g_extras{.name = std::string{options.name}, .stack_size = size, .locals = {}});
}

lane lane_for(const machine& parent, const go_options& options) noexcept {
  const std::uint32_t inherited = group_index_of(parent.children.load(std::memory_order_relaxed));
  const bool moves = options.group != nullptr && !parent.group().is_simulated();
  return make_lane(moves ? options.group->number() : inherited, options.priority);
}

WEFT_INLINE goroutine& reserve(machine& m, const void* call) noexcept {
  if (m.p() == nullptr) [[unlikely]] {
    ensure_started();
    m.note_time(os::now());
  }
  auto& reserved = *reinterpret_cast<goroutine*>(m.records.take());
  // A record that another core freed is in that core's cache (spawn and fanout at two processors).
  if (const std::byte* const later = m.records.peek(8)) reinterpret_cast<const goroutine*>(later)->prefetch();
  reserved.kind = g_kind::unstarted;
  reserved.generation = 0;
  reserved.wound_up = false;
  reserved.set_lane(m.children.load(std::memory_order_relaxed));
  reserved.set_origin(
      {.call = call, .parent = m.running().id.load(std::memory_order_relaxed), .born = m.recent_time()});
  return reserved;
}

[[gnu::noinline]] void* reserve_with(const go_options& options, const void* call) {
  std::unique_ptr<g_extras> extras = extras_for(options);
  const detail::scope entered{detail::call::stays};
  machine& m = machine::of(entered.thread());
  goroutine& reserved = reserve(m, call);
  reserved.set_lane(lane_for(m, options));
  if (extras) reserved.extras.store(reinterpret_cast<std::uintptr_t>(extras.release()), std::memory_order_release);
  return reserved.storage.data();
}

WEFT_INLINE void give_id(machine& m, goroutine& reserved) noexcept {
  if (m.next_id == m.last_id) [[unlikely]] {
    // Blocks grow with use, so that a small program has small ids. Relaxed: they need only be distinct.
    const std::uint64_t block = std::clamp<std::uint64_t>(m.started.read(), 1, 4096);
    m.next_id = ids_drawn.fetch_add(block, std::memory_order_relaxed);
    m.last_id = m.next_id + block;
  }
  reserved.id.store(++m.next_id, std::memory_order_relaxed);
  reserved.become<event_kind::created>();
}

}  // namespace

void activate(machine& m, goroutine& reserved) noexcept {
  give_id(m, reserved);
  m.started.add();
}

void activate_uncounted(machine& m, goroutine& reserved) noexcept {
  reserved.wound_up = true;
  m.uncounted.add();
  give_id(m, reserved);
}

void count_as_started(machine& m) noexcept {
  m.running().wound_up = false;
  m.uncounted.add(UINT64_MAX);
  m.started.add();
}

void give_stack(processor& p, goroutine& unstarted) noexcept {
  const std::size_t size = stack_size_of(unstarted);
  unstarted.take_stack(size == fiber::default_stack ? p.stacks.take() : fiber::allocate_stack(size));
  unstarted.context.prepare(*unstarted.stack, goroutine_main);
}

void free_dead_stack(machine& m, fiber::stack& dead) noexcept {
  if (m.sanitized) fiber::forget(dead);
  processor* const p = m.p();
  if (p != nullptr && dead.size == fiber::default_stack) return p->stacks.give(dead);
  fiber::free_stack(dead);
}

goroutine& caller() noexcept { return machine::of(detail::scope{detail::call::stays}.thread()).running(); }

}  // namespace weft::sched

namespace weft::detail {

using sched::machine;

[[gnu::noinline]] void* reserve_goroutine(const go_options* options) {
  if (options != nullptr) return sched::reserve_with(*options, __builtin_return_address(0));
  const scope entered{call::stays};
  return sched::reserve(machine::of(entered.thread()), __builtin_return_address(0)).storage.data();
}

void start_goroutine(void* storage, goroutine_body body) noexcept {
  goroutine& child = goroutine::of_storage(storage);
  race::release_afresh(&child);
  const scope entered{call::stays};
  machine& m = machine::of(entered.thread());
  child.set_body(body);
  if (const sched::processor* const p = m.p()) {
    // Generations count from the moment a backlog forms.
    goroutine& parent = m.running();
    if (p->unstarted.empty()) parent.generation = 0;
    child.generation = std::min<unsigned>(parent.generation + 1U, sched::backlog::last_generation) & 0x7fU;
  }
  sched::activate(m, child);
  sched::make_next(m, child);
}

void discard_goroutine(void* storage) noexcept {
  goroutine& unused = goroutine::of_storage(storage);
  sched::drop_extras(unused);
  const scope entered{call::stays};
  machine::of(entered.thread()).records.give(reinterpret_cast<std::byte*>(&unused));
}

void wind_up_goroutine() noexcept {
  sched::destroy_locals(sched::caller());
  const scope entered{call::stays};
  machine& m = machine::of(entered.thread());
  m.running().set_status(sched::g_status::dead);  // dumps leave it out from now on
  sched::count_as_finished(m, m.running());
}

}  // namespace weft::detail

namespace weft {

std::uint64_t goroutine_id() noexcept { return sched::caller().id.load(std::memory_order_relaxed); }

std::string goroutine_name() {
  const sched::g_extras* const extras = sched::caller().own_extras();
  return extras != nullptr ? extras->name : std::string{};
}

std::size_t goroutine_count() noexcept {
  const detail::race::hidden hidden;
  // In this order, so that no goroutine is seen to finish without being seen to start.
  const std::uint64_t finished = sched::total(&sched::machine::finished);
  return sched::total(&sched::machine::started) - finished;
}

}  // namespace weft
