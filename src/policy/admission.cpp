// The public face of admission: its errors, and taking admitted work to where it runs.
#include <weft/admission.hpp>

#include <weft/proc_group.hpp>

#include "os/immortal.hpp"
#include "policy/admission_state.hpp"
#include "policy/group_turn.hpp"
#include "sched/group_life.hpp"

namespace weft {
namespace {

class admission_category final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "weft.admission"; }
  [[nodiscard]] std::string message(int code) const override {
    switch (static_cast<admission_errc>(code)) {
      case admission_errc::rejected: return "urgent work was rejected, as too much of it is unfinished";
      case admission_errc::shed: return "normal work was shed, as too much of it is unfinished";
      case admission_errc::full: return "the backlog is at its hard bound";
      case admission_errc::too_late: return "the work would wait too long to meet its deadline";
    }
    return "unknown admission error";
  }
  [[nodiscard]] std::error_condition default_error_condition(int /*code*/) const noexcept override {
    return std::errc::resource_unavailable_try_again;
  }
};

constinit const os::immortal<admission_category> the_category;

priority checked(priority level) {
  if (level > priority::batch) detail::throw_usage_error("weft: a priority must be urgent, normal or batch");
  return level;
}

// The number is read where ThreadSanitizer does not look, as the group was published there.
void move_to(const proc_group& group) noexcept {
  const std::uint32_t number = (detail::race::hidden{}, group.number());
  sched::move_caller_to(policy::group_at(number));
}

}  // namespace

std::error_code make_error_code(admission_errc code) noexcept {
  return {static_cast<int>(code), the_category.instance};
}

admission::ticket& admission::ticket::operator=(ticket&& other) noexcept {
  if (this == &other) return *this;
  release();
  state_ = std::move(other.state_);
  admitted_at_ = other.admitted_at_;
  level_ = other.level_;
  how_ = other.how_;
  waiting_ = other.waiting_;
  movable_ = other.movable_;
  return *this;
}

void admission::ticket::release() noexcept {
  if (const auto state = std::move(state_)) state->finish(*this);
}

go_options admission::ticket::start_options() const noexcept {
  return {.priority = level_, .group = how_ == admitted::on_overflow ? &state_->overflow_group() : nullptr};
}

void admission::ticket::begin() noexcept {
  if (state_->begin(*this)) move_to(state_->overflow_group());
}

admission::turn::turn(ticket place) noexcept
    : place_(std::move(place)),
      level_before_(set_priority(place_.level_)),
      group_before_(policy::movable_callers_group().value_or(0)) {
  if (place_.how_ == admitted::on_overflow) {
    move_to(place_.state_->overflow_group());
  } else if (place_.level_ <= level_before_ && goroutine_id() != 0) {
    // Lowering the priority has queued it already. Without a wait, work that arrives on sockets would queue in the
    // kernel, where it is not counted, and the backlog would never pass the number of processors.
    yield();
  }
  place_.begin();
}

admission::turn::~turn() {
  if (place_.how_ == admitted::on_overflow && policy::movable_callers_group()) {
    sched::move_caller_to(policy::group_at(group_before_));
  }
  place_.release();
  set_priority(level_before_);
}

admission::admission(admission_options options)
    : state_(std::make_shared<detail::admission_state>(std::move(options))) {}

result<admission::ticket> admission::take(const context& ctx, priority level, detail::venue where) const {
  if (const std::error_code ended = ctx.err()) return std::unexpected{ended};
  const std::optional<time_point> deadline = ctx.deadline();
  return state_->take(deadline ? detail::to_nanos(*deadline) : detail::never, checked(level), where);
}

admission_stats admission::stats(priority level) const { return state_->stats(checked(level)); }

}  // namespace weft
