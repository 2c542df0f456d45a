// The roll call. No goroutine is stopped or held: its record and its stack are read as they are, and a reading counts
// only if the goroutine was the same one before and after, and the walk reached the end of the stack. Those that are
// on a thread, or keep moving, are tried again in rounds.
//
// Stacks stay mapped meanwhile, and records always do, so a stale pointer is safe to follow.
#include "diag/roll_call.hpp"

#include <algorithm>
#include <list>
#include <unordered_map>
#include <utility>

#include <weft/goroutine.hpp>

#include "diag/caller.hpp"
#include "diag/load.hpp"
#include "diag/sampler.hpp"
#include "diag/stack_book.hpp"
#include "os/log.hpp"
#include "sched/census.hpp"
#include "sched/group.hpp"

namespace weft::diag {
namespace {

using debug::goroutine_info;
using sched::g_status;
using sched::goroutine;
using sched::m_state;
using sched::machine;

// A computing thread answers at its next tick, but on a busy machine it must first get a core.
constexpr os::nanos patience = 250 * os::millisecond;
constexpr os::nanos round_pause = 200 * os::microsecond;
// After so many walks that got lost in a goroutine that was never seen to move, its stack is taken to have code with
// no unwind table. In one that moves, such a walk has read frames that were being overwritten.
constexpr int most_lost_walks = 8;

// Whether the record still is that goroutine's, and so was in all that has been read of it.
bool still_is(const goroutine& record, std::uint64_t id) noexcept {
  detail::real_atomics::full_fence();
  return is_alive(record.status.load()) && record.id.load() == id;
}

// With the id that it had when it was found.
using found_record = std::pair<std::uint64_t, goroutine*>;

// In steps, between which others may run. Ids come in long runs, which merge quickly and are std::sort's worst case.
void sort_by_id(std::vector<found_record>& records) {
  constexpr std::size_t first_width = 256;
  const auto at = [&](std::size_t index) { return records.data() + std::min(index, records.size()); };
  for (std::size_t start = 0; start < records.size(); start += first_width) {
    std::sort(at(start), at(start + first_width));
    if (start != 0) share_processor(start / 16);
  }
  std::vector<found_record> merged(records.size());
  for (std::size_t width = first_width; width < records.size(); width *= 2) {
    for (std::size_t start = 0; start < records.size(); start += 2 * width) {
      std::merge(at(start), at(start + width), at(start + width), at(start + 2 * width), &merged[start]);
      if (start != 0) share_processor(start / 16);
    }
    records.swap(merged);
  }
}

std::vector<found_record> live_records() {
  std::vector<found_record> records;
  std::size_t visited = 0;
  sched::for_each_record([&](goroutine& record) {
    if (is_alive(record.status.load())) records.emplace_back(record.id.load(), &record);
    if (++visited % 16 == 0) share_processor(visited / 16);
  });
  sort_by_id(records);
  return records;
}

// Each record and each stack is a cache miss, and most stacks are a miss in the TLB too (dump).
void prefetch_after(std::span<const found_record> records, std::size_t index) noexcept {
  constexpr std::size_t lead = 4;
  if (index + 2 * lead >= records.size()) return;
  records[index + 2 * lead].second->prefetch();
  const goroutine& nearer = *records[index + lead].second;
  nearer.context.prefetch_frames();
  __builtin_prefetch(nearer.stack);
}

// One goroutine, from the first attempt to read it to the last.
struct subject {
  goroutine& record;
  goroutine_info& info;  // its id becomes 0 if it ends
  int lost_walks = 0;
  g_status first_status = record.status.load();
  bool has_moved = false;
  std::unique_ptr<stack_request> request{};
};

class roll_call {
 public:
  explicit roll_call(const known_stack& known) noexcept : known_(known) {}

  [[nodiscard]] std::vector<goroutine_info> run() {
    std::vector<goroutine_info> all;
    {
      const os::errno_keeper keeper;
      const fiber::stacks_kept_mapped kept;
      const std::vector<found_record> records = live_records();
      all.reserve(records.size());
      std::list<subject> unsettled;
      find_threads();
      for (const auto& [id, record] : records) {
        prefetch_after(records, all.size());
        all.emplace_back().id = id;
        if (subject next{*record, all.back()}; !attempt(next)) unsettled.push_back(std::move(next));
        share_processor(all.size());
      }
      settle(unsettled);
    }
    std::erase_if(all, [](const goroutine_info& each) { return each.id == 0; });
    book_.resolve();
    return all;
  }

 private:
  void find_threads() {
    threads_.clear();
    for (const machine* m = sched::newest_machine(); m != nullptr; m = m->older_record) {
      if (m->role.load() == sched::m_role::worker && m->runs_goroutine()) threads_.emplace(&m->running(), m);
    }
  }

  // Null if it is on none, or has just come to one.
  [[nodiscard]] const machine* thread_of(const goroutine& record) const noexcept {
    if (&record == self_) return &machine::of(*detail::this_thread());
    const auto found = threads_.find(&record);
    return found != threads_.end() && &found->second->running() == &record ? found->second : nullptr;
  }

  void settle(std::list<subject>& unsettled) {
    const os::nanos deadline = os::now() + (can_sample_ ? patience : 10 * round_pause);
    for (bool is_last = false; !unsettled.empty() && !is_last;) {
      os::sleep(round_pause);
      is_last = os::now() > deadline;
      find_threads();
      unsettled.remove_if([this](subject& each) { return attempt(each); });
    }
    for (const subject& each : unsettled) {
      if (!each.info.stack) each.info.stack = book_.add({}, false);
    }
  }

  // False if it should be tried again. Its description is then whole, but for the stack.
  [[nodiscard]] bool attempt(subject& one) {
    const goroutine& record = one.record;
    goroutine_info& info = one.info;
    const machine* const thread = thread_of(record);
    one.has_moved = one.has_moved || record.status.load() != one.first_status;
    describe(one.record, thread, info);
    fiber::origin origin = record.unstarted_origin();
    const auto body = reinterpret_cast<std::uintptr_t>(record.body());
    detail::real_atomics::full_fence();  // see goroutine::take_stack()
    const bool has_stack = record.kind != sched::g_kind::unstarted;
    detail::real_atomics::full_fence();
    fiber::stack* const space = record.stack;
    stack_memory memory;
    if (has_stack && still_is(record, info.id)) {
      origin = space->user;
      memory = stack_memory::of(*space);
    }
    const bool walked = !has_stack || (memory.high != 0 && still_is(record, info.id) && walk(one, thread, memory));
    if (!still_is(record, info.id)) {
      info.id = 0;
      return true;
    }
    info.parent = origin.parent;
    info.age = std::chrono::nanoseconds{std::max<os::nanos>(began_ - origin.born, 0)};
    info.creator = book_.add_creator(origin.call);
    one.has_moved = one.has_moved || record.status.load() != one.first_status;
    const bool is_lost = has_stack && walked_.end == trace::ending::lost;
    if (!walked || (is_lost && (one.has_moved || ++one.lost_walks != most_lost_walks))) return false;
    info.stack = has_stack ? book_.add(walked_.addresses(), walked_.end == trace::ending::truncated)
                           : book_.add({&body, 1}, false);
    return true;
  }

  void describe(goroutine& record, const machine* thread, goroutine_info& info) const {
    const g_status status = record.status.load();
    const m_state thread_state = thread != nullptr ? thread->state.load() : m_state::active;
    info.waiting = status == g_status::waiting;
    info.waited = info.waiting ? time_since(record.parked_at.load()) : std::chrono::minutes{};
    if (info.waiting) {
      info.state = sched::text_of(record.reason.load());
    } else if (status == g_status::runnable || thread_state == m_state::suspended) {
      info.state = "runnable";
    } else {
      info.state = thread_state == m_state::blocked ? "syscall" : "running";
    }
    info.thread = thread != nullptr ? thread->thread_id : 0;
    info.locked_to_thread = thread != nullptr && thread->thread_locks.load() != 0;
    info.priority = record.level();
    info.group = sched::groups()[sched::group_index_of(record.lane())]->title();
    if (const sched::held_extras held{record}; held.get() != nullptr) {
      info.name = held.get()->name;
      info.labels = held.get()->labels != nullptr ? *held.get()->labels : std::vector<debug::label>{};
    }
  }

  // The whole epochs between that one and this.
  [[nodiscard]] std::chrono::minutes time_since(std::uint16_t epoch) const noexcept {
    const auto passed = static_cast<std::uint16_t>(sched::epoch_of(os::now()) - epoch);
    const std::chrono::nanoseconds least{os::nanos{std::max(passed - 1, 0)} << sched::epoch_bits};
    return std::chrono::floor<std::chrono::minutes>(least);
  }

  // Into walked_. False if there is nowhere to start from yet.
  [[nodiscard]] bool walk(subject& one, const machine* thread, const stack_memory& memory) {
    const auto walk_from = [&](const fiber::position& at, stop how) {
      if (memory.holds(at.sp)) unwind(at, how, memory, walked_, &rules_);
      return memory.holds(at.sp);
    };
    if (one.info.id == known_.goroutine) {
      walked_ = *known_.stack;
      return true;
    }
    if (&one.record == self_) return walk_from(fiber::position::here(), stop::waiting);
    if (walk_from(one.record.context.saved_position(), stop::waiting)) return true;
    if (thread == nullptr) return false;
    if (walk_from(thread->resting.read(), stop::interrupted)) return true;
    if (one.request && one.request->is_answered()) {
      const std::unique_ptr<stack_request> answered = std::move(one.request);
      if (const trace* const stack = answered->stack_of(one.info.id)) {
        walked_ = *stack;
        return true;
      }
    }
    if (const auto asleep = os::sleeping_place_of(thread->thread_id)) {
      // It keeps its P until another goroutine needs one.
      if (one.info.state == "running" && !thread->in_runtime.load()) one.info.state = "syscall";
      return walk_from({.pc = asleep->pc, .sp = asleep->sp}, stop::in_kernel);
    }
    if (can_sample_ && !(one.request && one.request->is_sent())) {
      one.request = std::make_unique<stack_request>(thread->thread_id);
    }
    return false;
  }

  const known_stack known_;
  const goroutine* const self_ = calling_goroutine();
  const os::nanos began_ = os::now();
  const bool can_sample_ = stack_request::is_supported();
  std::unordered_map<const goroutine*, const machine*> threads_;
  rule_cache rules_;
  stack_book book_{inner_frames::trimmed};
  trace walked_;
};

}  // namespace

std::vector<goroutine_info> call_roll(const known_stack& known) {
  const detail::race::hidden hidden;
  return roll_call{known}.run();
}

void share_processor(std::size_t done) noexcept {
  constexpr std::size_t between_yields = 1024;  // under a millisecond (dump)
  if (done % between_yields == 0 && calling_goroutine() != nullptr) yield();
}

}  // namespace weft::diag

std::vector<weft::debug::goroutine_info> weft::debug::goroutines() { return diag::call_roll(); }
