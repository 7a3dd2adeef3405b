// Passes a batch of points down trees, and sums what their tiles say.
#pragma once

#include <deque>
#include <vector>

#include "smooth/scattered/tree.hpp"

namespace locbayes::scattered {

class Descent {
 public:
  /// Sums over the tiles of their say, and of their say times each of the others. Values are
  /// measured from the process. A log width follows for each axis, if any were given.
  enum Sum { kSay, kValue, kSquare, kWithin, kLogWidths };

  /// Takes `count` points of the point set from `first`. The process has a value and a variance at
  /// each point of the point set, and a width along each axis. All must outlive this.
  Descent(const PointSet& locations, std::size_t first, std::size_t count,
          const Monomials& monomials, const double* process, const double* process_variance,
          Values process_widths);

  void add(const Tree& tree, double copies);
  const double* sums(std::size_t point) const { return &sums_[(point - first_) * stride_]; }

 private:
  // The points that reach a node: with what weight if all cuts are sharp, and if all are ramps
  struct Visitors {
    Buffer<Index> points;
    Buffer<double> sharp;
    Buffer<double> soft;
    std::size_t count = 0;
  };
  // What one tile says of one point
  struct Voice {
    Index point;
    Index tile;
    double sharp, soft, value, square, within;
  };
  // What a whole tree says of one point if its cuts are sharp, each times the say
  struct Anchor {
    double say, value, within;
    double strictness;  // 1 / the squared difference from `value` at which agreement ends
  };

  Visitors& visitors(std::size_t place);
  void visit(const Tree& tree, std::size_t index, const Visitors& here, std::size_t unused);
  void hear(const Node& node, const Visitors& here);

  const PointSet& locations_;
  std::size_t first_;
  const double* process_;
  const double* process_variance_;
  Values process_widths_;
  Patch patch_;
  Matrix results_;
  std::deque<Visitors> stack_;
  Buffer<Voice> voices_;
  std::vector<double> log_widths_;  // of each tile heard
  std::vector<Anchor> anchors_;
  std::size_t stride_;
  std::vector<double> sums_;
};

}  // namespace locbayes::scattered
