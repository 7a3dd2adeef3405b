#include "smooth/table/design.hpp"

#include <algorithm>
#include <optional>

#include "support/parallel.hpp"

namespace locbayes::table {

TableDesign::TableDesign(const Sample& sample, const TableCoding& coding, int threads)
    : first_node(sample.dimensions), places(sample.points.size()), group{0}, variance{1} {
  // The work grows as the cube of the number of terms.
  const int most_knots = std::clamp(800 / sample.dimensions, 5, 25);
  const int most_levels = std::clamp(1000 / sample.dimensions, 8, 64);
  std::vector<std::optional<ColumnBasis>> made(sample.dimensions);
  parallel_for(made.size(), threads, [&](std::size_t k) {
    std::vector<double> values(sample.y.size());
    for (Index i = 0; i < sample.size(); ++i) values[i] = sample.point(i)[k];
    made[k].emplace(coding.columns[k], values, most_knots);
  });
  for (std::optional<ColumnBasis>& column : made) {
    if (column) columns.push_back(std::move(*column));
  }

  std::vector<Eigen::Triplet<double>> entries{{0, 0, 1.0}};
  int nodes = 1;
  std::vector<Term> kinds;
  for (std::size_t k = 0; k < width(); ++k) {
    const bool is_apart = columns[k].is_category() && columns[k].nodes() > most_levels;
    (is_apart ? apart : joint).push_back(k);
    if (is_apart) continue;
    const Eigen::MatrixXd terms = columns[k].terms(kinds);
    for (int j = 0; j < terms.cols(); ++j) {
      for (int i = 0; i < terms.rows(); ++i)
        entries.emplace_back(nodes + i, static_cast<int>(group.size()), terms(i, j));
      group.push_back(k * kTermKinds + kinds[j].kind);
      variance.push_back(kinds[j].variance);
    }
    first_node[k] = nodes;
    nodes += columns[k].nodes();
  }
  basis.resize(nodes, static_cast<Eigen::Index>(group.size()));
  basis.setFromTriplets(entries.begin(), entries.end());

  in_chunks(sample.y.size(), threads, [&](std::size_t first, std::size_t last) {
    for (std::size_t i = first; i < last; ++i)
      locate(sample.point(static_cast<Index>(i)), &places[i * width()]);
  });
}

void TableDesign::locate(const double* point, NodePlace* out) const {
  for (std::size_t k = 0; k < width(); ++k) out[k] = columns[k].place(point[k]);
}

void TableDesign::touch(const NodePlace* at, Touches& out) const {
  out.node.resize(2 * width() + 2);
  out.share.resize(2 * width() + 2);
  out.node[0] = 0;
  out.share[0] = 1;
  std::size_t count = 1;
  for (const std::size_t k : joint) {
    out.node[count] = first_node[k] + at[k].node;
    out.share[count] = 1.0 - at[k].share;
    out.node[count + 1] = out.node[count] + 1;
    out.share[count + 1] = at[k].share;
    count += at[k].share > 0 ? 2 : 1;
  }
  out.count = count;
}

}  // namespace locbayes::table
