# Short cuts over CMakePresets.json. Each target first installs, or names, the packages that it needs.
#
#   make run [DIR=...] [TOP=...]   count the words under DIR and print the TOP most frequent
#   make test                      the optimised suite; also test-asan, test-tsan and test-portable
#   make check-all [PARTS=...]     the long form of every check: models, faults, fuzzing, builds, a soak
#   make demo                      a gateway under load, while a back end is killed and comes back
#   make reference                 the API reference, from the headers' comments
#   make scenarios [ARGS=...]      each scheduling policy off and on, against its target
#   make yardstick                 build build/yardstick
#   make bench [ARGS=...] [GO=...] take every figure of docs/performance.md, and rewrite it; see bench/README.md
#   make bench-net [ARGS=...]      print its sockets' part alone, and build less; also bench-http and bench-file
#   make format, make lint         apply clang-format; check with clang-format and clang-tidy

DIR = /usr/include
TOP = 20
GO ?= go
JOBS ?= $(shell nproc)
COMPARE = python3 -B bench/compare.py
BUILD = cmake --build --preset release --parallel $(JOBS) --target
SOURCES = $(shell find include src tests examples bench -name '*.[ch]pp')

# Recipes read these from the environment, so that any character may appear in them.
export DIR TOP GO

.PHONY: run test test-release test-asan test-tsan test-portable check-all demo reference scenarios
.PHONY: yardstick bench bench-net bench-http bench-file go-programs uring libraries format lint clean configured
.NOTPARALLEL:

run: configured
	$(BUILD) wordcount
	@build/release/examples/wordcount -n "$$TOP" -- "$$DIR"

test: test-release

test-release test-asan test-tsan test-portable: test-%:
	@scripts/setup build libraries gateway reference test $*
	cmake --preset $*
	cmake --build --preset $* --parallel $(JOBS)
	ctest --preset $* --parallel $(JOBS)

check-all:
	@scripts/setup build libraries gateway reference test tsan portable aarch64
	scripts/check-all $(PARTS)

demo: libraries
	@scripts/setup gateway
	cmake -B build/release
	$(BUILD) gateway-demo
	python3 -B examples/gateway/demo.py build/release/examples/gateway

reference:
	@scripts/setup reference
	scripts/reference

scenarios: go-programs libraries
	@scripts/setup python postgres
	cmake -B build/release
	$(BUILD) scenarios
	$(COMPARE) --print --default policies $(ARGS)

yardstick: libraries
	$(BUILD) yardstick
	ln -sf release/bench/yardstick build/yardstick

bench: yardstick go-programs uring
	@scripts/setup python postgres bench http-load
	cmake -B build/release -DWEFT_BENCH_BOOST=ON
	$(BUILD) benchmarks scenarios
	cmake --preset release -B build/shared -DBUILD_SHARED_LIBS=ON -DWEFT_BUILD_TESTS=OFF -DWEFT_BUILD_EXAMPLES=OFF
	cmake --build build/shared --parallel $(JOBS) --target yardstick programs operations startup
	$(COMPARE) $(ARGS)

bench-net: go-programs uring
	@scripts/setup python
	$(BUILD) yardstick echo-load epoll-echo uring-echo
	$(COMPARE) --print --default sockets $(ARGS)

bench-http: go-programs libraries
	@scripts/setup python http-load
	$(BUILD) yardstick epoll-http paced-load http-client
	$(COMPARE) --print --default http $(ARGS)

bench-file: uring
	@scripts/setup python
	$(BUILD) file-io
	$(COMPARE) --print --default files $(ARGS)

go-programs:
	@scripts/check-go "$$GO"
	"$$GO" build -C bench/go -buildvcs=false -o ../../build/go/ ./...

libraries: configured
	@scripts/setup libraries
	cmake -B build/release

uring: libraries
	cmake -B build/release -DWEFT_BENCH_URING=ON

format:
	@scripts/setup format
	@clang-format-19 -i $(SOURCES)

lint:
	@scripts/setup build libraries gateway reference test bench format lint
	@scripts/check-layers
	@clang-format-19 --dry-run --Werror $(SOURCES)
	cmake --preset lint
	ninja -C build/lint $$(ninja -C build/lint -t targets all | sed -n 's/\.pch: .*/.pch/p')
	run-clang-tidy-22 -quiet -p build/lint -j $(JOBS) '\.cpp$$'

clean:
	rm -rf build

# A first build needs none of the tests' packages, and a newer compiler's warnings do not stop it.
configured:
	@scripts/setup build
	@test -f build/release/build.ninja || cmake --preset release -DWEFT_BUILD_TESTS=OFF -DWEFT_WERROR=OFF
