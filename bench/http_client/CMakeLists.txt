if(TARGET weft::http)
  weft_benchmark(http-client main.cpp weft::http)
endif()
