// Without libFuzzer, `fuzz_NAME FILE...` runs the target on each file.
#include <cstdio>
#include <fstream>
#include <iterator>
#include <span>

#include "fuzz/fuzz.hpp"

int main(int argc, char** argv) {
  weft_test::ensure(argc > 1, "the files to replay as arguments");
  for (const char* const path : std::span{argv + 1, argv + argc}) {
    std::ifstream file{path};
    weft_test::ensure(file.is_open(), path);
    // No NUL follows the input, so a sanitizer sees a read past its end.
    const std::vector<char> input(std::istreambuf_iterator{file}, {});
    std::fprintf(stderr, "%s\n", path);
    weft_test::fuzz({input.data(), input.size()});
  }
}
