// Leaks 64 MiB in one function, frees as much in another, and writes a heap profile: `heap_program FILE`.
#include <cstdio>
#include <vector>

#include <weft/debug/profile.hpp>
#include <weft/future.hpp>

constexpr std::size_t block_bytes = 64 << 10;
std::vector<char*> blocks;

[[gnu::noinline]] void keep_block() { blocks.push_back(new char[block_bytes]); }

[[gnu::noinline]] void borrow_block() {
  char* volatile block = new char[block_bytes];
  delete[] block;
}

int main(int count, char** arguments) {
  weft::run([] {
    for (int i = 0; i < 1024; ++i) keep_block(), borrow_block();
  });
  const auto heap = weft::debug::take_profile(weft::debug::profile_kind::heap);
  if (!heap) std::puts(heap.error().message().c_str());
  return count == 2 && heap && heap->write(arguments[1]) ? 0 : 1;
}
