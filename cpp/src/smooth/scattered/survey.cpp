#include "smooth/scattered/survey.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "support/simd.hpp"

namespace locbayes::scattered {
namespace {

// Along each axis of the grid in which points are pooled. A cut is tried between any two cells.
constexpr int kCells = 16;

struct Step {
  float gain;
  float offset;
};

// All offsets of the cut u a + v b are summed at once, one in each lane. `count` is even.
LOCBAYES_VECTORISED Step scan_offsets(const Mass* masses, std::size_t count, float u, float v,
                                      float step_share) {
  using PerCell = std::array<float, kCells>;
  PerCell offset{};
  for (int k = 0; k < kCells; ++k) offset[k] = (k + 1.0F) * (2.0F / kCells) - 1.00001F;
  offset.back() = std::numeric_limits<float>::max();
  std::array<PerCell, 2> weight{};
  std::array<PerCell, 2> pull{};
  for (std::size_t i = 0; i < count; i += 2) {
    const Mass even = masses[i];
    const Mass odd = masses[i + 1];
    const float t_even = u * even.a + v * even.b;
    const float t_odd = u * odd.a + v * odd.b;
#pragma omp simd
    for (int k = 0; k < kCells; ++k) {
      weight[0][k] += t_even < offset[k] ? even.weight : 0.0F;
      pull[0][k] += t_even < offset[k] ? even.pull : 0.0F;
      weight[1][k] += t_odd < offset[k] ? odd.weight : 0.0F;
      pull[1][k] += t_odd < offset[k] ? odd.pull : 0.0F;
    }
  }
  const float total = pull[0].back() + pull[1].back();
  PerCell gain{};
  float most = 0;
#pragma omp simd reduction(max : most)
  for (int k = 0; k < kCells; ++k) {
    const float share = weight[0][k] + weight[1][k];
    const float sum = pull[0][k] + pull[1][k] - share * total;
    gain[k] = sum * sum / (simd::min(share * (1 - share), step_share) + 1e-3F);
    most = simd::max(most, gain[k]);
  }
  int first = 0;
  while (first < kCells - 2 && gain[first] < most) ++first;
  int last = first;
  while (last < kCells - 2 && gain[last + 1] == most) ++last;
  return {most, (offset[first] + offset[last]) / 2};
}

LOCBAYES_VECTORISED void number_cells(const double* a, const double* b, std::size_t count,
                                      double* cell) {
#pragma omp simd
  for (std::size_t i = 0; i < count; ++i) {
    constexpr double kHalf = kCells / 2.0;
    constexpr double kNudge = 1 + 1e-6;  // the points of a lattice would lie on the borders
    const auto row = static_cast<int>(simd::min((a[i] + kNudge) * kHalf, kCells - 0.5));
    const auto column = static_cast<int>(simd::min((b[i] + kNudge) * kHalf, kCells - 0.5));
    cell[i] = row * kCells + column;
  }
}

LOCBAYES_VECTORISED void weigh_residuals(const double* y, const double* weight, std::size_t length,
                                         double* fit) {
#pragma omp simd
  for (std::size_t i = 0; i < length; ++i) fit[i] = weight[i] * (y[i] - fit[i]);
}

}  // namespace

void Survey::load(const Patch& patch, const TileFit& fit, const TileFit::PatchModel& model) {
  patch_ = &patch;
  rows_.reshape(kRows, patch.count());
  coefficients_ = fit.coefficients(model);
  combine(coefficients_.data(), patch.terms(), model.terms, patch.length(), rows_[kPull]);
  weigh_residuals(patch.response(model.response), patch.weight(), patch.length(), rows_[kPull]);
  total_weight_ = fit.total_weight();
  // The mean square of what the polynomial leaves of a unit step through the middle
  constexpr std::array<double, kTopDegree + 1> kLeft{0.25, 0.075, 0.06, 0.04};
  int degree = 0;
  while (patch.monomials().up_to(degree) < model.terms) ++degree;
  step_share_ = kLeft[degree];
}

bool Survey::has_pattern() const {
  constexpr std::size_t kGrowth = 4;
  std::size_t count = patch_->count();
  const double* pull = rows_[kPull];
  const double* weight = patch_->weight();
  Buffer<double> sums(2 * (count / kGrowth));
  double* pulls = sums.data();
  double* weights = pulls + count / kGrowth;
  for (count /= kGrowth; count >= 4; count /= kGrowth, pull = pulls, weight = weights) {
    double total = 0;
    double largest = 0;
    for (std::size_t k = 0, i = 0; k < count; ++k, i += kGrowth) {
      pulls[k] = (pull[i] + pull[i + 1]) + (pull[i + 2] + pull[i + 3]);
      weights[k] = (weight[i] + weight[i + 1]) + (weight[i + 2] + weight[i + 3]);
      const double square = pulls[k] * pulls[k] / weights[k];
      total += square;
      largest = simd::max(largest, square);
    }
    const auto runs = static_cast<double>(count);
    if (total > runs + 2.5 * std::sqrt(2 * runs) || largest > 2 * simd::log(runs) + 7) return true;
  }
  return false;
}

void Survey::list(const double* a, const double* b) {
  const double scale = 1 / std::sqrt(total_weight_);
  const double* weight = patch_->weight();
  masses_.resize((patch_->count() + 1) / 2 * 2);
  for (std::size_t i = 0; i < masses_.size(); ++i) {
    masses_[i] = {static_cast<float>(a[i]), static_cast<float>(b[i]),
                  static_cast<float>(weight[i] * scale * scale),
                  static_cast<float>(rows_[kPull][i] * scale)};
  }
}

void Survey::pool(int a, int b) {
  constexpr int kAll = kCells * kCells;
  if (patch_->count() <= kAll) return list(patch_->coordinate(a), patch_->coordinate(b));
  number_cells(patch_->coordinate(a), patch_->coordinate(b), patch_->count(), rows_[kScratch]);
  std::array<std::array<double, 2>, kAll> sums{};
  const double* weight = patch_->weight();
  for (std::size_t i = 0; i < patch_->count(); ++i) {
    std::array<double, 2>& sum = sums[static_cast<int>(rows_[kScratch][i])];
    sum = {sum[0] + weight[i], sum[1] + rows_[kPull][i]};
  }
  const double scale = 1 / std::sqrt(total_weight_);
  masses_.resize(kAll);
  for (int k = 0; k < kAll; ++k) {
    const int row = k / kCells;
    masses_[k] = {(2 * row + 1.0F) / kCells - 1, (2 * (k % kCells) + 1.0F) / kCells - 1,
                  static_cast<float>(sums[k][0] * scale * scale),
                  static_cast<float>(sums[k][1] * scale)};
  }
}

// Only the cut's offset is set.
Proposal Survey::best_step(double u, double v) const {
  const Step step = scan_offsets(masses_.data(), masses_.size(), static_cast<float>(u),
                                 static_cast<float>(v), static_cast<float>(step_share_));
  return {{-1, 0, {-step.offset}}, step.gain};
}

std::vector<Proposal> Survey::along_slots() {
  const int slots = patch_->monomials().slots();
  std::vector<Proposal> proposals(slots);
  for (int slot = 0; slot < slots; ++slot) {
    if (slot % 2 == 0) pool(slot, std::min(slot + 1, slots - 1));
    const Proposal step = best_step(1 - slot % 2, slot % 2);
    proposals[slot] = {{slot, 2, {step.cut.c[0], 1}}, step.gain};
  }
  return proposals;
}

Proposal Survey::in_plane(int a, int b, double turn) {
  constexpr int kAngles = 10;
  if (b < a) std::swap(a, b);
  if (patch_->monomials().slots() > 2) pool(a, b);
  Proposal best;
  for (int k = 0; k < kAngles; ++k) {
    // Half of the way round a diamond, which keeps t in [-1, 1]
    const double u = 1 - 2 * (k + turn) / kAngles;
    const double v = 1 - std::abs(u);
    const Proposal proposal = best_step(u, v);
    if (!proposal.beats(best)) continue;
    best = proposal;
    best.cut.c[1 + a] = u;
    best.cut.c[1 + b] = v;
  }
  best.cut.terms = patch_->monomials().up_to(1);
  return best;
}

Proposal Survey::across_slope() {
  const int terms = patch_->monomials().up_to(1);
  Cut cut{-1, terms, {}};
  const double square = dot(&coefficients_[1], &coefficients_[1], terms - 1);
  if (!(square > 0)) return {};
  for (int k = 1; k < terms; ++k)
    cut.c[k] = coefficients_[k] / std::copysign(1.4 * std::sqrt(square), coefficients_[1]);
  patch_->evaluate(cut, rows_[kScratch]);
  list(rows_[kScratch], rows_[kScratch]);
  const Proposal step = best_step(1, 0);
  cut.c[0] = step.cut.c[0];
  return {cut, step.gain};
}

}  // namespace locbayes::scattered
