// Each row's tempered log-likelihood ℓ(f), as limits on f and a smooth part between them.
#pragma once

#include <array>
#include <vector>

#include "noise/law.hpp"
#include "posterior/general/smoothing_rule.hpp"

namespace locbayes {

/// Some rows' readings and weights, side by side.
struct Readings {
  Buffer<double> y, weight;
  /// A value of f near the posterior, to which factors are relative.
  Buffer<double> usual;

  int count() const { return static_cast<int>(y.size()); }
  double quantile(double probability) const;
};

/// The derivatives of each row's ℓ, averaged over a normal law of f. Unlike those at a point, they
/// see a kink, and they place a normal law at the posterior's mean and not at its mode.
struct Expansion {
  /// ℓ′, -ℓ″, ℓ‴ and ℓ⁗, and a positive stand-in for -ℓ″.
  Buffer<double> slope, curvature, third, fourth, firm;
  /// Σ ℓ at the middle of those laws, and its rounding error.
  double value = 0;
  double rounding = 0;
};

/// Room for the batches that a law evaluates.
struct LawBatch {
  Buffer<double> y, weight, f, value;
};

class Sites {
 public:
  /// Place i holds the sample's row `rows[i]`.
  Sites(const Sample& sample, const std::vector<Index>& rows, const Law& law, double m);

  Likelihood form() const { return form_; }
  const Law& law() const { return law_; }
  /// Here f and y are less this.
  double offset() const { return offset_; }
  /// The noise's size at weight 1.
  double size() const { return size_; }
  /// Whether ℓ is more than a quadratic between its limits.
  bool curved() const { return form_ == Likelihood::kCeiling || smooth(); }
  /// Whether ℓ has a peak of its own, and does not merely press f against its limits.
  bool peaked() const { return form_ == Likelihood::kQuadratic || smooth(); }

  bool has_floors() const { return !floor_.empty(); }
  bool has_ceilings() const { return !ceiling_.empty(); }
  double floor(Index place) const { return floor_[place]; }
  double ceiling(Index place) const { return ceiling_[place]; }
  double y(Index place) const { return y_[place]; }

  /// For a law that is not curved: ℓ = slope f - curvature f² / 2. False if ℓ is 0.
  bool quadratic(Span<const Index> places, Buffer<double>& slope, Buffer<double>& curvature) const;

  // For a curved law.

  void read(Span<const Index> places, Readings& readings) const;
  /// Expands around f, with these standard deviations.
  void expand(const Readings& readings, const double* f, const double* sd, LawBatch& batch,
              Expansion& expansion) const;

  /// start + rate f, at one row.
  struct Factor {
    int row;
    double start, rate;
  };
  /// Entry k is a product to the power 2^k. A row is in those of its own power's binary digits.
  using Factors = std::array<std::vector<Factor>, 12>;
  /// Splits Σ ℓ into Σ slopeᵢ fᵢ, `factor_power()` times the logarithm of the factors' product, and
  /// a rest. True if there is no rest. A product costs far less than a sum of logarithms.
  bool factorise(const Readings& readings, Factors& factors, Buffer<double>& slope) const;
  double factor_power() const { return log_linear_.unit; }
  /// `batch.f` holds so many values for each of the rows [first, last) in turn. Adds the rest to as
  /// many sums.
  void add_values(const Readings& readings, int first, int last, LawBatch& batch,
                  double* sums) const;

  /// ℓ / w = α ln f + β ln (1 + r f) - κ / f + λ f, where α, β and κ are linear in y. That covers
  /// the ceiling and every family whose variance is V₁ f + V₂ f².
  struct LogLinear {
    double alpha = 0, alpha_y = 0, beta = 0, beta_y = 0, r = 0, kappa_y = 0, lambda = 0;
    /// α and β are often small multiples of this.
    double unit = 0;
  };

 private:
  bool smooth() const { return form_ == Likelihood::kFamily || form_ == Likelihood::kGeneral; }
  double weight(Index place) const { return weight_.empty() ? 1 : weight_[place]; }
  void set_limits();
  void evaluate(LawBatch& batch) const;

  const Law& law_;
  Likelihood form_;
  double temper_;
  double size_;
  double offset_ = 0;
  LogLinear log_linear_;
  SmoothingRule rule_;
  Buffer<double> y_, weight_, floor_, ceiling_;
};

}  // namespace locbayes
