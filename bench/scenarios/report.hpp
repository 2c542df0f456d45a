// How a scenario gives its figures to ../comparison/policies.py, and takes Go's from it.
#pragma once

#include <cstdio>
#include <limits>
#include <string>

namespace scenario {

inline constexpr double not_measured = std::numeric_limits<double>::quiet_NaN();

// One figure, with the policy off and on.
struct comparison {
  std::string what;
  const char* unit;
  double off = not_measured;
  double on = not_measured;
  const char* target = "";
  bool met = true;
  double go = not_measured;
};

// Prints its fields on one line, with tabs between them.
inline void report(const comparison& figure) {
  std::printf("%s\t%s\t%g\t%g\t%s\t%s\t%g\n", figure.what.c_str(), figure.unit, figure.off, figure.on, figure.target,
              figure.met ? "met" : "missed", figure.go);
}

// The first argument, if there is one.
inline double figure_from_go(int argc, char** argv) { return argc > 1 ? std::stod(argv[1]) : not_measured; }

}  // namespace scenario
