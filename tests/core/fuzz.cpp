// For libFuzzer. A finding is printed as a line for found.txt.
#include <cstdlib>
#include <iostream>

#include "cases.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::vector<std::uint8_t> bytes(data, data + size);
  const std::string fault = run_case(bytes);
  if (fault.empty()) return 0;
  std::cerr << to_hex(bytes) << ' ' << fault << '\n';
  std::abort();
}
