cmake_minimum_required(VERSION 3.20...4.0)
project(locbayes VERSION 0.3.0 LANGUAGES CXX)

option(LOCBAYES_PYTHON "Build the Python extension" OFF)
option(LOCBAYES_TUNING "Let the environment override the fitted constants" OFF)

if(NOT CMAKE_BUILD_TYPE AND CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

# The suffix finds the Eigen that pip installs.
if(NOT TARGET Eigen3::Eigen)
  find_package(Eigen3 CONFIG REQUIRED PATH_SUFFIXES cmeel.prefix/share/eigen3/cmake)
endif()
find_package(Threads REQUIRED)

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS cpp/src/*.cpp)
add_library(locbayes STATIC ${core_sources})
add_library(locbayes::locbayes ALIAS locbayes)
target_compile_features(locbayes PUBLIC cxx_std_17)
target_include_directories(
  locbayes
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp/include> $<INSTALL_INTERFACE:include>
  PRIVATE cpp/src)
# No public header uses Eigen, so a consumer needs neither Eigen nor our alignment.
target_link_libraries(locbayes PRIVATE $<BUILD_INTERFACE:Eigen3::Eigen> Threads::Threads)
# A consumer's own Eigen, built for another -march, aligns memory differently. Under another name,
# the linker cannot take its inline functions for ours.
target_compile_definitions(locbayes PRIVATE Eigen=locbayes_eigen)
set_target_properties(locbayes PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
include(cpp/cmake/vectorise.cmake)

if(LOCBAYES_TUNING)
  file(GLOB_RECURSE tuned_sources CONFIGURE_DEPENDS cpp/src/smooth/curve/*.cpp cpp/src/fit/auto/*.cpp
    cpp/src/structural/*.cpp cpp/src/series/*.cpp cpp/src/changes/*.cpp cpp/src/smooth/table/*.cpp
    cpp/src/smooth/grid/*.cpp)
  set_source_files_properties(${tuned_sources} PROPERTIES COMPILE_DEFINITIONS LOCBAYES_TUNING)
endif()

if(LOCBAYES_PYTHON)
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)
  pybind11_add_module(_core NO_EXTRAS ${binding_sources})
  target_link_libraries(_core PRIVATE locbayes::locbayes)
  target_compile_options(_core PRIVATE "$<$<CXX_COMPILER_ID:MSVC>:/utf-8;/bigobj>")
  install(TARGETS _core LIBRARY DESTINATION locbayes COMPONENT python)
else()
  include(cpp/cmake/install.cmake)
endif()
