# Lets the compiler vectorise plain loops and, where it can, pick the instructions at run time.
include(CheckCXXSourceCompiles)

if(CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang" AND NOT MSVC)
  # Unlike -ffast-math, these keep NaN, infinity and the order of sums.
  target_compile_options(locbayes PRIVATE -fopenmp-simd -fno-math-errno -fno-trapping-math -Wall -Wextra)
endif()

check_cxx_source_compiles(
  [[
  template <int N>
  __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
  int times(int value) { return N * value; }
  int main() { return times<2>(0); }
  ]]
  LOCBAYES_HAS_TARGET_CLONES)
if(LOCBAYES_HAS_TARGET_CLONES)
  target_compile_definitions(locbayes PRIVATE LOCBAYES_HAS_TARGET_CLONES)
endif()
