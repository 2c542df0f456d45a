// Trees of contexts against a list of nodes, each with a parent, a deadline, a value and the causes that it may have.
#include "property/commands.hpp"

namespace weft_test {
namespace {

using properties = runtime_test;

constexpr weft::time_point endless = weft::time_point::max();

// A set, since a cancel that comes close to the deadline may fall on either side of it.
struct causes {
  [[nodiscard]] bool any() const { return canceled || timed_out; }

  bool canceled = false;
  bool timed_out = false;
};

struct node {
  std::optional<weft::context> handle;  // empty once it is dropped
  std::size_t parent = 0;
  weft::time_point deadline = endless;
  std::optional<unsigned> value{};
  causes ended{};  // by a cancel, or as err() has told
  std::stop_token token{};
};

class context_model {
 public:
  void apply(const command& next) {
    const std::size_t index = next.subject % nodes_.size();
    if (!nodes_[index].handle) return;
    switch (next.action % 10) {
      case 0: return cancel(index);
      case 1: return pass_time();
      case 2:
        if (index != 0) nodes_[index].handle.reset();
        return;
      case 3: return wait(nodes_[index]);
      case 4: nodes_[index].token = nodes_[index].handle->stop_token(); return;
      case 5: return inspect_all();
      default: return derive(index, next);
    }
  }

 private:
  void derive(std::size_t parent, const command& next) {
    const weft::context from = *nodes_[parent].handle;
    node child = nodes_[parent];
    child.parent = parent;
    child.token = {};
    const std::chrono::nanoseconds delay = pick(delays, next.argument);
    const weft::time_point earliest = std::min(child.deadline, after(delay));
    if (next.action % 10 == 6) {
      child.handle = weft::with_cancel(from);
    } else if (next.action % 10 == 7) {
      child.value = next.argument;
      child.handle = weft::with_value(from, next.argument);
    } else {
      child.handle = next.action % 10 == 8 ? weft::with_deadline(from, after(delay)) : weft::with_timeout(from, delay);
      const weft::time_point latest = std::min(child.deadline, after(delay));
      child.deadline = child.handle->deadline().value_or(endless);
      verify(earliest <= child.deadline && child.deadline <= latest, "the deadline is the earlier of the two");
    }
    nodes_.push_back(std::move(child));
  }

  void cancel(std::size_t index) {
    const weft::time_point began = weft::now();
    const bool refused = throws<weft::usage_error>([&] { nodes_[index].handle->cancel(); });
    const weft::time_point returned = weft::now();
    verify(refused == (index == 0), "only the background cannot be cancelled");
    if (refused) return;
    for (std::size_t each = index; each != nodes_.size(); ++each) {
      if (!descends(each, index)) continue;
      node& below = nodes_[each];
      if (!below.ended.any())
        below.ended = {.canceled = began < below.deadline, .timed_out = below.deadline <= returned};
      const bool has_token = below.handle && below.token.stop_possible();
      verify(!has_token || below.token.stop_requested(), "cancel stops the tokens below before it returns");
    }
  }

  [[nodiscard]] bool descends(std::size_t index, std::size_t ancestor) const {
    while (index > ancestor) index = nodes_[index].parent;
    return index == ancestor;
  }

  static void wait(node& subject) {
    if (subject.ended.any() || is_near(subject.deadline)) {
      const std::error_code cause = subject.handle->wait();
      verify(cause && cause == subject.handle->err(), "wait returns the cause");
    } else {
      verify(weft::select(weft::on_done(*subject.handle), weft::on_timeout(time_step / 10)) == 1 ||
                 subject.deadline <= weft::now(),
             "a live context is not done");
    }
    inspect(subject);
  }

  void inspect_all() {
    for (node& each : nodes_) {
      if (each.handle) inspect(each);
    }
  }

  static void inspect(node& subject) {
    const weft::context& ctx = *subject.handle;
    const unsigned* const value = ctx.value<unsigned>();
    verify(value != nullptr ? subject.value == *value : !subject.value, "the nearest value is found");
    verify(ctx.deadline().value_or(endless) == subject.deadline, "the deadline never changes");

    const bool stopped = subject.token.stop_requested();
    const weft::time_point asked = weft::now();
    const std::error_code error = ctx.err();
    if (!error) {
      return verify(!subject.ended.any() && asked < subject.deadline && !stopped, "it ends when it should");
    }
    const causes allowed = subject.ended.any() ? subject.ended : causes{.timed_out = subject.deadline <= weft::now()};
    subject.ended = {.canceled = allowed.canceled && error == std::errc::operation_canceled,
                     .timed_out = allowed.timed_out && error == std::errc::timed_out};
    verify(subject.ended.any(), "it ends only for a cause, and the first one stays");
  }

  std::vector<node> nodes_{node{.handle = weft::context::background()}};  // parents come before their children
};

TEST_F(properties, contexts_follow_the_model_of_a_tree) { check_model<context_model>(); }

}  // namespace
}  // namespace weft_test
