// The process's series and collectors, and the merging of their samples into families.
// registry::lock guards the two tables, and is never held across a wait or a call to the user. Each source's `busy`
// guards the rest of it, and is held while its callback runs.
#include <algorithm>
#include <map>
#include <mutex>
#include <set>
#include <utility>

#include <weft/metrics.hpp>
#include <weft/mutex.hpp>

#include "metrics/cell.hpp"
#include "metrics/naming.hpp"
#include "metrics/runtime.hpp"

namespace weft::metrics {
namespace detail {

// Recursive, so that a callback may gather, or destroy its own collector.
struct source {
  recursive_mutex busy;
  std::function<void(report&)> callback;
  bool running = false;
  bool withdrawn = false;
};

namespace {

template <class Member>
struct named_members {
  kind type;
  std::string help;
  std::map<label_set, Member, label_order> members{};
};

template <class Member>
using name_table = std::map<std::string, named_members<Member>>;

// The family's members. It is added if it is new, and takes the first help that is not empty.
template <class Member>
auto& members_of(name_table<Member>& table, kind type, const std::string& name, std::string_view help) {
  check_name_is_free(table, type, name);
  named_members<Member>& found = table.try_emplace(name, named_members<Member>{type, {}}).first->second;
  if (found.help.empty()) found.help = valid_utf8(help);
  return found.members;
}

struct registry {
  std::mutex lock;
  name_table<std::shared_ptr<cell>> cells;
  std::set<std::shared_ptr<source>> sources;
};

// Never destroyed, so that static objects and goroutines can use it during exit.
registry& the_registry() {
  static auto* const instance = new registry;
  return *instance;
}

void collect(source& from, report& samples) {
  const std::lock_guard turn{from.busy};
  if (from.withdrawn || from.running) return;
  from.running = true;
  const std::unique_ptr<bool, decltype([](bool* running) { *running = false; })> finish{&from.running};
  from.callback(samples);
}

}  // namespace

// The samples of one gather(), by name and labels.
class family_table {
 public:
  void add(kind type, std::string_view name, std::string_view help, series sample) {
    label_set labels = checked_labels(type, name, std::move(sample.labels));
    auto& members = members_of(families_, type, std::string{name}, help);
    const auto [place, is_new] = members.try_emplace(std::move(labels));
    series& total = place->second;
    total.value += sample.value;
    if (is_new) {
      total.observed = std::move(sample.observed);
      return;
    }
    if (total.observed.bounds != sample.observed.bounds) reject(name, "is reported twice, with different bounds");
    total.observed.sum += sample.observed.sum;
    std::ranges::transform(total.observed.counts, sample.observed.counts, total.observed.counts.begin(), std::plus{});
  }

  [[nodiscard]] std::vector<family> take() {
    std::vector<family> all;
    for (auto& [name, found] : families_) {
      all.push_back({.name = name, .help = std::move(found.help), .kind = found.type});
      for (auto& [labels, sample] : found.members) all.back().series.emplace_back(std::move(sample)).labels = labels;
    }
    return all;
  }

 private:
  name_table<series> families_;
};

instrument::instrument(kind type, std::string_view name, std::string_view help, label_set labels,
                       std::vector<double> bounds) {
  labels = checked_labels(type, name, std::move(labels));
  check_bounds(name, bounds);
  registry& all = the_registry();
  const std::lock_guard guard{all.lock};
  auto& members = members_of(all.cells, type, std::string{name}, help);
  if (const auto found = members.find(labels); found != members.end()) {
    if (found->second->bounds != bounds) reject(name, "already exists with these labels and other bounds");
    cell_ = found->second;
    return;
  }
  cell_ = std::make_shared<cell>(std::string{name}, labels, std::move(bounds), type);
  members.emplace(std::move(labels), cell_);
}

void instrument::remove() const {
  registry& all = the_registry();
  const std::lock_guard guard{all.lock};
  const auto named = all.cells.find(cell_->name);
  if (named == all.cells.end()) return;
  auto& members = named->second.members;
  const auto found = members.find(cell_->labels);
  if (found != members.end() && found->second == cell_) members.erase(found);
  if (members.empty()) all.cells.erase(named);
}

}  // namespace detail

void report::counter(std::string_view name, std::string_view help, label_set labels, double value) {
  table_->add(kind::counter, name, help, {.labels = std::move(labels), .value = value});
}

void report::gauge(std::string_view name, std::string_view help, label_set labels, double value) {
  table_->add(kind::gauge, name, help, {.labels = std::move(labels), .value = value});
}

void report::histogram(std::string_view name, std::string_view help, label_set labels, distribution observed) {
  detail::check_bounds(name, observed.bounds);
  if (observed.counts.size() != observed.bounds.size() + 1) detail::reject(name, "needs one more count than bounds");
  table_->add(kind::histogram, name, help, {.labels = std::move(labels), .observed = std::move(observed)});
}

collector::collector(std::function<void(report&)> callback) : source_(std::make_shared<detail::source>()) {
  if (!callback) throw usage_error{"weft: a collector needs a callback"};
  source_->callback = std::move(callback);
  detail::registry& all = detail::the_registry();
  const std::lock_guard guard{all.lock};
  all.sources.insert(source_);
}

collector& collector::operator=(collector&& other) noexcept {
  collector replaced{std::move(other)};
  source_.swap(replaced.source_);
  return *this;
}

collector::~collector() {
  if (!source_) return;
  {
    detail::registry& all = detail::the_registry();
    const std::lock_guard guard{all.lock};
    all.sources.erase(source_);
  }
  const std::lock_guard turn{source_->busy};
  source_->withdrawn = true;
  if (!source_->running) source_->callback = nullptr;
}

std::vector<family> gather() {
  detail::registry& all = detail::the_registry();
  std::unique_lock guard{all.lock};
  const auto cells = all.cells;
  const auto sources = all.sources;
  guard.unlock();

  detail::family_table table;
  for (const auto& [name, found] : cells) {
    for (const auto& [labels, cell] : found.members) {
      table.add(found.type, name, found.help,
                found.type == kind::histogram ? series{.labels = labels, .observed = cell->observed()}
                                              : series{.labels = labels, .value = cell->total(0)});
    }
  }
  report samples{table};
  detail::report_runtime(samples);
  for (const std::shared_ptr<detail::source>& each : sources) detail::collect(*each, samples);
  return table.take();
}

}  // namespace weft::metrics
