#pragma once

#include <cstddef>

#include "data/sample.hpp"
#include "support/parallel.hpp"

namespace locbayes {

/// The points at which a curve is wanted, as methods need them: rising if they have one dimension,
/// and otherwise inside the data.
class Queries {
 public:
  /// Any points.
  Queries(Values x, const Sample& sample);

  /// The rows that `sample` was made from. It must outlive the result.
  static Queries at_inputs(Values x, const Sample& sample);

  /// Each point's coordinates in turn.
  Values x() const { return borrowed_ != nullptr ? borrowed_->coordinates() : x_; }
  std::size_t size() const { return x().size() / dimensions_; }
  /// Where the caller had point i.
  std::size_t caller_row(std::size_t i) const { return rows().empty() ? i : rows()[i]; }

  /// Moves results, `columns` for each point, from the order of x() to the caller's.
  template <class Vector>
  void restore_order(Vector& results, int threads, std::size_t columns = 1) const {
    const Buffer<Index>& rows = this->rows();
    if (rows.empty()) return;
    Vector restored(results.size());
    in_chunks(rows.size(), threads, [&](std::size_t first, std::size_t last) {
      for (std::size_t i = first; i < last; ++i) {
        for (std::size_t j = 0; j < columns; ++j) {
          restored[rows[i] * columns + j] = results[i * columns + j];
        }
      }
    });
    results.swap(restored);
  }

 private:
  explicit Queries(const Sample& sample) : dimensions_(sample.dimensions), borrowed_(&sample) {}

  const Buffer<Index>& rows() const { return borrowed_ != nullptr ? borrowed_->rows : rows_; }

  int dimensions_;
  const Sample* borrowed_ = nullptr;
  Buffer<double> x_;
  Buffer<Index> rows_;
};

}  // namespace locbayes
