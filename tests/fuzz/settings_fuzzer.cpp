// The input as the value of WEFT_DEBUG and of GODEBUG, and as a number such as that in WEFT_MAXPROCS.
// NOLINTBEGIN(concurrency-mt-unsafe): the runtime is never started, so nobody else reads the environment
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <string>

#include "fuzz/fuzz.hpp"
#include "os/settings.hpp"
#include "os/text.hpp"

namespace weft_test {
namespace {

struct reading {
  bool operator==(const reading&) const = default;

  unsigned netpolldebug;
  std::string complaints;
};

reading read_with(const char* variable, const std::string& value) {
  const int log = memfd_create("stderr", MFD_CLOEXEC);
  const int usual = dup(STDERR_FILENO);
  setenv(variable, value.c_str(), 1);
  dup2(log, STDERR_FILENO);
  reading result{weft::os::read_debug_settings().netpolldebug, {}};
  dup2(usual, STDERR_FILENO);
  unsetenv(variable);
  result.complaints.resize(static_cast<std::size_t>(lseek(log, 0, SEEK_CUR)));
  ensure(pread(log, result.complaints.data(), result.complaints.size(), 0) >= 0, "the log can be read");
  close(log);
  close(usual);
  return result;
}

void check_list(const std::string& list) {
  unsetenv("GODEBUG");
  const reading ours = read_with("WEFT_DEBUG", list);
  std::vector<std::string_view> lines = split(ours.complaints, "\n");
  lines.pop_back();
  ensure(lines.size() <= split(list, ",").size(), "an entry gets one line at most");
  for (const std::string_view line : lines) {
    const auto is_control = [](unsigned char code) { return code < 0x20 || code == 0x7f; };
    ensure(line.starts_with("weft: ") && std::ranges::none_of(line, is_control), "no value can forge a line");
  }
  ensure(read_with("WEFT_DEBUG", " ," + list + " ,\r\n") == ours, "spaces and empty entries change nothing");
  ensure(read_with("WEFT_DEBUG", list + ",netpolldebug=1").netpolldebug == 1, "no mistake spoils a later entry");
  ensure(read_with("GODEBUG", list).netpolldebug == ours.netpolldebug, "GODEBUG means the same");
}

void check_number(const std::string& text) {
  const bool is_digits = !text.empty() && text.find_first_not_of("0123456789") == std::string::npos;
  const unsigned long long expected = is_digits ? std::strtoull(text.c_str(), nullptr, 10) : ULLONG_MAX;
  const std::optional<unsigned> number = weft::os::whole_number<unsigned>(text);
  ensure(number ? *number == expected : expected > UINT_MAX, "digits that fit are a number, and nothing else is");
}

}  // namespace

void fuzz(std::string_view input) {
  check_list(std::string{input.substr(0, input.find('\0'))});
  check_number(std::string{input});
}

}  // namespace weft_test
// NOLINTEND(concurrency-mt-unsafe)
