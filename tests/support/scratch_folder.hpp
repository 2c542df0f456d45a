// A temporary folder that removes itself, with all that is in it.
#pragma once

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>
#include <system_error>

namespace weft_test {

class scratch_folder {
 public:
  scratch_folder() {
    std::string pattern = std::filesystem::temp_directory_path() / "weft-XXXXXX";
    if (mkdtemp(pattern.data()) == nullptr) throw std::system_error{errno, std::system_category(), pattern};
    root_ = pattern;
  }
  scratch_folder(const scratch_folder&) = delete;
  scratch_folder& operator=(const scratch_folder&) = delete;

  ~scratch_folder() {
    std::error_code ignored;
    std::filesystem::remove_all(root_, ignored);
  }

  [[nodiscard]] const std::filesystem::path& root() const { return root_; }
  [[nodiscard]] std::string path(std::string_view name) const { return root_ / name; }

  // The same, once the folders that lead to it have been made.
  [[nodiscard]] std::string place(std::string_view name) const {
    std::filesystem::create_directories((root_ / name).parent_path());
    return path(name);
  }

  // Creates or replaces a file, and returns its path.
  std::string write(std::string_view name, std::string_view content) const {
    std::ofstream{place(name)} << content;
    return path(name);
  }

 private:
  std::filesystem::path root_;
};

}  // namespace weft_test
