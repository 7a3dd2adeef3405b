// Quasi-Monte Carlo nodes that settle on a density between constraints.
#pragma once

#include <array>
#include <functional>

#include "local/posterior/general/lattice_sequence.hpp"
#include "local/posterior/general/node_loops.hpp"
#include "local/posterior/mixture.hpp"

namespace locbayes {

/// Most nodes go within `spread` of `peak`, or of the limit nearest to it, and all within `reach`
/// times that.
struct LineProposal {
  float peak, spread, reach;
};

/// The nodes are origin + Σ v_j axes[j] in a space of coefficients. The last axis keeps its
/// direction, and on each line along it the node is placed between the constraints. Nothing is
/// random.
class ConditionalQuadrature {
 public:
  using Coordinates = std::array<double, kMostIntegrated>;
  using Axes = std::array<Coordinates, kMostIntegrated>;
  /// It is called for one run of nodes after another, from the first. It must place them, and write
  /// the log-density at each, up to a constant.
  using Weigh = std::function<void(const Nodes& run, double* log_density)>;
  static constexpr int kLongestRun = 1024;

  /// A first guess at the density's centre, and at its sd along each axis.
  void start(int size, const Coordinates& origin, const Axes& axes, bool power_tails);
  /// Moves and stretches few nodes until they roughly fit the density, and tells whether they do.
  bool settle(const Weigh& weigh);
  /// Takes a settled quadrature to as many nodes as give a median to about 0.013 sd, times
  /// `effort`, or to that share of the most. False if it finds no mass.
  bool refine(const Weigh& weigh, double effort, double share_of_most);
  /// Places each node of a run between two limits on its last coordinate.
  void place(const Nodes& run, const float* low, const float* high, const LineProposal& proposal);

  const Coordinates& origin() const { return origin_; }
  const Coordinates& axis(int j) const { return axes_[j]; }
  /// How many equal nodes the quadrature is worth.
  double effective() const { return effective_; }

  /// Finds the law of functional · node, and tells its mean and sd.
  Spread take_marginal(const Vector& functional);
  double quantile(double probability) const;

 private:
  bool measure(int count, const Weigh& weigh);
  void take_moments();
  /// The factor by which the density, in the quadrature's coordinates, departs from mean 0 and
  /// sd 1.
  double misfit() const;
  void adapt();
  Nodes nodes(int first, int count) const {
    return {lattice_.across + first, lattice_.stride, &along_[first], first, count};
  }
  int pilot_count() const;
  /// The effective number of nodes that is wanted.
  double enough(double effort) const;

  int size_ = 0;
  bool power_tails_ = false;
  Coordinates origin_{};
  Axes axes_{};

  LatticeSequence lattice_{};
  int count_ = 0;
  // Each node's last coordinate, and first its volume and then its share of the mass.
  Buffer<float> along_, mass_;
  Buffer<double> log_density_;
  double effective_ = 0;
  // The density's mean and the Cholesky factor of its covariance, in the quadrature's coordinates.
  bool has_moments_ = false;
  Coordinates mean_{};
  Axes factor_{};

  // The marginal in hand is that of offset + unit value.
  Buffer<float> values_;
  double offset_ = 0, unit_ = 0;
  Spread spread_;
};

/// functional · point
inline double along(const Vector& functional, const ConditionalQuadrature::Coordinates& point) {
  return std::inner_product(functional.begin(), functional.end(), point.begin(), 0.0);
}

}  // namespace locbayes
