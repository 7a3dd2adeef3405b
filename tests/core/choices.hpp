// Turns bytes into choices, so that a fuzzer and a seeded test make their cases in one way.
#pragma once

#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <random>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

class Choices {
 public:
  /// Past the end of `bytes` each choice is the first one, which is the ordinary one.
  explicit Choices(std::vector<std::uint8_t> bytes) : bytes_(std::move(bytes)), engine_(next()) {}

  /// A number below `count`, which is logged under `name`.
  std::size_t below(std::size_t count, const char* name) {
    const std::size_t choice = next() % count;
    if (choice > 0) log_ << name << '#' << choice << ' ';
    return choice;
  }

  template <class T>
  T among(std::initializer_list<T> values, const char* name) {
    const std::size_t choice = next() % values.size();
    if (choice > 0) log_ << name << '=' << values.begin()[choice] << ' ';
    return values.begin()[choice];
  }

  /// The first value three times in four, so that oddities seldom hide each other.
  template <class T>
  T mostly(std::initializer_list<T> values, const char* name) {
    return next() % 4 == 3 ? among(values, name) : *values.begin();
  }

  // The standard's distributions differ between libraries, and its engines do not.
  double uniform() { return (engine_() + 0.5) / 0x1p32; }
  double normal() {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    return radius * std::cos(6.283185307179586 * uniform());
  }
  std::size_t index(std::size_t count) { return engine_() % count; }

  std::string log() const { return log_.str(); }

 private:
  std::uint8_t next() { return used_ < bytes_.size() ? bytes_[used_++] : 0; }

  std::vector<std::uint8_t> bytes_;
  std::size_t used_ = 0;
  std::mt19937 engine_;
  std::ostringstream log_;
};
