# Lets the compiler vectorise plain loops and, where it can, pick the instructions at run time.
include(CheckCXXSourceCompiles)

if(MSVC)
  target_compile_options(locbayes PRIVATE /fp:precise /permissive- /utf-8 /bigobj)
else()
  # A parent project may set no build type, or -ffast-math, which would lose NaN and infinity.
  target_compile_options(locbayes PRIVATE $<$<CONFIG:>:-O3> -fno-fast-math)
  target_compile_options(locbayes PRIVATE -fopenmp-simd -fno-math-errno -fno-trapping-math)
  target_compile_options(locbayes PRIVATE -Wall -Wextra)
  if(CMAKE_CXX_COMPILER_ID MATCHES "Clang")
    target_compile_options(locbayes PRIVATE -Wno-pass-failed -Wno-unknown-pragmas)
  endif()
endif()

check_cxx_source_compiles(
  [[
  #if !defined(__x86_64__) || !defined(__ELF__)
  #error
  #endif
  template <int N>
  struct Factor {
    __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
    int times(int value) { return N * value; }
  };
  int main() { return Factor<2>().times(__builtin_cpu_supports("x86-64-v3")); }
  ]]
  LOCBAYES_HAS_TARGET_CLONES)
if(LOCBAYES_HAS_TARGET_CLONES)
  target_compile_definitions(locbayes PRIVATE LOCBAYES_HAS_TARGET_CLONES)
  # With aliases, Clang leaves out the constructors that only a cloned function calls.
  target_compile_options(
    locbayes PRIVATE "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -mno-constructor-aliases>")
endif()
