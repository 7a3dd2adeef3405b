# Programs that use locbayes from outside, as an installed package or from LOCBAYES_SOURCE.
cmake_minimum_required(VERSION 3.20)
project(consumer LANGUAGES CXX)

find_package(Eigen3 CONFIG REQUIRED PATH_SUFFIXES cmeel.prefix/share/eigen3/cmake)
if(LOCBAYES_SOURCE)
  add_subdirectory(${LOCBAYES_SOURCE} locbayes)
  include(../../standard_headers.cmake)
else()
  find_package(locbayes REQUIRED)
endif()

add_executable(jobs jobs.cpp)
add_executable(manual ${MANUAL})
foreach(program jobs manual)
  target_link_libraries(${program} PRIVATE locbayes::locbayes Eigen3::Eigen)
  target_compile_options(${program} PRIVATE -march=native)
endforeach()
