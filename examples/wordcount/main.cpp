// wordcount prints the most frequent words under a directory, the time it took, and the scheduler's counters.
// This file has the command line and the report; count_tree.cpp has the goroutines.
#include <weft/weft.hpp>

#include <charconv>
#include <chrono>
#include <exception>
#include <iomanip>
#include <iostream>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

#include "count_tree.hpp"

namespace {

constexpr std::string_view usage =
    "usage: wordcount [-n COUNT] [--] [DIRECTORY]\n"
    "Prints the COUNT (20) most frequent words in the files under DIRECTORY (/usr/include).\n"
    "A word is a run of ASCII letters, lower-cased. Symbolic links below DIRECTORY are not followed.\n";

struct options {
  std::string_view directory = "/usr/include";
  std::size_t top = 20;
  bool help = false;
};

std::size_t parse_count(std::string_view text) {
  std::size_t count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  if (error != std::errc{} || end != text.end()) {
    throw std::invalid_argument{"-n takes a number of words, not '" + std::string{text} + "'"};
  }
  return count;
}

options parse_options(std::span<char*> arguments) {
  options chosen;
  bool options_ended = false;
  int directories = 0;
  for (std::size_t i = 1; i < arguments.size(); ++i) {
    const std::string_view argument = arguments[i];
    if (options_ended || !argument.starts_with('-')) {
      if (++directories > 1) throw std::invalid_argument{"give one directory only"};
      chosen.directory = argument;
    } else if (argument == "--") {
      options_ended = true;
    } else if (argument == "-n") {
      chosen.top = parse_count(++i < arguments.size() ? arguments[i] : "");
    } else if (argument == "-h" || argument == "--help") {
      chosen.help = true;
    } else {
      throw std::invalid_argument{"unknown option '" + std::string{argument} + "'"};
    }
  }
  return chosen;
}

void report(const options& chosen) {
  const auto start = std::chrono::steady_clock::now();
  const wordcount::tree_count tree = weft::run([&] { return wordcount::count_tree(chosen.directory); });
  const wordcount::word_counter& counter = *tree.counter;
  const auto top = counter.most_frequent(chosen.top);
  const std::chrono::duration<double, std::milli> elapsed = std::chrono::steady_clock::now() - start;
  const auto scheduler = weft::debug::stats();

  for (const auto& [word, count] : top) std::cout << std::setw(10) << count << ' ' << word << '\n';
  std::cout << "\nwords:      " << counter.words() << " (" << counter.distinct_words() << " distinct)"
            << "\nfiles:      " << tree.files << " (" << counter.bytes() << " bytes)"
            << "\nskipped:    " << tree.skipped  //
            << "\ntime:       " << std::fixed << std::setprecision(1) << elapsed.count() << " ms"
            << "\nprocessors: " << weft::max_procs()             //
            << "\ngoroutines: " << scheduler.goroutines_started  //
            << "\nswitches:   " << scheduler.switches            //
            << "\nsteals:     " << scheduler.steals              //
            << "\nthreads:    " << scheduler.threads_created << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const options chosen = parse_options({argv, argv + argc});
    if (chosen.help) {
      std::cout << usage;
    } else {
      report(chosen);
    }
    if (!std::cout.flush()) throw std::runtime_error{"cannot write to standard output"};
    return 0;
  } catch (const std::invalid_argument& error) {
    std::cerr << "wordcount: " << error.what() << '\n' << usage;
    return 2;
  } catch (const std::exception& error) {
    std::cerr << "wordcount: " << error.what() << '\n';
    return 1;
  }
}
