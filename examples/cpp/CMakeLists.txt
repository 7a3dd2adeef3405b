cmake_minimum_required(VERSION 3.20)
project(smooth_csv LANGUAGES CXX)

find_package(locbayes REQUIRED)
add_executable(smooth_csv smooth_csv.cpp)
target_link_libraries(smooth_csv PRIVATE locbayes::locbayes)
