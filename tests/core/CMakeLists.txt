# The core's own tests, and its fuzzer. They take an installed core if they find one.
cmake_minimum_required(VERSION 3.20...4.0)
project(locbayes_tests LANGUAGES CXX)

set(SANITIZE "" CACHE STRING "Sanitizers for Clang to build the core with, such as address,undefined")
option(FUZZ "Build the fuzzer too, which needs Clang" OFF)

if(SANITIZE)
  # Run-time choice of instructions starts before the thread sanitizer does.
  set(LOCBAYES_HAS_TARGET_CLONES OFF CACHE BOOL "")
  add_compile_options(-gline-tables-only -Wno-deprecated-declarations -fsanitize=${SANITIZE} -fno-sanitize-recover=all)
  add_compile_definitions(SANITIZED)
  add_link_options(-fsanitize=${SANITIZE})
  # Without this, the linear algebra would take many minutes.
  add_compile_options(-O1)
  if(FUZZ)
    add_compile_options(-fsanitize=fuzzer-no-link -fno-sanitize-coverage=trace-cmp,stack-depth)
  endif()
  add_subdirectory(../.. core)
  include(../standard_headers.cmake)
else()
  find_package(locbayes REQUIRED)
endif()

add_library(cases OBJECT cases.cpp)
target_link_libraries(cases PUBLIC locbayes::locbayes)

find_package(GTest REQUIRED)
add_executable(core_tests core_tests.cpp jobs.cpp)
# The thread sanitizer has an operator new of its own.
if(NOT SANITIZE MATCHES thread)
  target_sources(core_tests PRIVATE memory_tests.cpp)
endif()
target_link_libraries(core_tests PRIVATE cases GTest::gtest_main)

if(FUZZ)
  add_executable(fuzz fuzz.cpp)
  target_link_libraries(fuzz PRIVATE cases)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
endif()
