// The part of a row's tempered log-likelihood ℓ(f) that is more than a quadratic.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "local/posterior/general/series.hpp"
#include "noise/law.hpp"
#include "support/quantile.hpp"

namespace locbayes {

/// Some rows' readings and weights, side by side.
struct Readings {
  Buffer<double> y, weight;
  /// A value of f near the posterior, to which factors are relative.
  Buffer<double> usual;

  int count() const { return static_cast<int>(y.size()); }
  /// Roughly, if there are many.
  double quantile(double probability) const {
    constexpr std::size_t kEnough = 1024;
    std::vector<double> values;
    for (std::size_t i = 0; i < y.size(); i += 1 + y.size() / kEnough) values.push_back(y[i]);
    return select_quantile(values, probability);
  }
};

/// The derivatives of each row's ℓ, averaged over a normal law of f. Unlike those at a point, they
/// see a kink, and they place a normal law at the posterior's mean and not at its mode.
struct Expansion {
  /// ℓ′, -ℓ″, ℓ‴ and ℓ⁗, and a positive substitute for -ℓ″.
  Buffer<double> slope, curvature, third, fourth, positive;
  /// Σ ℓ at the middle of those laws, and its rounding error.
  double value = 0;
  double rounding = 0;

  void clear(std::size_t rows) {
    for (Buffer<double>* column : {&slope, &curvature, &third, &fourth, &positive})
      resize_column(*column, rows);
    value = rounding = 0;
  }
};

/// Room for the batches that a law evaluates.
struct LawBatch {
  Buffer<double> y, weight, f, value;
};

/// Σ ℓ as Σ slopeᵢ fᵢ, `power` times the logarithm of a product, and perhaps a rest. A product
/// costs far less than a sum of logarithms.
struct Factorised {
  /// start + rate f at one row, or if `squared`, its square plus `base`.
  struct Factor {
    int row;
    double start, rate, base = 0;
  };
  static constexpr unsigned kDigits = 12;

  /// Entry k is to the power 2^k. A row is in those of its own power's binary digits.
  std::array<std::vector<Factor>, kDigits> products;
  double power = 0;
  bool squared = false;
  Buffer<double> slope;
  bool has_rest = false;

  void clear(int rows) {
    for (std::vector<Factor>& product : products) product.clear();
    slope.assign(rows, 0);
    has_rest = false;
  }
};

class CurvedPart {
 public:
  virtual ~CurvedPart() = default;

  /// Expands around f, with these standard deviations, into an expansion that is clear.
  virtual void expand(const Readings& readings, const double* f, const double* sd, LawBatch& batch,
                      Expansion& expansion) const = 0;
  /// Writes the derivatives at f of a quartic that follows ℓ within `reach` of f, and the usual
  /// error of its slope there.
  virtual void expand_widely(const Readings& readings, const double* f, const double* reach,
                             LawBatch& batch, RowSeries& rows, double* error) const = 0;
  /// Into a result that is clear.
  virtual void factorise(const Readings& readings, Factorised& result) const = 0;
  /// `batch.f` holds so many values for each of the rows [first, last) in turn. Adds the rest of
  /// the factorisation to as many sums.
  virtual void add_rest(const Readings& readings, int first, int last, LawBatch& batch,
                        double* sums) const = 0;
};

/// For the ceiling and the families. ℓ is `temper` times the law's.
std::unique_ptr<CurvedPart> log_linear_part(const Law& law, double temper);
/// For any law. `y` are its readings, which have weights unless it is `unweighted`.
std::unique_ptr<CurvedPart> part_by_values(const Law& law, double temper, Values y,
                                           bool unweighted);

}  // namespace locbayes
