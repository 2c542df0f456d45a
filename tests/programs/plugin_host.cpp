// A program that knows nothing of weft: it loads the plug-in named by its argument, uses it and closes it, twice.
#include <dlfcn.h>

#include <chrono>
#include <cstdio>
#include <thread>

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  for (int round = 0; round < 2; ++round) {
    void* const plugin = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
    if (plugin == nullptr) {
      std::fprintf(stderr, "%s\n", dlerror());  // NOLINT(concurrency-mt-unsafe): glibc's is per thread.
      return 1;
    }
    const auto sum = reinterpret_cast<int (*)(int)>(dlsym(plugin, "plugin_sum"));
    if (sum == nullptr || sum(100) != 4950 || dlclose(plugin) != 0) return 1;
    std::this_thread::sleep_for(std::chrono::milliseconds{50});
  }
}
