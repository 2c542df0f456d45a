// The only file that includes RapidCheck, which is slow to compile.
#include "property/commands.hpp"

#include <rapidcheck.h>

#include <ostream>

namespace weft_test {

void showValue(const command& shown, std::ostream& stream) {
  stream << '{' << shown.action << ", " << shown.subject << ", " << shown.argument << '}';
}

void verify(bool holds, std::string_view what, std::source_location where) {
  if (holds) return;
  throw test_error{std::string{where.file_name()} + ':' + std::to_string(where.line()) +
                   ": expected: " + std::string{what}};
}

void for_all_sequences(const std::function<void(std::span<const command>)>& property) {
  // Every small count divides the limit, so that remainders are even.
  const auto number = rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0U, 720'720U));
  const auto sequences = rc::gen::container<std::vector<command>>(rc::gen::construct<command>(number, number, number));
  EXPECT_TRUE(rc::check([&] {
    const std::vector<command> commands = *sequences;
    const bool on_goroutine = *rc::gen::arbitrary<bool>();
    if (on_goroutine) {
      weft::run([&] { property(commands); });
    } else {
      property(commands);
    }
  }));
}

}  // namespace weft_test
