// The rows that fall in a window on the line.
#pragma once

#include "data/sample.hpp"
#include "support/polynomial.hpp"

namespace locbayes {

/// The closed window of side `width` around `centre`. It holds the rows [first, last).
struct Neighbourhood {
  double centre = 0;
  double width = 0;
  Index first = 0;
  Index last = 0;
  /// In several dimensions this is the centre, and only the width is set besides.
  const double* point = nullptr;

  Index count() const { return last - first; }
  /// The frame of the coefficients θ.
  Frame frame() const { return {centre, width}; }
};

/// Windows of one width around rising centres.
struct Neighbourhoods {
  Values centres;
  double width = 0;
  Buffer<Index> first;
  Buffer<Index> last;

  Index size() const { return static_cast<Index>(centres.size()); }
  Neighbourhood operator[](Index i) const { return {centres[i], width, first[i], last[i]}; }
};

/// The rounding error of x. A point this close to a window's edge counts as inside, so that a
/// change of units does not move points in or out.
double x_rounding(const Sample& sample, int axis = 0);

Neighbourhood find_neighbourhood(const Sample& sample, double centre, double width);
/// The window of half the width around the same centre.
Neighbourhood halve(const Sample& sample, const Neighbourhood& window);
void find_neighbourhoods(const Sample& sample, Values centres, double width, Neighbourhoods& found);

/// The frame in which the rows [first, last) span [-1, 1].
inline Frame frame_of_rows(const Sample& sample, Index first, Index last) {
  return Frame::spanning(sample.x[first], sample.x[last - 1]);
}

}  // namespace locbayes
