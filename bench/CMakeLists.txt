cmake_minimum_required(VERSION 3.20)
project(bench LANGUAGES CXX)

add_subdirectory(.. locbayes)
add_executable(every_call every_call.cpp)
target_link_libraries(every_call PRIVATE locbayes::locbayes)
