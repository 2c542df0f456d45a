// `weft_with FAULT PROGRAM [ARGUMENT...]` runs any program with one of the faults of faults.cpp, from its start.
#include <unistd.h>

#include <cstdio>

#include "faults/faults.hpp"

int main(int argc, char** argv) {
  if (argc < 3) {
    std::fputs("usage: weft_with FAULT PROGRAM [ARGUMENT...]\n", stderr);
    return 2;
  }
  weft_test::prepare_fault(argv[1]);
  weft_test::inject_fault(argv[1]);
  execv(argv[2], argv + 2);
  std::perror(argv[2]);
  return 127;
}
