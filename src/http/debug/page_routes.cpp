// /debug/weft, and the JSON that it polls. The page keeps the history, so nothing is sampled while nobody looks.
// The server's own processor, threads and goroutines are left out.
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <mutex>
#include <unordered_map>

#include <weft/debug/diagnosis.hpp>
#include <weft/debug/profile.hpp>
#include <weft/debug/snapshot.hpp>
#include <weft/metrics.hpp>
#include <weft/mutex.hpp>

#include "json.hpp"
#include "page_files.hpp"
#include "routes.hpp"

namespace weft::debug {
namespace {

using namespace std::chrono_literals;
using http::request;
using http::response_writer;
using std::views::filter;
using std::views::take;

// The largest ones; the rest are only counted.
constexpr std::size_t most_groups = 200;
constexpr std::size_t most_samples = 5000;

json frame_json(const frame& call) {
  return json::object({{"function", call.function}, {"file", call.file}, {"line", call.line}});
}

json load_json(request& /*in*/) {
  const scheduler_snapshot now = snapshot();
  const auto is_programs = [&](const auto& each) { return now.groups[each.group].name != server_group; };
  const auto is_shown = [](const group_load& each) { return each.name != server_group && each.processors != 0; };
  const auto group_json = [](const group_load& each) {
    return json::object({{"name", each.name},
                         {"processors", each.processors},
                         {"idle", each.idle_processors},
                         {"queues", json::array(each.shared_queues)}});
  };
  const auto is_live = [&](const processor_load& each) {
    return each.state != processor_state::stopped && is_programs(each);
  };
  const auto processor_json = [&](const processor_load& each) {
    return json::object({{"number", each.number},
                         {"group", now.groups[each.group].name},
                         {"queued", each.queued},
                         {"busy", each.busy},
                         {"spinning", each.spinning},
                         {"switches", each.switches},
                         {"steals", each.steals},
                         {"handoffs", each.handoffs}});
  };
  const auto threads_in = [&](thread_state state) -> std::pair<std::string_view, json> {
    return {to_string(state), std::ranges::count_if(now.threads, [&](const thread_load& each) {
              return each.state == state && is_programs(each);
            })};
  };
  using enum thread_state;
  return json::object({{"program", std::string_view{program_invocation_short_name}},
                       {"pid", getpid()},
                       {"time", now.taken.time_since_epoch()},
                       {"cpus", now.cpus},
                       {"quota", now.cpu_quota ? json{*now.cpu_quota} : json{}},
                       {"goroutines", now.goroutines},
                       {"preemptions", now.totals.preemptions},
                       {"groups", json::array(now.groups | filter(is_shown), group_json)},
                       {"processors", json::array(now.processors | filter(is_live), processor_json)},
                       {"threads", json::object({threads_in(running), threads_in(spinning), threads_in(syscall),
                                                 threads_in(suspended), threads_in(polling), threads_in(parked)})}});
}

json goroutines_json(request& /*in*/) {
  std::vector<goroutine_info> all = goroutines();
  std::erase_if(all, [](const goroutine_info& each) { return each.group == server_group; });
  const std::vector<stack_group> groups = group_by_stack(all);
  const auto group_json = [](const stack_group& each) {
    return json::object({{"count", each.ids.size()},
                         {"id", each.first.id},
                         {"name", each.first.name},
                         {"state", each.first.state},
                         {"age", each.first.age},
                         {"creator", frame_json(*each.first.creator)},
                         {"stack", json::array(each.first.stack->frames, frame_json)}});
  };
  const auto count_of = [&](priority level) { return std::ranges::count(all, level, &goroutine_info::priority); };
  return json::object(
      {{"total", all.size()},
       {"stacks", groups.size()},
       {"priorities", json::array(std::array{priority::urgent, priority::normal, priority::batch}, count_of)},
       {"groups", json::array(groups | take(most_groups), group_json)}});
}

// A stack is a list of indices into `functions`, innermost first.
json profile_json(request& in) {
  const profile taken = or_refuse(take_profile(in.context(), profile_kind::cpu, seconds_of(in).value_or(2s)));
  std::vector<std::string_view> functions;
  std::unordered_map<std::string_view, std::size_t> indices;
  const auto index_of = [&](const frame& call) {
    const auto [known, is_new] = indices.try_emplace(call.function, functions.size());
    if (is_new) functions.push_back(call.function);
    return known->second;
  };
  const json samples = json::array(taken.samples | take(most_samples), [&](const profile::sample& each) {
    const auto name = std::ranges::find(each.labels, "goroutine", &label::key);
    return json::object({{"count", each.values.front()},
                         {"name", name != each.labels.end() ? name->value : std::string{}},
                         {"stack", json::array(each.stack->frames, index_of)}});
  });
  return json::object({{"length", taken.duration}, {"samples", samples}, {"functions", json::array(functions)}});
}

json waits_json(request& in) {
  const wait_report report = record_waits(in);
  const auto is_programs = [](const named_waits& each) { return each.name != server_group; };
  const auto name_json = [](const named_waits& each) {
    const wait_times& in_state = each.times;
    const std::array times{in_state.running, in_state.runnable, in_state.syscall, in_state.network,
                           in_state.channel, in_state.lock,     in_state.asleep};
    return json::object(
        {{"name", each.name}, {"alive", each.alive}, {"ended", each.ended}, {"times", json::array(times)}});
  };
  return json::object(
      {{"length", report.length}, {"names", json::array(report.names | filter(is_programs), name_json)}});
}

json finding_json(const finding& found) {
  return json::object({{"kind", to_string(found.kind)},
                       {"summary", found.summary},
                       {"evidence", json::array(found.evidence)},
                       {"remedy", found.remedy},
                       {"stack", json::array(found.stack ? found.stack->frames : std::vector<frame>{}, frame_json)}});
}

// Open pages take turns with it, so that it remembers across all their requests.
struct resident_diagnostician {
  mutex turn;
  diagnostician doctor;
};

json diagnosis_json(request& in, resident_diagnostician& resident) {
  or_refuse(resident.turn.lock(in.context()));
  const std::lock_guard guard{resident.turn, std::adopt_lock};
  return json::array(or_refuse(resident.doctor.watch(in.context())), finding_json);
}

json series_json(const metrics::series& each) {
  const auto label_json = [](const metrics::label& pair) { return json::array(std::array{pair.name, pair.value}); };
  return json::object({{"labels", json::array(each.labels, label_json)},
                       {"value", each.value},
                       {"count", each.observed.count()},
                       {"sum", each.observed.sum}});
}

json policies_json(request& /*in*/) {
  const std::vector<metrics::family> families = metrics::gather();
  const auto is_shown = [](const metrics::family& each) {
    constexpr std::array prefixes{"weft_admission_", "weft_pool_",     "weft_backend_",
                                  "weft_elastic_",   "weft_periodic_", "weft_http_"};
    return std::ranges::any_of(prefixes, [&](const char* prefix) { return each.name.starts_with(prefix); });
  };
  return json::array(families | filter(is_shown), [](const metrics::family& each) {
    return json::object({{"name", each.name},
                         {"help", each.help},
                         {"histogram", each.kind == metrics::kind::histogram},
                         {"series", json::array(each.series, series_json)}});
  });
}

void add_json(http::router& routes, const std::string& name, std::function<json(request&)> make) {
  add_route(routes, "GET /debug/weft/" + name + ".json", [make = std::move(make)](request& in, response_writer& out) {
    static_cast<void>(out.send(200, "application/json", make(in).text()));
  });
}

}  // namespace

void add_page_routes(http::router& routes) {
  add_route(routes, "GET /debug/weft", [](request&, response_writer& out) { send_page(out, page_files::live); });
  add_route(routes, "GET /debug/weft/{$}",
            [](request&, response_writer& out) { static_cast<void>(out.redirect("../weft")); });
  add_route(routes, "GET /debug/weft/diagnosis", [](request& in, response_writer& out) {
    static_cast<void>(
        out.send_text(200, to_string(or_refuse(diagnose(in.context(), seconds_of(in).value_or(usual_watch))))));
  });
  add_json(routes, "load", load_json);
  add_json(routes, "goroutines", goroutines_json);
  add_json(routes, "profile", profile_json);
  add_json(routes, "waits", waits_json);
  add_json(routes, "policies", policies_json);
  add_json(routes, "diagnosis", [resident = std::make_shared<resident_diagnostician>()](request& in) {
    return diagnosis_json(in, *resident);
  });
}

}  // namespace weft::debug
