// Starts one goroutine, waits for it and exits. Given any argument, the goroutine first sleeps for a minute.
#include <weft/future.hpp>
#include <weft/timer.hpp>

#include <chrono>

int main(int argc, char** /*argv*/) {
  return weft::run([stays = argc > 1] {
    if (stays) weft::sleep_for(std::chrono::minutes{1});
    return 0;
  });
}
