#!/bin/sh
# Usage: use.sh WAY [BUILD_DIRECTORY]
# Builds and runs the README's program in a temporary folder, with weft brought in by WAY: one of the use_* functions.
# Those that install weft take it from a finished build. CXX and CXXFLAGS choose the compiler, as usual.
set -eu
way=$1
build=$(cd "${2:-.}" && pwd)
root=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export LC_ALL=C CMAKE_BUILD_PARALLEL_LEVEL="${JOBS:-$(nproc)}"

cp -r "$root/tests/package/project" project
awk '/^```$/ && inside { exit } inside; /^```cpp$/ { inside = 1 }' "$root/README.md" >readme.cc
of_all=-DSAMPLE_OF_ALL=$scratch/project/all.cc
without_packages=$(printf -- '-DCMAKE_DISABLE_FIND_PACKAGE_%s=ON ' OpenSSL ZLIB)

fail() { echo "use.sh $way: $*" >&2 && exit 1; }

# Runs a command into the file `log`, which is shown if it fails.
logged() { "$@" >log 2>&1 || { cat log && fail "failed: $*"; }; }

# Configures the project in `tree`. weft must not print anything.
configure() {
  rm -rf tree
  logged cmake -S project -B tree --no-warn-unused-cli -DSAMPLE="$scratch/readme.cc" "$@"
  grep -A1 -e '-- before weft' log | grep -q 'after weft' || { cat log && fail "weft is noisy"; }
}

# refused WORDS CMAKE_ARGUMENT...: configuring fails with those words.
refused() {
  words=$1
  shift
  rm -rf tree
  ! cmake -S project -B tree -DSAMPLE="$scratch/readme.cc" "$@" >log 2>&1 || fail "not refused: $*"
  tr -s '\n ' ' ' <log | grep -q -e "$words" || { cat log && fail "the error does not say: $words"; }
}

build_and_run() {
  configure "$@"
  logged cmake --build tree
  ! grep warning log || fail "the build warns"
  for program in tree/user*; do "$program"; done
}

has_all() { [ -n "$(find -L "$1" -name weft-http.pc)" ] && [ -n "$(find -L "$1" -name weft-profiling.pc)" ]; }

# The installation is moved, to show that it holds no path of its own, and none of the sources.
install_and_move() {
  logged cmake --install "$build" --prefix "$scratch/first"
  mv first prefix
  ! grep -rIlF -e "$scratch/first" -e "$root" -e "$build" prefix || fail "these files hold a path of this machine"
}

# A git repository of what a build needs, as it stands in the working tree.
copy_sources() {
  mkdir weft
  (cd "$root" && cp -r CMakeLists.txt LICENSE cmake include packaging src tools "$scratch/weft")
  git -C weft init -q -b main
  git -C weft add .
  git -C weft -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false commit -q -m Sources
}

# The shared libraries under a folder export only weft's symbols. Those that are not private or in `detail` are named
# in a public header.
check_exports() {
  grep -rohE '\w+' "$root/include" | sort -u >public_words
  libraries=$(find "$1" -name 'libweft*.so.*' -type f)
  [ -n "$libraries" ] || fail "there is no shared library"
  for library in $libraries; do
    readelf -d "$library" | grep -qE 'soname: \[libweft[a-z_]*\.so\.[0-9]+\.[0-9]+\]' || fail "$library has no version"
    nm -D --defined-only "$library" | awk '$2 != "A" && $3 !~ /@WEFT_PRIVATE_/ { print $3 }' >symbols
    ! grep -v '@@WEFT_[0-9]' symbols || fail "$library exports these without a version"
    sed 's/@.*//' symbols | c++filt --no-params | sed -E ':again; s/<[^<>]*>//; t again; s/(\(|\[|operator).*//' >names
    ! grep -vE '(^| )weft(::|_)' names || fail "$library exports these, which are not weft's"
    grep -v '::detail::' names | sed 's/.* //' | grep -oE '\w+' | sort -u | comm -23 - public_words >strangers
    [ ! -s strangers ] || { grep -wFf strangers names | sort -u && fail "$library exports these internals"; }
  done
}

use_find_package() {
  install_and_move
  found=-DCMAKE_PREFIX_PATH=$scratch/prefix
  # shellcheck disable=SC2086 # a list of words
  build_and_run "$found" $without_packages
  refused 'compatible with requested version "99"' "$found" -DVERSION=99
  refused 'weft has no component htp' "$found" -DCOMPONENTS=htp
  if ! has_all prefix; then
    refused 'needs a build of weft with .*-dev' "$found" '-DCOMPONENTS=http;profiling'
    return
  fi
  build_and_run "$found" "$of_all" '-DCOMPONENTS=tls;http;profiling'
  if [ -n "$(find prefix -name libweft.a)" ]; then
    refused 'weft::http needs OpenSSL.*libssl-dev' "$found" -DCMAKE_DISABLE_FIND_PACKAGE_OpenSSL=ON -DCOMPONENTS=http
    refused 'weft::http needs OpenSSL.*libssl-dev' "$found" -DCMAKE_DISABLE_FIND_PACKAGE_OpenSSL=ON "$of_all"
  else
    check_exports prefix
  fi
}

# compile_with SOURCE MODULE...
compile_with() {
  source=$1
  shift
  flags=$(pkg-config --cflags --libs "$@")
  # shellcheck disable=SC2086 # lists of words
  "${CXX:-c++}" ${CXXFLAGS:-} "$source" $flags -o user
  LD_LIBRARY_PATH=$(pkg-config --variable=libdir weft) ./user
}

use_pkg_config() {
  install_and_move
  PKG_CONFIG_PATH=$(find "$scratch/prefix" -name pkgconfig)
  export PKG_CONFIG_PATH
  # A program would build and run without these, and be unsafe.
  for flag in -fstack-clash-protection -includeweft/errno.hpp -z,nodelete; do
    pkg-config --cflags --libs weft | grep -qe "$flag" || fail "weft.pc lacks $flag"
  done
  compile_with readme.cc weft
  if has_all prefix; then compile_with project/all.cc weft-http weft-profiling; fi
}

pack() { logged cpack --config "$build/CPackConfig.cmake" -G "$1" -B "$scratch/packed"; }

use_tarball() {
  pack TGZ
  mkdir prefix
  tar -xf packed/weft-*.tar.gz -C prefix --strip-components=1
  build_and_run -DCMAKE_PREFIX_PATH="$scratch/prefix"
}

use_deb() {
  pack DEB
  for package in packed/*.deb; do
    dpkg-deb --extract "$package" unpacked
    dpkg-deb --field "$package" Depends | tr , '\n' | awk '{ print $1 }' >>depends
  done
  build_and_run -DCMAKE_PREFIX_PATH="$scratch/unpacked/usr"

  # Depends names only real packages, and the one that holds each library that a user links.
  grep -v '^libweft' depends | xargs dpkg-query --show >/dev/null
  PKG_CONFIG_PATH=$(find "$scratch/unpacked" -name pkgconfig)
  export PKG_CONFIG_PATH
  for name in $(pkg-config --libs-only-l "$PKG_CONFIG_PATH"/*.pc | sed -E 's/-l(weft\w*|backtrace)//g; s/-l//g'); do
    owner=$(dpkg-query --search "/usr/lib/*/lib$name.a" | sed 's/:.*//; q')
    grep -qxF "$owner" depends || fail "Depends lacks $owner, for -l$name"
  done
}

# Only configures.
use_missing_packages() {
  # shellcheck disable=SC2086 # a list of words
  configure -DSUBDIRECTORY="$root" $without_packages
  logged cmake --install tree --prefix "$scratch/prefix"
  [ ! -e prefix ] || fail "weft installs itself with the project"
  refused 'weft::http needs .*libssl-dev libboost' -DSUBDIRECTORY="$root" "$of_all" \
    -DCMAKE_DISABLE_FIND_PACKAGE_Boost=ON
}

use_add_subdirectory() {
  copy_sources
  build_and_run -DSUBDIRECTORY="$scratch/weft" "$of_all"
}

use_fetch_content_shared() {
  copy_sources
  build_and_run -DGIT_URL="file://$scratch/weft" -DBUILD_SHARED_LIBS=ON -DCMAKE_UNITY_BUILD=ON
  [ -z "$(find tree -path '*/weft_*.dir/*.o')" ] || fail "more than weft::weft was built"
  check_exports tree
}

use_conan() {
  copy_sources
  export CONAN_HOME="$scratch/conan"
  logged conan profile detect
  logged conan export weft/packaging/conan
  logged conan install --requires='weft/[*]' --no-remote --build=missing -s compiler.cppstd=23 -g CMakeToolchain \
    -g CMakeDeps --output-folder=generated
  logged cmake -S project -B tree -DSAMPLE="$scratch/readme.cc" -DCMAKE_BUILD_TYPE=Release \
    --toolchain "$scratch/generated/conan_toolchain.cmake"
  logged cmake --build tree
  tree/user
}

use_vcpkg() {
  copy_sources
  echo '{ "dependencies": ["weft"] }' >project/vcpkg.json
  export VCPKG_DISABLE_METRICS=1 VCPKG_FORCE_SYSTEM_BINARIES=1 VCPKG_BINARY_SOURCES=clear
  version=$(sed -n 's/.*"version": "\(.*\)".*/\1/p' weft/packaging/vcpkg/weft/vcpkg.json)
  build_and_run --toolchain "$VCPKG_ROOT/scripts/buildsystems/vcpkg.cmake" -DVERSION="$version;EXACT" \
    -DVCPKG_OVERLAY_PORTS="$scratch/weft/packaging/vcpkg" \
    -DVCPKG_INSTALL_OPTIONS="--no-downloads;--x-buildtrees-root=$scratch/trees;--x-packages-root=$scratch/packages"
}

command -v "use_$way" >/dev/null || fail "there is no such way"
"use_$way"
