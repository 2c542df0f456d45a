# Eight whole programs in one binary. Each is a header, so that weft's own are compiled once.
weft_benchmark(programs main.cpp weft::weft)
