# The gateway's image. From the repository's root: docker build -f deploy/Dockerfile -t weft-gateway:0.1.0 .
FROM debian:12-slim AS build
RUN apt-get update && apt-get install -y --no-install-recommends \
      g++ cmake ninja-build libboost1.81-dev libssl-dev libprotozero-dev zlib1g-dev libhiredis-dev libtomlplusplus-dev
WORKDIR /src
COPY CMakeLists.txt CMakePresets.json LICENSE README.md ./
COPY cmake cmake
COPY include include
COPY src src
COPY examples examples
RUN cmake --preset release -DWEFT_BUILD_TESTS=OFF -DWEFT_BUILD_BENCHMARKS=OFF \
 && cmake --build --preset release --target gateway

FROM debian:12-slim
RUN apt-get update && apt-get install -y --no-install-recommends \
      ca-certificates libssl3 libstdc++6 zlib1g libhiredis0.14 libtomlplusplus3 \
 && rm -rf /var/lib/apt/lists/*
# Not stripped, so that dumps and profiles have names.
COPY --from=build /src/build/release/examples/gateway/gateway /usr/local/bin/gateway
USER 65532:65532
EXPOSE 8080 9090
ENTRYPOINT ["gateway"]
CMD ["--listen=:8080", "--admin=:9090", "/etc/gateway/gateway.toml"]
