// The scheduler trace that schedtrace=N and scheddetail=1 ask for: Go's lines, then the steals, hand-offs and
// preemptions since the last one. A helper thread prints it, so a full pipe holds up nobody else.
//
// tally_lock guards `tally`, and is a leaf.
#include <algorithm>
#include <array>
#include <map>
#include <ranges>
#include <string>
#include <utility>

#include "diag/load.hpp"
#include "os/log.hpp"
#include "preempt/supply.hpp"
#include "sched/census.hpp"
#include "sched/lifetime.hpp"
#include "sched/processor.hpp"
#include "sched/services.hpp"

namespace weft::diag {
namespace {

using debug::processor_load;
using debug::processor_state;
using debug::thread_load;
using debug::thread_state;
using sched::event_kind;

// Events of one kind between the same two parties share a line.
struct tally_line {
  std::uint64_t first;
  std::uint64_t second;
  std::uint64_t times;
  std::uint64_t count;
};

struct bounded_lines {
  void add(std::uint64_t first, std::uint64_t second, std::uint64_t count) noexcept {
    const auto index = static_cast<std::size_t>(
        std::find_if(lines.begin(), lines.begin() + used,
                     [&](const tally_line& each) { return each.first == first && each.second == second; }) -
        lines.begin());
    if (index == lines.size()) {
      ++omitted;
      return;
    }
    if (index == used) lines[used++] = {first, second, 0, 0};
    ++lines[index].times;
    lines[index].count += count;
  }

  std::array<tally_line, 32> lines{};
  std::size_t used = 0;
  std::uint64_t omitted = 0;
};

struct period_tally {
  bounded_lines steals;       // thief, victim
  bounded_lines handoffs;     // P, goroutine
  bounded_lines preemptions;  // M, goroutine
};

constinit os::lock tally_lock;
constinit period_tally tally;
constinit os::nanos began = 0;

void observe(sched::machine& /*reporter*/, const sched::event& happened) noexcept {
  const auto add = [&](bounded_lines& lines, std::uint64_t first, std::uint64_t second) {
    const os::locked guard{tally_lock};
    lines.add(first, second, happened.count);
  };
  switch (happened.kind) {
    case event_kind::stole: return add(tally.steals, happened.p->number, happened.victim->number);
    case event_kind::handed_off: return add(tally.handoffs, happened.p->number, id_of(happened.m->running()));
    case event_kind::preempted: return add(tally.preemptions, happened.m->number, id_of(happened.m->running()));
    default: return;
  }
}

struct text {
  text& operator<<(std::string_view piece) {
    whole.append(piece);
    return *this;
  }
  text& operator<<(std::integral auto number) { return *this << std::to_string(number); }
  text& operator<<(std::optional<std::uint64_t> number) { return number ? *this << *number : *this << "nil"; }

  std::string whole;
};

std::string_view truth(bool holds) noexcept { return holds ? "true" : "false"; }

std::optional<std::uint64_t> only_if(bool holds, std::uint64_t number) noexcept {
  return holds && number != 0 ? std::optional{number} : std::nullopt;
}

// Go leaves out the goroutine that is to run next.
std::size_t ring_size(const processor_load& p) noexcept { return p.queued - (p.has_next ? 1 : 0); }

bool sleeps(const thread_load& m) noexcept { return m.state == thread_state::parked; }
bool sleeps_locked(const thread_load& m) noexcept { return sleeps(m) && m.locked; }

void print_summary(text& out, const debug::scheduler_snapshot& now, os::nanos elapsed) {
  std::size_t shared = 0;
  for (const debug::group_load& group : now.groups) {
    for (const std::size_t length : group.shared_queues) shared += length;
  }
  out << "SCHED " << elapsed / os::millisecond << "ms: gomaxprocs=" << now.processors.size()
      << " idleprocs=" << std::ranges::count(now.processors, processor_state::idle, &processor_load::state)
      << " threads=" << now.totals.threads << " spinningthreads=" << now.threads_in(thread_state::spinning)
      << " needspinning=0 idlethreads="
      << std::ranges::count_if(now.threads, sleeps) - std::ranges::count_if(now.threads, sleeps_locked)
      << " runqueue=" << shared;
}

void print_queues(text& out, const debug::scheduler_snapshot& now) {
  out << " [";
  for (const processor_load& p : now.processors) out << " " << ring_size(p);
  out << " ] schedticks=[";
  for (const processor_load& p : now.processors) out << " " << p.switches;
  out << " ]\n";
}

void print_goroutines(text& out, const debug::scheduler_snapshot& now) {
  struct row {
    std::uint64_t id;
    sched::g_status status;
    detail::wait_reason reason;
  };
  std::vector<row> rows;
  sched::for_each_record([&](sched::goroutine& each) {
    const row seen{id_of(each), status_of(each), each.reason.load()};
    if (is_alive(seen.status)) rows.push_back(seen);
  });
  std::ranges::sort(rows, {}, &row::id);
  std::map<std::uint64_t, thread_load> threads;
  for (const thread_load& m : now.threads) threads.emplace(m.goroutine, m);

  constexpr int in_syscall = 3;
  for (const row& g : rows) {
    const auto found = threads.find(g.id);
    const thread_load m = found != threads.end() ? found->second : thread_load{};
    const bool runs = g.status == sched::g_status::running;
    int status = std::to_underlying(g.status);
    if (runs && m.state == thread_state::syscall) status = in_syscall;
    if (runs && m.state == thread_state::suspended) status = std::to_underlying(sched::g_status::runnable);
    out << "  G" << g.id << ": status=" << status << "("
        << (g.status == sched::g_status::waiting ? sched::text_of(g.reason) : "") << ") m=" << only_if(runs, m.number)
        << " lockedm=" << only_if(m.locked, m.number) << "\n";
  }
}

// The fields that only Go's collector and allocator give a meaning are constant.
void print_detail(text& out, const debug::scheduler_snapshot& now) {
  out << " gcwaiting=false nmidlelocked=" << std::ranges::count_if(now.threads, sleeps_locked)
      << " stopwait=0 sysmonwait=false\n";
  for (const processor_load& p : now.processors) {
    out << "  P" << p.number << ": status=" << (p.state == processor_state::running ? 1 : 0)
        << " schedtick=" << p.switches << " syscalltick=" << p.handoffs << " m=" << p.thread
        << " runqsize=" << ring_size(p) << " gfreecnt=0 timerslen=" << p.timers << "\n";
  }
  for (const thread_load& m : std::views::reverse(now.threads)) {
    out << "  M" << m.number << ": p=" << m.processor << " curg=" << only_if(!sleeps(m), m.goroutine)
        << " mallocing=0 throwing=0 preemptoff= locks=0 dying=0 spinning=" << truth(m.state == thread_state::spinning)
        << " blocked=" << truth(sleeps(m) || m.state == thread_state::suspended)
        << " lockedg=" << only_if(m.locked, m.goroutine) << "\n";
  }
  print_goroutines(out, now);
}

void print_lines(text& out, const bounded_lines& all, std::string_view kind, std::string_view first,
                 std::string_view second) {
  for (const tally_line& line : std::span{all.lines}.first(all.used)) {
    out << "  " << kind << ": " << first << line.first << " " << second << line.second;
    if (line.count != 0) out << " count=" << line.count;
    out << " times=" << line.times << "\n";
  }
  if (all.omitted != 0) out << "  " << kind << ": omitted=" << all.omitted << "\n";
}

period_tally take_tally() noexcept {
  const os::locked guard{tally_lock};
  return std::exchange(tally, {});
}

void print_trace(bool detailed) {
  debug::scheduler_snapshot now = read_load();
  std::erase_if(now.processors, [](const processor_load& p) { return p.state == processor_state::stopped; });
  text out;
  print_summary(out, now, os::now() - began);
  (detailed ? print_detail : print_queues)(out, now);
  const period_tally events = take_tally();
  print_lines(out, events.steals, "steal", "thief=P", "victim=P");
  print_lines(out, events.handoffs, "handoff", "from=P", "blocked=G");
  print_lines(out, events.preemptions, "preempt", "thread=M", "goroutine=G");
  if (!sched::exiting.load()) os::write_error(out.whole);
}

void trace_scheduler(sched::machine& /*self*/) noexcept {
  const os::debug_settings& settings = sched::debug_settings();
  while (!sched::exiting.load()) {
    print_trace(settings.scheddetail != 0);
    os::sleep(settings.schedtrace * os::millisecond);
  }
}

}  // namespace
}  // namespace weft::diag

void weft::sched::services::start_trace() {
  if (debug_settings().schedtrace == 0) return;
  static constinit preempt::helper_job job{"weft-schedtrace", diag::trace_scheduler};
  diag::began = os::now();
  if (const int error = preempt::start_helper(job)) {
    return (os::message{} << "cannot start the thread for schedtrace: " << os::error_text(error)
                          << "; going on without the trace")
        .print();
  }
  subscribe(diag::observe);
}
