// Noise whose size varies along x.
#pragma once

#include <vector>

#include "data/strand.hpp"
#include "methods/recognise/residuals.hpp"

namespace locbayes::recognise {

/// A size that varies less than this is taken for steady.
constexpr double kLeastSizeRatio = 1.4;

struct SizeModel {
  /// The noise's standard deviation at weight 1, which `local` multiplies unless it is empty.
  double sd;
  std::vector<double> local;
  /// No standard deviation is below this.
  double least;

  double at(std::size_t place) const { return local.empty() ? sd : sd * local[place]; }
};

/// The standard deviation at each place, or nothing unless it clearly varies. The residuals were
/// standardised by `size`, and their noise has the correlation `phi`.
std::vector<double> find_local_size(const Strand& strand, const Residuals& residuals,
                                    const SizeModel& size, double phi, int threads);

}  // namespace locbayes::recognise
