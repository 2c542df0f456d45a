// What a fuzz target is written with. It defines fuzz(), which libFuzzer or replay.cpp calls for each input.
#pragma once

#include <source_location>
#include <string_view>
#include <vector>

namespace weft_test {

void fuzz(std::string_view input);

// Aborts unless `holds`, so that libFuzzer keeps the input.
void ensure(bool holds, const char* what, std::source_location where = std::source_location::current());

// The pieces between the separators, the empty ones too.
[[nodiscard]] std::vector<std::string_view> split(std::string_view text, std::string_view separator);

}  // namespace weft_test
