// The posterior of one window.
#pragma once

#include <array>
#include <vector>

#include "smooth/scattered/patch.hpp"

namespace locbayes::scattered {

/// Costs are in units of χ², and a weight is exp(-cost / 2 temperature).
double log_weight_of(double cost);

/// Which models a tile may take.
struct Repertoire {
  int max_degree;
  bool process;
};

/// A polynomial of each degree, alone or on top of the process, fitted to weighted points.
class TileFit {
 public:
  struct PatchModel {
    Patch::Response response;
    int terms;
    int rank;
    double misfit;
    double cost;
  };

  /// `count` of the patch's points have a `weight` above 0.
  TileFit(const Patch& patch, const double* weight, double count, const Repertoire& repertoire);

  /// The cheapest model, or the cheapest of one kind.
  const PatchModel& best() const;
  const PatchModel& best(Patch::Response response) const;
  TermValues coefficients(const PatchModel& model) const;
  double total_weight() const { return system_[0][0] * system_[0][0]; }
  /// How much noisier than stated the points are, and at least 1. Penalties rise with it.
  double dispersion() const { return dispersion_; }
  /// Summed over the models.
  double log_weight() const { return log_weight_; }

 private:
  friend class Tile;

  SmallSystem system_;
  std::array<PatchModel, 2 * kTopDegree + 3> models_{};
  int model_count_ = 0;
  int terms_ = 0;
  double level_;
  double dispersion_ = 1;
  double log_weight_ = 0;
};

/// What is kept of a fit: its average over the models, in the orthonormal terms.
class Tile {
 public:
  Tile() = default;
  explicit Tile(const TileFit& fit);

  int terms() const { return terms_; }
  double on_process() const { return on_process_; }

  enum Result {
    kOwn,         // the mean of the models that stand alone
    kOver,        // the mean of what the others add to the process
    kVariance,    // that of the polynomial
    kRemoteness,  // 1 on average over the tile's points, least amid them, and large outside
    kResults
  };
  /// Overwrites `terms`.
  void evaluate(Rows terms, std::size_t length, Rows results) const;

 private:
  int terms_ = 0;
  double level_ = 0;
  double on_process_ = 0;
  // A row for each result with a factor for each term, and then the triangle that orthonormalises
  std::vector<double> factors_;
};

}  // namespace locbayes::scattered
