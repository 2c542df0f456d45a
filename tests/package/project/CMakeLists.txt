# A user's project: the README's program, against an installed weft.
cmake_minimum_required(VERSION 3.25)
project(weft_user LANGUAGES CXX)

find_package(weft REQUIRED)
add_executable(user ${SAMPLE})
target_link_libraries(user PRIVATE weft::weft)
