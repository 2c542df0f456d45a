// weft's error category, and the throws that inlined code keeps out of line.
#include <string>

#include <weft/error.hpp>

namespace weft {
namespace {

class category final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "weft"; }
  [[nodiscard]] std::string message(int code) const override {
    return code == static_cast<int>(errc::closed) ? "closed" : "unknown weft error";
  }
};

// Goroutines may still compare error codes while static objects are destroyed.
union immortal_category {
  constexpr immortal_category() : instance() {}
  ~immortal_category() {}  // NOLINT(modernize-use-equals-default): it must not destroy the member
  category instance;
};
constinit const immortal_category the_category;

}  // namespace

const std::error_category& error_category() noexcept { return the_category.instance; }

void detail::throw_usage_error(const char* message) { throw usage_error{message}; }
void detail::throw_send_on_closed() { throw closed_channel_error{"weft: send on a closed channel"}; }

}  // namespace weft
