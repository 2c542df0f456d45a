// Keeping an admission's books, and its overflow group.
#include "policy/admission_state.hpp"

#include <cmath>
#include <exception>
#include <numeric>

#include <weft/proc_group.hpp>
#include <weft/thread.hpp>
#include <weft/timer.hpp>

#include "os/log.hpp"
#include "policy/group_turn.hpp"
#include "policy/settings_check.hpp"

namespace weft::detail {
namespace {

using policy::verdict;

constexpr sched::by_priority<std::string_view> class_names{{"urgent", "normal", "batch"}};
constexpr sched::by_priority<std::string_view> remedies{
    {"rejecting new work", "running only a sample of new work", "adding low-priority processors"}};
constexpr std::array verdict_names{"admitted", "sampled", "overflowed", "rejected", "shed", "full", "too_late"};

// With fewer than this for each of its processors, the overflow group takes work that was queued elsewhere.
constexpr std::size_t overflow_stock = 16;
constexpr std::chrono::milliseconds keeper_period{50};

policy::admission_rule rule_for(priority level, const backlog_limits& limits, const admission_options& options) {
  const policy::settings_check require{"admission", options.name, std::string{class_names[level]}};
  const std::size_t limit = limits.limit;
  const std::size_t bound = limits.bound ? std::size_t{*limits.bound} : 2 * limit;
  require(limit > 0, ".limit must be at least 1");
  require(bound >= limit, ".bound cannot be below its limit");
  require(limits.resume > 0 && limits.resume <= 1, ".resume must be above 0 and at most 1");
  const auto mark = static_cast<std::size_t>(std::llround(limits.resume * std::min(static_cast<double>(limit), 1e18)));
  return {.level = level,
          .limit = limit,
          .mark = std::clamp<std::size_t>(mark, 1, limit),
          .bound = bound,
          .max_wait = limits.max_wait.length().count(),
          .calm = limits.calm.length().count(),
          .one_in = options.one_in,
          .deadline_share = options.deadline_share};
}

sched::by_priority<policy::admission_rule> rules_for(const admission_options& options) {
  const policy::settings_check require{"admission", options.name};
  require(!options.name.empty(), "name cannot be empty");
  require(options.one_in >= 1, "one_in must be at least 1");
  require(options.deadline_share > 0, "deadline_share must be above 0");
  const int procs = options.overflow_procs.value_or(0);
  require(procs >= 0 && procs <= static_cast<int>(sched::most_procs), "overflow_procs must be from 0 to 1024");
  if (!options.overflow_cpus.empty()) static_cast<void>(policy::free_cpus_named(options.overflow_cpus));
  return {{rule_for(priority::urgent, options.urgent, options), rule_for(priority::normal, options.normal, options),
           rule_for(priority::batch, options.batch, options)}};
}

// The verdicts are in the order of `admitted`, and then of `admission_errc`.
constexpr int first_refusal = std::to_underlying(verdict::reject);

bool admits(verdict outcome) noexcept { return std::to_underlying(outcome) < first_refusal; }

admission_errc refusal_for(verdict outcome) noexcept {
  return static_cast<admission_errc>(std::to_underlying(outcome) - first_refusal + 1);
}

}  // namespace

admission_state::admission_state(admission_options options)
    : options_(std::move(options)),
      rules_(rules_for(options_)),
      reporter_([this](metrics::report& out) { report(out); }) {}

result<admission::ticket> admission_state::take(nanos deadline, priority level, venue where) {
  const bool movable = level == priority::batch &&
                       (where == venue::new_goroutine || (where == venue::caller && policy::movable_callers_group()));
  const bool waits = where != venue::unknown;
  const nanos now = clock_now();
  bool needs_keeper = false;
  const policy::ruling ruled = with_books(*this, level, [&](books& kept) {
    // The overflow group takes at most half, or the usual processors would run dry while it had a queue.
    const bool has_room = movable && overflow_.group != nullptr && 2 * overflow_.backlog < kept.backlog;
    const policy::ruling made = policy::decide(rules_[level], kept.overload,
                                               {.now = now,
                                                .backlog = kept.backlog,
                                                .expected_wait = kept.pace.wait_behind(kept.waiting),
                                                .deadline = deadline,
                                                .overflow_has_room = has_room});
    kept.overload = made.next;
    ++kept.verdicts[std::to_underlying(made.outcome)];
    if (made.begins_overload) ++kept.overloads;
    if (admits(made.outcome)) ++kept.backlog;
    if (admits(made.outcome) && waits) ++kept.waiting;
    if (made.outcome == verdict::overflow) ++overflow_.backlog;
    if (movable && made.next.active && options_.overflow_procs != 0) {
      needs_keeper = !std::exchange(overflow_.has_keeper, true);
    }
    return made;
  });

  // The ticket is made first, so that an exception below gives the place back.
  admission::ticket place;
  if (admits(ruled.outcome)) {
    place.state_ = shared_from_this();
    place.admitted_at_ = now;
    place.level_ = level;
    place.how_ = static_cast<admitted>(ruled.outcome);
    place.waiting_ = waits;
    place.movable_ = movable;
  }
  if (needs_keeper) {
    weft::go({.name = "weft.admission", .priority = priority::urgent, .group = &proc_group::main()},
             [self = shared_from_this()] { self->keep_overflow(); });
  }
  if (ruled.begins_overload) announce_overload(level);
  if (!admits(ruled.outcome)) return std::unexpected{make_error_code(refusal_for(ruled.outcome))};
  return place;
}

bool admission_state::begin(admission::ticket& place) noexcept {
  const nanos now = clock_now();
  place.waiting_ = false;
  const bool sent_on = with_books(*this, place.level_, [&](books& kept) {
    --kept.waiting;
    kept.pace.note_start(place.admitted_at_, now);
    const bool is_wanted = place.movable_ && place.how_ != admitted::on_overflow && kept.waiting != 0 &&
                           overflow_.backlog < overflow_stock * static_cast<std::size_t>(overflow_.procs) &&
                           is_batch_overloaded(kept);
    if (is_wanted) ++overflow_.backlog;
    return is_wanted;
  });
  if (sent_on) place.how_ = admitted::on_overflow;
  return sent_on;
}

void admission_state::finish(const admission::ticket& place) noexcept {
  with_books(*this, place.level_, [&](books& kept) {
    --kept.backlog;
    if (place.waiting_) --kept.waiting;
    if (place.how_ == admitted::on_overflow) --overflow_.backlog;
  });
}

const proc_group& admission_state::overflow_group() const noexcept {
  return *with_books(*this, priority::batch, [&](const books&) { return overflow_.group; });
}

admission_state::reading admission_state::read(priority level) const noexcept {
  const nanos now = clock_now();
  return with_books(*this, level, [&](const books& kept) {
    const auto refusals = kept.verdicts.begin() + first_refusal;
    return reading{{.backlog = kept.backlog,
                    .waiting = kept.waiting,
                    .expected_wait = std::chrono::nanoseconds{kept.pace.wait_behind(kept.waiting)},
                    .overloaded = policy::is_overloaded(rules_[level], kept.overload, kept.backlog, now),
                    .overflow_procs = level == priority::batch ? overflow_.procs : 0,
                    .overloads = kept.overloads,
                    .admitted = std::accumulate(kept.verdicts.begin(), refusals, std::uint64_t{0}),
                    .refused = std::accumulate(refusals, kept.verdicts.end(), std::uint64_t{0})},
                   kept.verdicts};
  });
}

void admission_state::report(metrics::report& out) const {
  for (const priority level : sched::all_priorities) {
    const auto [seen, verdicts] = read(level);
    metrics::label_set labels{{"admission", options_.name}, {"class", std::string{class_names[level]}}};
    out.gauge("weft_admission_backlog", "Admitted work that has not finished.", labels,
              static_cast<double>(seen.backlog));
    out.gauge("weft_admission_limit", "The backlog at which an overload begins.", labels,
              static_cast<double>(rules_[level].limit));
    out.gauge("weft_admission_expected_wait_seconds", "How long new work would wait for a processor.", labels,
              std::chrono::duration<double>{seen.expected_wait}.count());
    out.gauge("weft_admission_overloaded", "1 during an overload.", labels, seen.overloaded ? 1 : 0);
    out.gauge("weft_admission_overflow_procs", "Low-priority processors added for an overload.", labels,
              seen.overflow_procs);
    out.counter("weft_admission_overloads_total", "Overloads begun.", labels, static_cast<double>(seen.overloads));
    labels.push_back({"outcome", ""});
    for (std::size_t index = 0; index < verdicts.size(); ++index) {
      labels.back().value = verdict_names[index];
      out.counter("weft_admission_decisions_total", "Work offered, by what became of it.", labels,
                  static_cast<double>(verdicts[index]));
    }
  }
}

void admission_state::announce_overload(priority level) const {
  if (options_.on_overload) return options_.on_overload(level);
  const bool has_remedy = level != priority::batch || options_.overflow_procs != 0;
  (os::message{} << "admission \"" << os::untrusted{options_.name} << "\": the " << class_names[level]
                 << " backlog has reached " << rules_[level].limit << "; "
                 << (has_remedy ? remedies[level] : "queueing new work up to the bound") << " until it falls")
      .print();
}

bool admission_state::is_batch_overloaded(const books& batch) const noexcept {
  return policy::is_overloaded(rules_[priority::batch], batch.overload, batch.backlog, clock_now());
}

// The group may be impossible for a while, as when another has its name or its CPUs. The bound holds all the same.
void admission_state::keep_overflow() {
  const auto goes_on = [&](const books& batch) { return overflow_.has_keeper = is_batch_overloaded(batch); };
  for (bool warned = false; with_books(*this, priority::batch, goes_on);) {
    try {
      hold_overflow_group();
    } catch (const std::exception& error) {
      if (!std::exchange(warned, true)) {
        (os::message{} << "admission \"" << os::untrusted{options_.name}
                       << "\" cannot add processors for now: " << os::untrusted{error.what()})
            .print();
      }
      sleep_for(keeper_period);
    }
  }
}

void admission_state::hold_overflow_group() {
  const int procs = options_.overflow_procs.value_or(max_procs());
  const proc_group group{
      {.name = options_.name + "-overflow", .procs = procs, .cpus = options_.overflow_cpus, .background = true}};
  const auto offer_or_withdraw = [&](const books& batch) {
    const bool is_needed = overflow_.backlog != 0 || is_batch_overloaded(batch);
    overflow_.group = is_needed ? &group : nullptr;
    overflow_.procs = is_needed ? procs : 0;
    return is_needed;
  };
  while (with_books(*this, priority::batch, offer_or_withdraw)) sleep_for(keeper_period);
}

}  // namespace weft::detail
