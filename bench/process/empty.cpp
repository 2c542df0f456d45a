// The floor for start-up: a program that uses the C++ library, as any with weft must, and does nothing else.
#include <stdexcept>

int main(int argc, char** /*argv*/) {
  if (argc > 1) throw std::invalid_argument{"empty takes no arguments"};
}
