// Each row's tempered log-likelihood ℓ(f), as limits on f and a smooth part between them.
#pragma once

#include <memory>
#include <vector>

#include "local/posterior/general/curved_part.hpp"

namespace locbayes {

class RowLikelihoods {
 public:
  /// Place i holds the sample's row `rows[i]`.
  RowLikelihoods(const Sample& sample, const std::vector<Index>& rows, const Law& law, double m);

  Likelihood form() const { return form_; }
  const Law& law() const { return law_; }
  /// Here f and y are less this.
  double offset() const { return offset_; }
  /// The noise's scale at weight 1.
  double scale() const { return scale_; }
  /// Whether ℓ is neither a quadratic nor that of a sharp edge.
  bool smooth() const { return form_ == Likelihood::kFamily || form_ == Likelihood::kGeneral; }
  /// Whether ℓ is more than a quadratic between its limits.
  bool curved() const { return form_ == Likelihood::kCeiling || smooth(); }
  /// Whether ℓ has a peak of its own, and does not merely press f against its limits.
  bool peaked() const { return form_ == Likelihood::kQuadratic || smooth(); }
  /// Whether the noise is in proportion to f.
  bool proportional() const { return proportional_; }
  /// The k for which a reading's tempered likelihood falls as f^-k, or 0 if none is known.
  double falls_as() const { return falls_as_; }

  bool has_floors() const { return !floor_.empty(); }
  bool has_ceilings() const { return !ceiling_.empty(); }
  double floor(Index place) const { return floor_[place]; }
  double ceiling(Index place) const { return ceiling_[place]; }
  double y(Index place) const { return y_[place]; }

  /// For a law that is not curved: the whole of ℓ, as a series around f = 0.
  void write_series(Span<const Index> places, RowSeries& rows) const;

  // For a curved law.

  void read(Span<const Index> places, Readings& readings) const;
  /// For a window of these rows that has no variance without a bound.
  double default_bound(Span<const Index> places) const;
  const CurvedPart& curved_part() const { return *curved_; }
  /// Changes each sd so that a law that is known by its values is asked inside its limits, at
  /// values that differ.
  void confine(Span<const Index> places, const double* f, double* sd) const;

 private:
  double weight(Index place) const { return weight_.empty() ? 1 : weight_[place]; }
  void set_limits();

  const Law& law_;
  Likelihood form_;
  double temper_;
  double scale_;
  double offset_ = 0;
  bool proportional_ = false;
  double falls_as_ = 0;
  std::unique_ptr<const CurvedPart> curved_;
  Buffer<double> y_, weight_, floor_, ceiling_;
};

}  // namespace locbayes
