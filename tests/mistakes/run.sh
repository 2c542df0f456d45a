#!/bin/sh
# Usage: run.sh COMPILER
# Checks what the compiler says about weft's headers: nothing for a right program, and little for a wrong one.
set -eu
compiler=$1
here=$(cd "$(dirname "$0")" && pwd)
cd "$here/../.."
export LC_ALL=C

compile() { "$compiler" -fsyntax-only -Iinclude "$@" 2>&1; }

compile -std=c++23 -Wall -Wextra -Wpedantic -Wconversion -Wsign-conversion -Wshadow -Werror "$here/fitting.cc"

for standard in c++17 c++20; do
  said=$(echo '#include <weft/weft.hpp>' | compile -std=$standard -x c++ -) || true
  first=$(echo "$said" | grep -m1 'error:') || true
  if ! echo "$first" | grep -q 'compile with -std=c++23' || [ "$(echo "$said" | wc -l)" -gt 20 ]; then
    printf 'with -std=%s, expected a few lines that ask for -std=c++23, but got:\n%s\n' $standard "$said"
    exit 1
  fi
done

# The compiler reads a copy without the expected words, since it quotes the line.
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
sed 's| *// .*||' "$here/mistakes.cc" >"$scratch/mistakes.cc"
case $("$compiler" --version) in *clang*) all=-ferror-limit=0 ;; *) all=-fmax-errors=0 ;; esac

compile -std=c++23 $all "$scratch/mistakes.cc" | awk -v longest=25 '
  NR == FNR { if (sub(/.*; +\/\/ /, "")) { expected[FNR] = $0; ++mistakes }; next }
  /mistakes.cc:[0-9]+:[0-9]+: error/ { split($0, place, ":"); line = place[2] }
  { said[line] = said[line] $0 "\n"; ++lines[line] }
  END {
    for (line in expected) {
      if (index(said[line], expected[line]) && lines[line] <= longest) continue
      printf "line %d: expected \"%s\" in at most %d lines, but got:\n%s\n", line, expected[line], longest, said[line]
      failed = 1
    }
    exit failed || !mistakes
  }' "$here/mistakes.cc" -
