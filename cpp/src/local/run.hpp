#pragma once

#include "data/fitted_function.hpp"
#include "local/posterior/gaussian/bulk.hpp"

namespace locbayes {

/// Some points or bins in a row, from `begin` up to `end`.
struct Run {
  Index begin, end;

  Index size() const { return end - begin; }
  template <class T>
  Span<T> of(Span<T> values) const {
    return values.subspan(begin, size());
  }
  Estimates of(const Estimates& all) const {
    return {of(all.value), of(all.sd), of(all.bandwidth), of(all.violated)};
  }
};

/// One rung at a run of points.
struct Fits {
  Neighbourhoods windows;
  Buffer<double> median, sd;

  void take(BulkPosterior& bulk, double* misfit = nullptr) {
    median.resize(windows.size());
    sd.resize(windows.size());
    bulk.fit(windows, median.data(), sd.data(), misfit);
  }
};

}  // namespace locbayes
