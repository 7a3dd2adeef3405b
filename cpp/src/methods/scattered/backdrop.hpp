// One smooth surface through all the points: a Gaussian process of waves, whose spectrum and
// interactions are chosen by marginal likelihood.
#pragma once

#include <vector>

#include "methods/scattered/spectrum.hpp"
#include "noise/law.hpp"

namespace locbayes::scattered {

/// What the sum of waves stands for: f, ln f or ln(f / (1 - f)).
enum class Link { kIdentity, kLog, kLogit };

/// Readings at the points of a cloud. The arrays are padded with zeros.
struct Readings {
  const Cloud& cloud;
  const double* y;
  const double* weight;
};

/// How a reading of weight w scatters: with the variance dispersion · variance(f) / w.
struct Scatter {
  Link link = Link::kIdentity;
  Variance variance{1};
  /// The dispersion is estimated between these bounds.
  double least_dispersion = 1;
  double most_dispersion = kInfinity;
};

class Backdrop {
 public:
  /// `detail` scales the number of waves, which grows with the number of `points`.
  Backdrop(const Space& space, std::size_t points, double detail = 1);

  /// A later fit starts from the spectrum of the one before.
  void fit(const Readings& readings, const Scatter& scatter, int threads);

  /// f, and unless `variance` is null its posterior variance at a dispersion of 1. Writes padding.
  void evaluate(const Cloud& cloud, double* value, double* variance, int threads) const;

  /// If the last fit was short of waves and more are worth their time, makes room for the next to
  /// have more, and says so.
  bool enlarge();

  double dispersion() const { return dispersion_; }
  double freedom() const { return freedom_; }
  /// For each axis, the degrees of freedom of the waves that vary along it.
  const std::vector<double>& relevance() const { return relevance_; }
  /// For each axis, the width in the cube of a window that smooths about as much.
  const std::vector<double>& widths() const { return widths_; }

 private:
  void make_room(double waves);
  void start(const Readings& readings, double variance);
  /// Returns the posterior covariance at a dispersion of 1, and sets `mean`.
  Matrix infer(const Matrix& products, Basis& basis, std::vector<double>& mean, double count,
               const Scatter& scatter);
  void describe(const Basis& basis, const std::vector<Usage>& usage);

  std::vector<int> levels_;
  double most_waves_;
  Room room_;
  std::vector<Effect> effects_;
  bool started_ = false;
  Link link_ = Link::kIdentity;
  double offset_ = 0;
  double dispersion_ = 1;
  double least_dispersion_ = 0;  // of the last fit
  double freedom_ = 0;
  WaveSum sum_;
  std::vector<double> relevance_;
  std::vector<double> widths_;
};

}  // namespace locbayes::scattered
