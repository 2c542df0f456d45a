weft_benchmark(dump dump.cpp weft::weft)
