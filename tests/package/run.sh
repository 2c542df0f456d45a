#!/bin/sh
# Installs a build of weft in a temporary folder, then builds and runs a program against it.
# Usage: run.sh BUILD_DIRECTORY SOURCE_FILE [CMAKE_ARGUMENT...]
set -eu
build=$1
sample=$2
shift 2
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

cmake --install "$build" --prefix "$scratch/prefix" >/dev/null
cmake -S "$(dirname "$0")/project" -B "$scratch/build" -DCMAKE_PREFIX_PATH="$scratch/prefix" -DSAMPLE="$sample" "$@"
cmake --build "$scratch/build"
"$scratch/build/user"
