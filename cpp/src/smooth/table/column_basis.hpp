// The functions of one column from which its effect is made. Each is given by its values at some
// nodes: a number's knots, between which it is linear, or a category's levels.
#pragma once

#include <Eigen/Core>
#include <cmath>
#include <vector>

#include "data/table_coding.hpp"

namespace locbayes::table {

/// A value lies at `node`, and by `share` on the way to the next.
struct NodePlace {
  int node;
  float share;
};

/// Each kind of term in a column has its own prior variance.
enum TermKind { kLinear, kParabola, kBend, kLevels, kTermKinds };

struct Term {
  TermKind kind;
  /// The factor on its kind's prior variance
  double variance;
};

class ColumnBasis {
 public:
  /// `values` are coded, one for each row.
  ColumnBasis(const ColumnCoding& coding, std::vector<double> values, int most_knots);

  bool is_category() const { return coding_.is_category; }
  int direction() const { return coding_.direction; }
  /// The last node stands for a missing number, or for a level that was not seen.
  int nodes() const { return static_cast<int>(shares_.size()); }
  NodePlace place(double value) const;
  /// The share of the rows at each node
  const Eigen::VectorXd& shares() const { return shares_; }
  /// The knots' places or the levels' codes, rising
  const std::vector<double>& points() const { return points_; }

  /// A row for each node, and a column for each term. Each has the mean 0 over the rows.
  Eigen::MatrixXd terms(std::vector<Term>& kinds) const;

 private:
  double warp(double value) const { return std::asinh((value - centre_) / knee_); }
  void place_knots(const std::vector<double>& sorted, int most_knots);

  ColumnCoding coding_;
  std::vector<double> points_;
  Eigen::VectorXd shares_;
  std::size_t distinct_ = 0;
  double centre_ = 0;
  double knee_ = 1;
};

}  // namespace locbayes::table
