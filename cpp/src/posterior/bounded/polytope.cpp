#include "posterior/bounded/polytope.hpp"

#include <algorithm>
#include <cmath>

namespace locbayes {

void Polytope::set_window(const Neighbourhood& window, double bound) {
  window_ = window;
  bound_ = bound;
  frame_ = frame_of_rows(sample_, window.first, window.last);
  readers_ = locbayes::readers(size_, frame_, window.frame());
  if (!lists_all()) return;
  all_rows_.clear();
  for (Index i = window.first; i < window.last; ++i) all_rows_.push_back(rule_(sample_, i));
}

void Polytope::find_centre(double good_enough) { optimise(std::nullopt, good_enough); }

bool Polytope::find_lowest(const Coefficients& cost) { return optimise(cost, -kInfinity); }

const std::vector<Limits>& Polytope::rows_within(double margin) {
  return lists_all() ? all_rows_
                     : sieve_for(margin).near(found_, margin, window_.first, window_.last);
}

Sieve& Polytope::sieve_for(double margin) {
  return sieves_.try_emplace(std::ilogb(margin) / 2, sample_, rule_, size_).first->second;
}

// The optimum over the rows within a margin of the last one is the optimum over all rows, if it
// has moved by less than that margin.
bool Polytope::optimise(const std::optional<Coefficients>& cost, double good_enough) {
  const Index shared =
      std::min(window_.last, solved_.last) - std::max(window_.first, solved_.first);
  const bool warm = !lists_all() && shared > std::max(window_.count(), solved_.count()) / 4 * 3;
  found_.polynomial =
      warm ? reframe(found_.polynomial, size_, found_.frame, frame_) : Coefficients{};
  found_.frame = frame_;
  if (!warm) found_.slack = 0;
  double margin = warm ? margin_ : kInfinity;

  // Constraints are kept from round to round, since a thinned list may lack one that was found.
  constraints_.clear();
  constexpr int kMostRounds = 100;
  for (int round = 0; round < kMostRounds; ++round) {
    const std::optional<Reference> optimum = solve(cost, rows_within(margin), margin);
    if (!optimum) return false;
    const double moved = drift(found_, *optimum, size_);
    if (moved > margin) {
      if (optimum->slack < good_enough) return (found_.slack = optimum->slack, true);
      margin = round < kMostRounds / 2 ? 4 * margin : kInfinity;
      continue;
    }
    found_ = *optimum;
    // About 4 rows a coefficient lie this close, where the polynomial fits.
    double height = rule_.below;
    for (int p = 0; p < size_ && rule_.above == kInfinity; ++p)
      height += std::abs(found_.polynomial[p]);
    const double rounding = 1e-13 * (height + std::abs(found_.polynomial[0]));
    const double usual = 4 * size_ * height / window_.count() + rounding;
    margin_ = std::max(usual, std::min(margin, 2 * moved));
    if (lists_all() || !sieve_for(margin).thinned() || margin <= 4 * usual) break;
    margin = std::max(usual, std::min({margin, moved, 1e3 * height}) / 16);
  }
  solved_ = window_;
  return true;
}

// With no cost, maximises s under low + s ≤ f ≤ high - s. Empty if there is no solution.
std::optional<Reference> Polytope::solve(const std::optional<Coefficients>& cost,
                                         const std::vector<Limits>& rows, double margin) {
  const double furthest = found_.slack + margin;
  double largest = margin < kInfinity ? margin + std::abs(found_.polynomial[0]) : 0;
  for (const Limits& row : rows) {
    const double u = frame_(row.x);
    const double f = row.high < kInfinity ? evaluate(found_.polynomial, size_, u) : -kInfinity;
    if (f - row.low <= furthest) constraints_.add(u, 1, row.low)[size_] = -1;
    if (row.high < kInfinity && row.high - f <= furthest) {
      constraints_.add(u, -1, -row.high)[size_] = -1;
    }
    largest = std::max(largest, std::abs(row.low) + rule_.below);
  }
  for (int p = 0; p < size_ && bound_ < kInfinity; ++p) {
    const double offset = p == 0 ? rule_.offset : 0;
    for (const double side : {-1.0, 1.0})
      constraints_.add(readers_[p], side, -bound_ - side * offset);
  }

  Coefficients most_slack{};
  most_slack[size_] = -1;
  const double reach = 1e8 * (largest + (bound_ < kInfinity ? std::abs(rule_.offset) : 0));
  Vertex vertex = minimise(cost.value_or(most_slack), constraints_, cost ? size_ : size_ + 1, reach,
                           1e-14 * largest);
  if (!vertex.feasible) return std::nullopt;
  const double slack = vertex.z[size_];
  vertex.z[size_] = 0;
  return Reference{frame_, vertex.z, slack};
}

// (j + 1) P_{j+1} = (2j + 1) u P_j - j P_{j-1}, and P_j has mean square 1 / (2j + 1).
CoefficientMatrix legendre_axes(int size, double scale) {
  static const CoefficientMatrix unit = [] {
    std::array<Coefficients, kMaxCoefficients> legendre{{{1}, {0, 1}}};
    CoefficientMatrix axes{};
    for (int j = 1; j < kMaxCoefficients; ++j) {
      for (int p = 0; p < kMaxCoefficients; ++p) {
        axes[j - 1][p] = std::sqrt(2.0 * j + 1) * legendre[j][p];
        if (j + 1 == kMaxCoefficients) continue;
        const double raised = p > 0 ? legendre[j][p - 1] : 0;
        legendre[j + 1][p] = ((2 * j + 1) * raised - j * legendre[j - 1][p]) / (j + 1);
      }
    }
    return axes;
  }();
  CoefficientMatrix axes{};
  for (int j = 0; j + 1 < size; ++j) {
    for (int p = 0; p < size; ++p) axes[j][p] = scale * unit[j][p];
  }
  return axes;
}

std::vector<double> probe_points(int size) {
  const int count = size <= 2 ? size : 2 * size - 1;
  std::vector<double> points(count, 1);
  for (int k = 1; k < count; ++k) points[k] = std::cos(kPi * k / (count - 1));
  return points;
}

}  // namespace locbayes
