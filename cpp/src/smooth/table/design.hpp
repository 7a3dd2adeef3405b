// A table's columns as an additive model sees them.
#pragma once

#include <Eigen/SparseCore>
#include <array>
#include <vector>

#include "smooth/table/column_basis.hpp"

namespace locbayes::table {

/// The nodes that one point touches, rising, and how much
struct Touches {
  std::vector<int> node;
  std::vector<double> share;
  std::size_t count = 0;
};

/// Most columns are solved for together. Their nodes are numbered in turn, after node 0 for the
/// constant. A category with many levels stands apart, and is fitted to what the others leave.
struct TableDesign {
  TableDesign(const Sample& sample, const TableCoding& coding, int threads);

  std::size_t width() const { return columns.size(); }
  const NodePlace* row(std::size_t i) const { return &places[i * width()]; }
  void locate(const double* point, NodePlace* out) const;
  void touch(const NodePlace* at, Touches& out) const;

  std::vector<ColumnBasis> columns;
  std::vector<std::size_t> joint, apart;
  /// Of each column that is solved for jointly
  std::vector<int> first_node;
  /// Of each row in turn
  Buffer<NodePlace> places;

  /// The value of each term at each node. Term 0 is the constant.
  Eigen::SparseMatrix<double> basis;
  /// For each term: its prior variance is `variance` times that of its group,
  /// column · kTermKinds + kind.
  std::vector<std::size_t> group;
  std::vector<double> variance;
};

}  // namespace locbayes::table
