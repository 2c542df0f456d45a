// The events are replayed on a model of each thread. A P's track shows a goroutine while a thread has both.
//
// A recording begins in the middle of things, so a first pass works out from each thread's earliest events what it was
// doing then. Invariant: every slice that is begun is ended, and no two on one track overlap.
#include "profiling/timeline.hpp"

#include <array>
#include <map>
#include <unordered_map>
#include <utility>

#include "profiling/perfetto.hpp"
#include "sched/census.hpp"

namespace weft::profiling {
namespace {

using os::nanos;
using sched::event_kind;
using track = perfetto_writer::track;
using label = perfetto_writer::label;

constexpr std::uint16_t no_processor = logged_event::no_processor;

constexpr std::array phase_names{"",       "running", "spinning", "system call", "suspended", "parked in the poller",
                                 "parked", "created", "retired"};

bool is_of_goroutine(event_kind kind) noexcept { return kind <= event_kind::ended; }

bool ends_a_run(event_kind kind) noexcept {
  return kind == event_kind::parked || kind == event_kind::requeued || kind == event_kind::ended;
}

struct thread_model {
  track line = 0;
  phase doing = phase::unknown;
  std::uint16_t processor = no_processor;
  std::uint64_t goroutine = 0;
  bool knows_phase = false;  // these two are for the first pass
  bool knows_goroutine = false;
};

struct processor_model {
  track line = 0;
  const thread_model* shown = nullptr;  // the thread whose goroutine's slice is open
};

// Joins the instant at which a goroutine was made runnable to its next slice.
using arrow = std::uint64_t;

class painter {
 public:
  painter(const recording& recorded, nanos clock_offset) : recorded_(recorded), out_(clock_offset) {
    for (const std::uint16_t number : recorded.processors) processor_of(number);
    for (const auto& [id, name] : recorded.last_names) names_.emplace(id, name);
    for (const logged_event& each : recorded.events) survey(each);
    for (const logged_event& each : recorded.last_states) survey(each);
  }

  [[nodiscard]] std::string paint() && {
    if (recorded_.cut_short) {
      out_.instant(perfetto_writer::process, recorded_.begin, out_.label_for("earlier events did not fit in memory"));
    }
    for (auto& [identity, thread] : threads_) {
      enter(thread, std::exchange(thread.doing, phase::unknown), recorded_.begin);
      show(thread, recorded_.begin);
    }
    for (const logged_event& each : recorded_.events) replay(each, thread_of(each));
    for (auto& [identity, thread] : threads_) {
      hide(thread, recorded_.end);
      enter(thread, phase::unknown, recorded_.end);
    }
    return std::move(out_).finish();
  }

 private:
  thread_model& thread_of(const logged_event& event) {
    const auto [place, is_new] = threads_.try_emplace({event.worker, event.thread_id});
    if (!is_new) return place->second;
    const std::string thread = "thread " + std::to_string(event.thread_id);
    if (event.worker == 0) {
      if (others_ == 0) others_ = out_.add_track(perfetto_writer::process, "Other threads", 2);
      place->second.line = out_.add_track(others_, thread, event.thread_id);
    } else {
      place->second.line =
          out_.add_track(workers_, "M" + std::to_string(event.worker) + " (" + thread + ")", event.worker);
    }
    const bool had_none = event.kind == event_kind::attached || event.kind == event_kind::handed_off;
    place->second.processor = had_none ? no_processor : event.processor;
    return place->second;
  }

  processor_model& processor_of(std::uint16_t number) {
    processor_model& p = processors_[number];
    if (p.line != 0) return p;
    const auto group = recorded_.groups.find(number);
    const bool in_main = group == recorded_.groups.end() || group->second.empty();
    p.line = out_.add_track(all_processors_, "P" + std::to_string(number) + (in_main ? "" : " (" + group->second + ")"),
                            number);
    return p;
  }

  void survey(const logged_event& event) {
    thread_model& thread = thread_of(event);
    if (!recorded_.names[event.name].empty()) names_.try_emplace(event.goroutine, recorded_.names[event.name]);
    if (event.kind == event_kind::created || event.kind == event_kind::readied) return;
    if (!std::exchange(thread.knows_goroutine, true) && event.kind != event_kind::resumed) {
      thread.goroutine = event.goroutine;
    }
    if (is_of_goroutine(event.kind) || std::exchange(thread.knows_phase, true)) return;
    if (event.kind != event_kind::thread_started && event.before != phase::retired) thread.doing = event.before;
  }

  // Unnamed goroutines share a label, so that the viewer can add them up.
  label name_of(std::uint64_t goroutine) {
    const auto found = names_.find(goroutine);
    return found != names_.end() ? out_.label_for(found->second) : unnamed_;
  }

  void show(const thread_model& thread, nanos time, arrow from = 0) {
    if (thread.goroutine == 0 || thread.processor == no_processor) return;
    processor_model& p = processor_of(thread.processor);
    if (std::exchange(p.shown, &thread) != nullptr) out_.end(p.line, time);
    out_.begin(p.line, time, name_of(thread.goroutine), {{goroutine_key_, thread.goroutine}}, from);
  }

  void hide(const thread_model& thread, nanos time) {
    if (thread.processor == no_processor) return;
    processor_model& p = processor_of(thread.processor);
    if (p.shown != &thread) return;
    p.shown = nullptr;
    out_.end(p.line, time);
  }

  void enter(thread_model& thread, phase next, nanos time) {
    const phase last = std::exchange(thread.doing, next);
    if (last == next) return;
    if (last != phase::unknown && last != phase::retired) out_.end(thread.line, time);
    if (next == phase::unknown) return;
    const label name = out_.label_for(phase_names[std::to_underlying(next)]);
    if (next == phase::retired) return out_.instant(thread.line, time, name);
    const bool held_up = next == phase::syscall || next == phase::suspended;
    out_.begin(thread.line, time, name, {{held_up ? goroutine_key_ : 0, thread.goroutine}});
  }

  track place_of(const logged_event& event, const thread_model& thread) {
    return event.processor != no_processor ? processor_of(event.processor).line : thread.line;
  }

  label cause_of(const logged_event& event) {
    if (event.kind == event_kind::created) return go_;
    label& known = wake_labels_[event.count];
    if (known == 0) {
      known = out_.label_for("wake from " + std::string{sched::text_of(static_cast<detail::wait_reason>(event.count))});
    }
    return known;
  }

  void replay(const logged_event& event, thread_model& thread) {
    if (is_of_goroutine(event.kind)) return replay_goroutine(event, thread);
    const perfetto_writer::argument subject{goroutine_key_, event.goroutine};
    switch (event.kind) {
      case event_kind::attached:
        hide(thread, event.time);
        thread.processor = event.processor;
        show(thread, event.time);
        break;
      case event_kind::detached:
        hide(thread, event.time);
        thread.processor = no_processor;
        break;
      case event_kind::stole:
        out_.instant(place_of(event, thread), event.time, out_.label_for("steal"),
                     {{out_.key_for("victim"), event.victim}, {out_.key_for("count"), event.count}});
        break;
      case event_kind::handed_off:
        out_.instant(place_of(event, thread), event.time, out_.label_for("hand-off"), {subject});
        break;
      case event_kind::preempted:
        out_.instant(place_of(event, thread), event.time, out_.label_for("preemption"), {subject});
        break;
      default: break;
    }
    enter(thread, event.after, event.time);
  }

  void replay_goroutine(const logged_event& event, thread_model& thread) {
    if (event.kind == event_kind::created || event.kind == event_kind::readied) {
      arrows_[event.goroutine] = ++last_arrow_;
      return out_.instant(place_of(event, thread), event.time, cause_of(event), {{goroutine_key_, event.goroutine}},
                          last_arrow_);
    }
    hide(thread, event.time);
    thread.goroutine = ends_a_run(event.kind) ? 0 : event.goroutine;
    if (event.kind != event_kind::resumed) return;
    thread.processor = event.processor;
    const auto woken = arrows_.extract(event.goroutine);
    show(thread, event.time, woken ? woken.mapped() : 0);
  }

  const recording& recorded_;
  perfetto_writer out_;
  track all_processors_ = out_.add_track(perfetto_writer::process, "Processors", 0);
  track workers_ = out_.add_track(perfetto_writer::process, "Threads", 1);
  track others_ = 0;
  label unnamed_ = out_.label_for("goroutine");
  label go_ = out_.label_for("go");
  std::array<label, 256> wake_labels_{};
  perfetto_writer::key goroutine_key_ = out_.key_for("goroutine");

  std::map<std::pair<std::uint16_t, std::int32_t>, thread_model> threads_;
  std::map<std::uint16_t, processor_model> processors_;
  std::unordered_map<std::uint64_t, std::string_view> names_;  // by goroutine
  std::unordered_map<std::uint64_t, arrow> arrows_;            // to goroutines that have yet to run
  arrow last_arrow_ = 0;
};

}  // namespace

std::string draw_timeline(const recording& recorded, nanos clock_offset) {
  return painter{recorded, clock_offset}.paint();
}

}  // namespace weft::profiling
