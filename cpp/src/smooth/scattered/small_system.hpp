#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "smooth/scattered/rows.hpp"

namespace locbayes::scattered {

constexpr int kMostTerms = 18;
using TermValues = std::array<double, kMostTerms>;

/// The upper triangle of the products of a few terms, followed by one or two responses.
class SmallSystem {
 public:
  static constexpr int kSide = kMostTerms + 2;

  double* operator[](int row) { return &values_[static_cast<std::size_t>(row) * kSide]; }
  const double* operator[](int row) const {
    return &values_[static_cast<std::size_t>(row) * kSide];
  }

  void add(ConstRows rows, int count, const double* weight, std::size_t length) {
    constexpr std::size_t kInCache = 1024;
    for (std::size_t first = 0; first < length; first += kInCache) {
      const ConstRows some = rows.from(0, first);
      add_products(some, count, some, count, weight + first, std::min(kInCache, length - first),
                   {values_.data(), kSide});
    }
  }

  /// Cholesky's method. Row k then holds each later column's coefficient on the k-th orthonormal
  /// term. A term that the earlier ones explain gets a row of zeros.
  void factor(int terms, int columns) {
    TermValues least{};
    for (int k = 0; k < terms; ++k) least[k] = 1e-10 * (*this)[k][k];
    for (int k = 0; k < terms; ++k) {
      double* row = (*this)[k];
      const double scale = row[k] > least[k] ? 1 / std::sqrt(row[k]) : 0;
      for (int j = k; j < columns; ++j) row[j] *= scale;
      for (int i = k + 1; i < terms; ++i) {
        double* later = (*this)[i];
        const double factor = row[i];
        for (int j = i; j < columns; ++j) later[j] -= factor * row[j];
      }
    }
  }

  /// From coefficients of the orthonormal terms to those of the terms themselves.
  TermValues unwind(TermValues coefficients, int terms) const {
    for (int k = terms - 1; k >= 0; --k) {
      const double* row = (*this)[k];
      for (int j = k + 1; j < terms; ++j) coefficients[k] -= row[j] * coefficients[j];
      coefficients[k] = row[k] > 0 ? coefficients[k] / row[k] : 0;
    }
    return coefficients;
  }

  /// The least-squares coefficients of the response that follows the terms.
  TermValues solve(int terms) {
    factor(terms, terms + 1);
    TermValues coefficients{};
    for (int k = 0; k < terms; ++k) coefficients[k] = (*this)[k][terms];
    return unwind(coefficients, terms);
  }

 private:
  std::array<double, std::size_t{kSide} * kSide> values_{};
};

}  // namespace locbayes::scattered
