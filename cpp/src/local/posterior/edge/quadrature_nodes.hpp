// Quasi-Monte Carlo nodes that find a density in a few dimensions and settle on it.
#pragma once

#include <cmath>

#include "local/posterior/edge/korobov_lattice.hpp"
#include "locbayes/span.hpp"
#include "support/buffer.hpp"
#include "support/linear_program.hpp"
#include "support/polynomial.hpp"

namespace locbayes {

/// The nodes are origin + Σ v_j axes[j] in a space of coefficients, where v runs over a fixed
/// lattice with heavy tails. With no axes there is one node. Nothing here is random.
class QuadratureNodes {
 public:
  /// A first guess at the density's centre and at its sd along `size` - 1 axes.
  void start(int size, const Coefficients& origin, const CoefficientMatrix& axes);

  /// Moves and stretches a quadrature of few nodes until it roughly fits the density, and tells
  /// whether it does. `weigh(density)` writes the density at each node, up to a factor. Its last
  /// call is at the final nodes.
  template <class Weigh>
  bool settle(const Weigh& weigh) {
    constexpr int kMostRounds = 60;
    for (int round = 1;; ++round) {
      const bool close = measure(LatticeGrade::kPilot, weigh) && misfit() < 1.7;
      if (close || dimensions_ == 0 || round == kMostRounds) return close;
      adapt();
    }
  }

  /// Takes a settled quadrature to a higher grade. False if it finds no mass.
  template <class Weigh>
  bool refine(LatticeGrade grade, const Weigh& weigh) {
    constexpr int kMostRounds = 6;
    for (int round = 1;; ++round) {
      adapt();
      const bool found = measure(grade, weigh);
      if (dimensions_ == 0 || round == kMostRounds || (found && misfit() < 1.6)) return found;
    }
  }

  LatticeGrade grade() const { return grade_; }
  /// Whether so few nodes carry the mass that the density must have a sharp peak or a second mode.
  bool strained() const { return effective_ < 0.7 * std::pow(0.75, dimensions_) * count_; }
  int count() const { return count_; }
  /// The share of the mass at each node.
  Values mass() const { return mass_; }

  /// functional · node + offset, at each node.
  void evaluate(const Coefficients& functional, double offset, Buffer<double>& values) const;
  /// The greatest excess of the constraints at each node, or -∞ if there are none.
  void greatest_excess(const HalfSpaces& constraints, Buffer<double>& values) const;
  /// The product of the excesses [first, last) at each node, or 0 if one is not positive.
  void excess_product(const HalfSpaces& constraints, int first, int last,
                      Buffer<double>& values) const;

 private:
  template <class Weigh>
  bool measure(LatticeGrade grade, const Weigh& weigh) {
    choose_lattice(grade);
    weigh(mass_.data());
    return take_moments();
  }
  template <bool kProduct>
  void fold(const HalfSpaces& constraints, int first, int last, Buffer<double>& values) const;
  void choose_lattice(LatticeGrade grade);
  bool take_moments();
  /// The factor by which the density, in the quadrature's coordinates, departs from mean 0 and
  /// sd 1.
  double misfit() const;
  void adapt();

  int size_ = 0;
  int dimensions_ = 0;
  Coefficients origin_{};
  CoefficientMatrix axes_{};

  LatticeGrade grade_ = LatticeGrade::kPilot;
  int count_ = 0;
  const double* lattice_ = nullptr;
  Buffer<double> mass_;
  double effective_ = 0;
  // The density's mean and the Cholesky factor of its covariance, in the quadrature's coordinates.
  Coefficients mean_{};
  CoefficientMatrix factor_{};
};

}  // namespace locbayes
