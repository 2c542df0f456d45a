// Counts the words of all the files in a directory tree, concurrently.
#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>

#include "word_counter.hpp"

namespace wordcount {

struct tree_count {
  std::unique_ptr<word_counter> counter;
  std::size_t files = 0;    // read to their end
  std::size_t skipped = 0;  // files and directories that could not be read
};

// Reads the regular files under `root`, following no symbolic link below it, as `find -H ROOT -type f` does.
// Whatever cannot be read is named on standard error and skipped. Throws std::runtime_error if that is the root,
// or if too few descriptors are free to read anything reliably.
[[nodiscard]] tree_count count_tree(const std::filesystem::path& root);

}  // namespace wordcount
