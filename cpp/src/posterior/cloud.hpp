// Quasi-Monte Carlo nodes that find a density in a few dimensions and settle on it.
#pragma once

#include <array>
#include <cmath>

#include "locbayes/span.hpp"
#include "posterior/lattice.hpp"
#include "support/buffer.hpp"
#include "support/linear_program.hpp"
#include "support/polynomial.hpp"

namespace locbayes {

/// The nodes are origin + Σ v_j axes[j] in a space of coefficients, where v runs over a fixed
/// lattice with heavy tails. With no axes there is one node. Nothing here is random.
class Cloud {
 public:
  using Grade = Lattice::Grade;
  using Point = std::array<double, kMostIntegrated>;
  using Axes = std::array<Point, kMostIntegrated>;

  /// A first guess at the density's centre and at its sd along `dimensions` axes.
  void start(int size, int dimensions, const Coefficients& origin, const CoefficientMatrix& axes);
  /// The same for a cloud with an axis for each coefficient, whose `weigh` first calls confine().
  /// Its last axis keeps its direction.
  void start_fibred(int size, const Point& origin, const Axes& axes, bool heavy_tailed);
  /// Places each node's last coordinate between two limits. Most go within `spread` of
  /// `peak`, or of the limit nearest to it.
  void confine(const double* low, const double* high, double peak, double spread);

  /// Moves and stretches a cloud of few nodes until it roughly fits the density, and tells whether
  /// it does. `weigh(density)` writes the density at each node, up to a factor. Its last call is
  /// at the final nodes.
  template <class Weigh>
  bool settle(const Weigh& weigh, int most_rounds = 60) {
    for (rounds_ = 1;; ++rounds_) {
      const bool close = measure(Grade::kPilot, weigh) && misfit() < 1.7;
      if (close || dimensions_ == 0 || rounds_ == most_rounds) return close;
      adapt();
    }
  }

  /// Takes a settled cloud to a higher grade. False if it finds no mass.
  template <class Weigh>
  bool refine(Grade grade, const Weigh& weigh) {
    const int most_rounds = fibred_ ? 2 : 6;
    for (int round = 1;; ++round) {
      adapt();
      const bool found = measure(grade, weigh);
      if (dimensions_ == 0 || round == most_rounds || (found && misfit() < 1.6)) return found;
    }
  }

  /// How many rounds it took to settle.
  int rounds() const { return rounds_; }
  Grade grade() const { return grade_; }
  /// Whether so few nodes carry the mass that the density must have a spike or a second mode.
  bool strained() const { return effective_ < 0.7 * std::pow(0.75, dimensions_) * count_; }
  int count() const { return count_; }
  int count_at(Grade grade) const { return lattice_at(grade).count; }
  double effective() const { return effective_; }
  /// `count` values for each coordinate in turn.
  const double* nodes() const { return lattice_; }
  const Point& origin() const { return origin_; }
  const Point& axis(int j) const { return axes_[j]; }
  /// The share of the mass at each node.
  Values mass() const { return mass_; }

  /// functional · node + offset, at each node.
  void evaluate(const Coefficients& functional, double offset, Buffer<double>& values) const;
  /// The greatest excess of the constraints at each node, or -∞ if there are none.
  void greatest_excess(const HalfSpaces& constraints, Buffer<double>& values) const;
  /// The product of the excesses [first, last) at each node, or 0 if one is not positive.
  void excess_product(const HalfSpaces& constraints, int first, int last,
                      Buffer<double>& values) const;
  /// Adds weight ln (scale functional · node) to each sum, if all are so near 1 that a short series
  /// will do. Tells whether it did.
  bool add_log_near_one(const Coefficients& functional, double scale, double weight,
                        double* sums) const;

 private:
  template <class Weigh>
  bool measure(Grade grade, const Weigh& weigh) {
    choose_lattice(grade);
    weigh(mass_.data());
    return take_moments();
  }
  template <bool kProduct>
  void fold(const HalfSpaces& constraints, int first, int last, Buffer<double>& values) const;
  Lattice lattice_at(Grade grade) const {
    return fibred_ ? Lattice::fibred(dimensions_, grade, heavy_tailed_)
                   : Lattice::of(dimensions_, grade);
  }
  void choose_lattice(Grade grade);
  bool take_moments();
  /// The factor by which the density, in the cloud's coordinates, departs from mean 0 and sd 1.
  double misfit() const;
  void adapt();

  int size_ = 0;
  int dimensions_ = 0;
  Point origin_{};
  Axes axes_{};

  Grade grade_ = Grade::kPilot;
  int rounds_ = 0;
  int count_ = 0;
  const double* lattice_ = nullptr;
  // A fibred cloud has its own copy of each grade's lattice, since every fit passes through
  // several.
  struct Copy {
    const double* pattern = nullptr;
    Buffer<double> nodes;
  };
  bool fibred_ = false;
  bool heavy_tailed_ = false;
  std::array<Copy, static_cast<int>(Grade::kFinest) + 1> copies_;
  Buffer<double> mass_;
  double effective_ = 0;
  // The density's mean and the Cholesky factor of its covariance, in the cloud's coordinates.
  Point mean_{};
  Axes factor_{};
};

}  // namespace locbayes
