#pragma once

#include <cstdint>
#include <string>
#include <vector>

/// Makes awkward input from `bytes`, and passes it through a public call and all that its result
/// offers. The call must refuse it, or give finite and consistent answers. Returns what went wrong
/// and how the input was made, or nothing.
std::string run_case(const std::vector<std::uint8_t>& bytes);

/// The bytes of a case, as found.txt lists them, and back.
std::string to_hex(const std::vector<std::uint8_t>& bytes);
std::vector<std::uint8_t> from_hex(const std::string& text);
