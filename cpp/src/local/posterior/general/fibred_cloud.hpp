// Quasi-Monte Carlo nodes that settle on a density between walls.
#pragma once

#include <array>
#include <functional>

#include "local/posterior/general/node_loops.hpp"
#include "local/posterior/general/pattern.hpp"
#include "local/posterior/mixture.hpp"

namespace locbayes {

/// Most nodes go within `spread` of `peak`, or of the limit nearest to it, and all within `reach`
/// times that.
struct Fibre {
  float peak, spread, reach;
};

/// The nodes are origin + Σ v_j axes[j] in a space of coefficients. The last axis keeps its
/// direction, and on each fibre along it the node is placed between the walls. Nothing is random.
class FibredCloud {
 public:
  using Point = std::array<double, kMostIntegrated>;
  using Axes = std::array<Point, kMostIntegrated>;
  /// It is called for one run of nodes after another, from the first. It must place them, and write
  /// the log-density at each, up to a constant.
  using Weigh = std::function<void(const Nodes& run, double* log_density)>;
  static constexpr int kLongestRun = 1024;

  /// A first guess at the density's centre, and at its sd along each axis.
  void start(int size, const Point& origin, const Axes& axes, bool power_tails);
  /// Moves and stretches few nodes until they roughly fit the density, and tells whether they do.
  bool settle(const Weigh& weigh);
  /// Takes a settled cloud to as many nodes as give a median to about 0.013 sd, times `effort`, or
  /// to that share of the most. False if it finds no mass.
  bool refine(const Weigh& weigh, double effort, double share_of_most);
  /// Places each node of a run between two limits on its last coordinate.
  void place(const Nodes& run, const float* low, const float* high, const Fibre& fibre);

  const Point& origin() const { return origin_; }
  const Point& axis(int j) const { return axes_[j]; }
  /// How many equal nodes the cloud is worth.
  double effective() const { return effective_; }

  /// Finds the law of functional · node, and tells its mean and sd.
  Spread take_marginal(const Vector& functional);
  double quantile(double probability) const;

 private:
  bool measure(int count, const Weigh& weigh);
  void take_moments();
  /// The factor by which the density, in the cloud's coordinates, departs from mean 0 and sd 1.
  double misfit() const;
  void adapt();
  Nodes nodes(int first, int count) const {
    return {pattern_.across + first, pattern_.stride, &along_[first], first, count};
  }
  int pilot_count() const;
  /// The effective number of nodes that is wanted.
  double enough(double effort) const;

  int size_ = 0;
  bool power_tails_ = false;
  Point origin_{};
  Axes axes_{};

  Pattern pattern_{};
  int count_ = 0;
  // Each node's last coordinate, and first its volume and then its share of the mass.
  Buffer<float> along_, mass_;
  Buffer<double> log_density_;
  double effective_ = 0;
  // The density's mean and the Cholesky factor of its covariance, in the cloud's coordinates.
  bool has_moments_ = false;
  Point mean_{};
  Axes factor_{};

  // The marginal in hand is that of offset + unit value.
  Buffer<float> values_;
  double offset_ = 0, unit_ = 0;
  Spread spread_;
};

/// functional · point
inline double along(const Vector& functional, const FibredCloud::Point& point) {
  return std::inner_product(functional.begin(), functional.end(), point.begin(), 0.0);
}

}  // namespace locbayes
