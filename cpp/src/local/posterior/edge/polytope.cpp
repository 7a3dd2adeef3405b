#include "local/posterior/edge/polytope.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace locbayes {
namespace {

constexpr int kMostRounds = 100;

}  // namespace

void Polytope::set_window(const Neighbourhood& window, double bound) {
  // Each window, and each row that it has moved by, pays for scanning so many rows.
  constexpr double kPerWindow = 8192, kPerRow = 1024, kMostSaved = 32;
  const double moved =
      std::abs(window.first - window_.first) + std::abs(window.last - window_.last);
  credit_ = std::min(credit_ + kPerWindow + kPerRow * moved, kMostSaved * window.count());
  scans_ = credit_ >= window.count();
  if (scans_) credit_ -= window.count();
  window_ = window;
  bound_ = bound;
  frame_ = frame_of_rows(sample_, window.first, window.last);
  readers_ = locbayes::readers(size_, frame_, window.frame());
  if (!lists_all()) return;
  rows_.clear();
  for (Index i = window.first; i < window.last; ++i) rows_.push_back(rule_(sample_, i));
}

void Polytope::find_centre(double good_enough) { optimise(std::nullopt, good_enough); }

bool Polytope::find_lowest(const Coefficients& cost) {
  if (!optimise(cost, -kInfinity)) return false;
  if (static_cast<int>(met_.size()) == size_) cost_edges(cost);
  return true;
}

// They are Lagrange's polynomials, pointing away from the limits.
void Polytope::cost_edges(const Coefficients& cost) {
  edge_count_ = size_;
  costed_ = window_;
  for (int j = 0; j < size_; ++j) {
    Coefficients& edge = edges_[j] = {rule_.above == kInfinity ? 1.0 : -1.0};
    for (int k = 0; k < size_; ++k) {
      if (k == j) continue;
      const double root = frame_(met_[k]);
      const double scale = 1 / (frame_(met_[j]) - root);
      for (int p = size_ - 1; p >= 0; --p) {
        edge[p] = ((p > 0 ? edge[p - 1] : 0) - root * edge[p]) * scale;
      }
    }
    reduced_costs_[j] = dot(cost, edge, size_) * window_.count();
  }
}

bool Polytope::still_lowest(const Neighbourhood& window) {
  if (edge_count_ == 0 || window.first < costed_.first || window.last < costed_.last ||
      !keeps_support(window) || !still_fits(window)) {
    return false;
  }
  const double side = rule_.above == kInfinity ? 1 : -1;
  const auto add = [&](Index row, double sign) {
    const double u = found_.frame(sample_.x[row]);
    for (int j = 0; j < size_; ++j) reduced_costs_[j] += sign * evaluate(edges_[j], size_, u);
  };
  while (costed_.first < window.first) add(costed_.first++, -side);
  while (costed_.last < window.last) add(costed_.last++, side);
  return std::all_of(reduced_costs_.begin(), reduced_costs_.begin() + size_,
                     [](double cost) { return cost >= 0; });
}

double Polytope::ridge_reach(double scale) {
  constexpr double kRise = 3, kLong = 30;
  double reach = 0;
  for (int j = 0; j < edge_count_; ++j) {
    double length = 0;
    for (int p = 0; p < size_; ++p) length += std::abs(edges_[j][p]);
    const double shortest = kLong * scale / length;
    double step = kRise * scale * costed_.count() / std::max(reduced_costs_[j], 1e-6);
    if (step <= shortest) continue;
    // Steps back to about where a row blocks the edge.
    ReferencePolynomial far = found_;
    for (int p = 0; p < size_; ++p) far.polynomial[p] += step * edges_[j][p];
    scanner_.some_below(far, -1e-3 * scale, window_.first, window_.last, blocking_);
    for (const RowLimits& row : blocking_) {
      const double rate = std::abs(evaluate(edges_[j], size_, frame_(row.x)));
      step = std::min(step, row.slack(value_at(row.x)) / rate);
    }
    if (step > shortest)
      reach = std::max(reach, step * std::abs(dot(readers_[0], edges_[j], size_)));
  }
  return reach;
}

bool Polytope::keeps_support(const Neighbourhood& window) const {
  return !met_.empty() && sample_.x[window.first] <= met_.front() &&
         met_.back() <= sample_.x[window.last - 1];
}

bool Polytope::still_fits(const Neighbourhood& window) {
  constexpr Index kMostChecked = 64;
  if (window.first < solved_.first || window.first >= fitted_last_ ||
      window.last > fitted_last_ + kMostChecked) {
    return false;
  }
  for (; fitted_last_ < window.last; ++fitted_last_) {
    const RowLimits row = rule_(sample_, fitted_last_);
    if (!(row.slack(value_at(row.x)) >= 0)) return false;
  }
  return true;
}

const Buffer<RowLimits>& Polytope::rows_within(double margin) {
  if (lists_all()) return rows_;
  if (!scans_) return near_rows_for(margin).near(found_, margin, window_.first, window_.last);
  scanner_.near(found_, margin, window_.first, window_.last, rows_);
  thin(found_, size_, rows_);
  return rows_;
}

NearRows& Polytope::near_rows_for(double margin) {
  return near_rows_.try_emplace(std::ilogb(margin) / 2, scanner_).first->second;
}

double Polytope::height() const {
  double sum = rule_.scale;
  for (int p = 0; p < size_ && rule_.scale == 0; ++p) sum += std::abs(found_.polynomial[p]);
  return sum;
}

double Polytope::usual_margin() const {
  const double rounding = 1e-13 * (height() + std::abs(found_.polynomial[0]));
  return 4 * size_ * height() / window_.count() + rounding;
}

bool Polytope::optimise(const std::optional<Coefficients>& cost, double good_enough) {
  const Index shared =
      std::min(window_.last, solved_.last) - std::max(window_.first, solved_.first);
  const bool warm = !lists_all() && shared > std::max(window_.count(), solved_.count()) / 4 * 3;
  found_ =
      warm ? ReferencePolynomial{frame_, reframe(found_.polynomial, size_, found_.frame, frame_),
                                 found_.slack}
           : ReferencePolynomial{frame_};

  // Constraints are kept from round to round, since a thinned list may lack one that was found.
  constraints_.clear();
  places_.clear();
  met_.clear();
  edge_count_ = fitted_last_ = 0;
  largest_ = rule_.scale;
  for (int p = 0; p < size_ && bound_ < kInfinity; ++p) {
    const double offset = p == 0 ? rule_.offset : 0;
    for (const double side : {-1.0, 1.0}) {
      constraints_.add(readers_[p], side, -bound_ - side * offset);
    }
  }
  const bool solved = scans_ ? optimise_by_cuts(cost, good_enough)
                             : optimise_by_lists(cost, good_enough, warm ? margin_ : kInfinity);
  if (!solved) return false;
  if (found_.slack >= good_enough) solved_ = window_;
  if (found_.slack >= 0) fitted_last_ = window_.last;
  return true;
}

// Adds the rows that the last optimum fails by most, until it fails none.
bool Polytope::optimise_by_cuts(const std::optional<Coefficients>& cost, double good_enough) {
  const Index first = window_.first, last = window_.last;
  if (!lists_all()) scanner_.some_below(found_, kInfinity, first, last, rows_);
  add_constraints(rows_, kInfinity);
  for (int round = 0; round < kMostRounds; ++round) {
    const std::optional<ReferencePolynomial> optimum = solve(cost);
    if (!optimum) return false;
    found_ = *optimum;
    if (lists_all() || found_.slack < good_enough) break;
    double rounding = largest_;
    for (const double coefficient : found_.polynomial) rounding += std::abs(coefficient);
    const double furthest = found_.slack - 1e-13 * rounding;
    scanner_.some_below(found_, furthest, first, last, rows_);
    if (rows_.empty()) break;
    add_constraints(rows_, found_.slack);
  }
  margin_ = usual_margin();
  return true;
}

// The optimum over the rows within a margin of the last one is the optimum over all rows, if it
// has moved by less than that margin.
bool Polytope::optimise_by_lists(const std::optional<Coefficients>& cost, double good_enough,
                                 double margin) {
  for (int round = 0; round < kMostRounds; ++round) {
    if (margin < kInfinity) largest_ = std::max(largest_, margin + std::abs(found_.polynomial[0]));
    add_constraints(rows_within(margin), found_.slack + margin);
    const std::optional<ReferencePolynomial> optimum = solve(cost);
    if (!optimum) return false;
    const double moved = drift(found_, *optimum, size_);
    if (moved > margin) {
      if (optimum->slack < good_enough) {
        found_.slack = optimum->slack;
        break;
      }
      margin = round < kMostRounds / 2 ? 4 * margin : kInfinity;
      continue;
    }
    found_ = *optimum;
    const double usual = usual_margin();
    margin_ = std::max(usual, std::min(margin, 2 * moved));
    if (!near_rows_for(margin).thinned() || margin <= 4 * usual) break;
    margin = std::max(usual, std::min({margin, moved, 1e3 * height()}) / 16);
  }
  return true;
}

// A row with two limits gives only those from which what was found is at most `furthest`.
void Polytope::add_constraints(const Buffer<RowLimits>& rows, double furthest) {
  for (const RowLimits& row : rows) {
    const double u = frame_(row.x);
    const bool two_sided = row.high - row.low < kInfinity;
    const double f = evaluate(found_.polynomial, size_, u);
    for (const auto& [side, limit] : {std::pair{1.0, row.low}, std::pair{-1.0, row.high}}) {
      if (std::isinf(limit)) continue;
      largest_ = std::max(largest_, std::abs(limit));
      if (two_sided && side * (f - limit) > furthest) continue;
      constraints_.add(u, side, side * limit)[size_] = -1;
      places_.push_back(row.x);
    }
  }
}

// With no cost, maximises s under low + s ≤ f ≤ high - s. Empty if there is no solution.
std::optional<ReferencePolynomial> Polytope::solve(const std::optional<Coefficients>& cost) {
  Coefficients most_slack{};
  most_slack[size_] = -1;
  const double reach = 1e8 * (largest_ + (bound_ < kInfinity ? std::abs(rule_.offset) : 0));
  Vertex vertex = minimise(cost.value_or(most_slack), constraints_, cost ? size_ : size_ + 1, reach,
                           1e-14 * largest_);
  if (!vertex.feasible) return std::nullopt;
  if (bound_ == kInfinity) {
    met_.clear();
    for (int i = 0; i < constraints_.size(); ++i) {
      const double spare = dot(constraints_.normal(i), vertex.z, size_ + 1) - constraints_.bound(i);
      if (spare <= 1e-10 * largest_) met_.push_back(places_[i]);
    }
    std::sort(met_.begin(), met_.end());
    met_.erase(std::unique(met_.begin(), met_.end()), met_.end());
  }
  const double slack = vertex.z[size_];
  vertex.z[size_] = 0;
  return ReferencePolynomial{frame_, vertex.z, slack};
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
