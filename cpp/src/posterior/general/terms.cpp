#include "posterior/general/terms.hpp"

#include <algorithm>
#include <cmath>

namespace locbayes {
namespace {

// A row's cubic term moves the mean by ℓ‴ δ² / 2 times its covariance with θ₀, where δ = stray sd,
// and it skews θ₀. Its correlation with θ₀ is about 1 / √D.
LOCBAYES_VECTORISED void quadratic_errors(int count, const Expansion& expansion, const double* sd,
                                          double stray, int size, double* error) {
  const double correlation = 1 / std::sqrt(size);
  const double cubic = correlation * (stray * stray / 2 + 0.3 / size);
  const double quartic = correlation * (stray * stray * stray / 6 + 0.05 / size);
  const double* third = expansion.third.data();
  const double* fourth = expansion.fourth.data();
#pragma omp simd
  for (int i = 0; i < count; ++i) {
    const double s = sd[i];
    error[i] = s * s * s * (cubic * std::abs(third[i]) + quartic * s * std::abs(fourth[i]));
  }
}

// The highest threshold below which the errors average at most `allowed`.
LOCBAYES_VECTORISED double error_threshold(int count, const double* error, double allowed) {
  double threshold = 1024 * allowed;
  for (int round = 0; round < 5; ++round, threshold /= 4) {
    double excess = 0;
#pragma omp simd reduction(+ : excess)
    for (int i = 0; i < count; ++i) excess += error[i] <= threshold ? error[i] - allowed : 0.0;
    if (excess <= 0) break;
  }
  return threshold;
}

LOCBAYES_VECTORISED double subtract(int count, const double* limits, double* values) {
  double least = kInfinity;
#pragma omp simd reduction(min : least)
  for (int i = 0; i < count; ++i) {
    values[i] -= limits[i];
    least = simd::min(least, values[i]);
  }
  return least;
}

void append(Span<const Index> places, std::vector<Index>& to) {
  to.insert(to.end(), places.begin(), places.end());
}

template <class Limit>
void append_limits(Span<const Index> places, const Limit& limit, Buffer<double>& to) {
  to.resize(to.size() + places.size());
  std::transform(places.begin(), places.end(), to.data() + (to.size() - places.size()), limit);
}

}  // namespace

void Digest::clear(int size) {
  count = 0;
  sums.clear(size);
  for (std::vector<Index>* places : {&curved, &floors, &ceilings}) places->clear();
}

void Terms::add(Span<const Index> places, Digest& to) {
  const Sites& sites = problem_.sites;
  to.count += static_cast<Index>(places.size());
  if (sites.has_floors()) append(places, to.floors);
  if (sites.has_ceilings()) append(places, to.ceilings);
  if (sites.curved()) return append(places, to.curved);
  constexpr std::size_t kChunk = 256;
  for (std::size_t start = 0; start < places.size(); start += kChunk) {
    const Span<const Index> chunk = places.subspan(start, std::min(kChunk, places.size() - start));
    if (!sites.quadratic(chunk, slope_, curvature_)) return;
    chunk_.clear(problem_.size());
    chunk_.add(problem_.monomials, problem_.cells, to.frames, chunk);
    chunk_.add_sums(slope_.data(), sites.peaked() ? curvature_.data() : nullptr, to.sums);
  }
}

void Terms::lay_out(const Frames& window, double bound) {
  const auto& [model, cells, monomials, sites, levels] = problem_;
  curved.clear(model.size);
  curved.add(monomials, cells, digest.frames, digest.curved);
  sites.read(digest.curved, readings);

  walls.clear(model.size);
  limits.clear();
  walls.add(monomials, cells, digest.frames, digest.floors);
  append_limits(digest.floors, [&](Index place) { return problem_.sites.floor(place); }, limits);
  if (bound < kInfinity) add_box_wall(0, 1, window, bound);
  first_ceiling = walls.count();
  walls.add(monomials, cells, digest.frames, digest.ceilings, -1);
  append_limits(
      digest.ceilings, [&](Index place) { return -problem_.sites.ceiling(place); }, limits);
  if (bound < kInfinity) add_box_wall(0, -1, window, bound);
  first_upright = walls.count();
  for (int p = 1; p < model.size && bound < kInfinity; ++p) {
    for (const double sign : {1.0, -1.0}) add_box_wall(p, sign, window, bound);
  }
}

void Terms::add_box_wall(int p, double sign, const Frames& window, double bound) {
  problem_.monomials.reader(p, digest.frames, window, reader_);
  const double scale = p == 0 ? 1 : 1 / std::sqrt(dot(reader_, reader_));
  walls.add(reader_, sign * scale);
  limits.push_back(-scale * bound - (p == 0 ? sign * problem_.sites.offset() : 0));
}

void Terms::expand(const Vector& t, Buffer<double>& sd, Expansion& result) {
  const Sites& sites = problem_.sites;
  curved.times(t.data(), f);
  // A law that is known by its values is asked inside its limits, at values that differ.
  for (int i = 0; i < curved.count() && sites.form() == Likelihood::kGeneral; ++i) {
    const Index place = digest.curved[i];
    if (sites.has_floors()) sd[i] = simd::min(sd[i], (f[i] - sites.floor(place)) / 3);
    if (sites.has_ceilings()) sd[i] = simd::min(sd[i], (sites.ceiling(place) - f[i]) / 3);
    sd[i] = simd::max(sd[i], 2e-15 * std::abs(f[i]) + 1e-12 * sites.size());
  }
  sites.expand(readings, f.data(), sd.data(), batch, result);
}

double Terms::slacks(const Vector& t, Buffer<double>& slack) const {
  walls.times(t.data(), slack);
  return subtract(walls.count(), limits.data(), slack.data());
}

Range Terms::constants() const {
  Range range;
  for (int i = 0; i < first_ceiling; ++i) range.low = simd::max(range.low, limits[i]);
  for (int i = first_ceiling; i < first_upright; ++i)
    range.high = simd::min(range.high, -limits[i]);
  return range;
}

void Terms::condense(const Vicinity& vicinity, Digest& shorter) {
  shorter.clear(problem_.size());
  shorter.frames = digest.frames;
  shorter.count = digest.count;
  shorter.sums = digest.sums;
  if (vicinity.root != nullptr && curved.count() > 0) {
    absorb(vicinity, shorter);
  } else {
    shorter.curved = digest.curved;
  }
  slacks(vicinity.centre, slack_);
  if (vicinity.margin_in_sd > 0) {
    walls.deviations(*vicinity.root, sd_);
  } else {
    sd_.assign(slack_.size(), 0);
  }
  keep_near(vicinity, 0, digest.floors, shorter.floors);
  keep_near(vicinity, first_ceiling, digest.ceilings, shorter.ceilings);
}

void Terms::absorb(const Vicinity& vicinity, Digest& shorter) {
  const int count = curved.count();
  curved.deviations(*vicinity.root, sd_);
  // Values show a kink only within their reach.
  const bool far = problem_.sites.form() == Likelihood::kGeneral && vicinity.stray > 2;
  slack_ = sd_;
  for (int i = 0; i < count && far; ++i) slack_[i] *= vicinity.stray / 2;
  expand(vicinity.centre, slack_, expansion_);
  error_.resize(count);
  quadratic_errors(count, expansion_, sd_.data(), vicinity.stray, problem_.size(), error_.data());
  // With no peak to outweigh it, a convex quadratic would swell at a cloud's furthest nodes.
  for (int i = 0; i < count && !problem_.sites.peaked(); ++i) {
    if (-expansion_.curvature[i] * sd_[i] * sd_[i] > 1e-3) error_[i] = kInfinity;
  }
  const double threshold = error_threshold(count, error_.data(), budget_ / digest.count);
  if (far) expand(vicinity.centre, sd_, expansion_);

  // Convex rows go in only if the sum stays concave, or it would have no peak.
  for (const double least_curvature : {-kInfinity, 0.0}) {
    slope_.resize(count);
    curvature_.resize(count);
    shorter.curved.resize(count);
    std::size_t kept = 0;
    for (int i = 0; i < count; ++i) {
      const double curvature = expansion_.curvature[i];
      const bool absorbed = error_[i] <= threshold && curvature >= least_curvature;
      slope_[i] = absorbed ? expansion_.slope[i] + curvature * f[i] : 0;
      curvature_[i] = absorbed ? curvature : 0;
      shorter.curved[kept] = digest.curved[i];
      kept += absorbed ? 0 : 1;
    }
    shorter.curved.resize(kept);
    shorter.sums = digest.sums;
    curved.add_sums(slope_.data(), curvature_.data(), shorter.sums);
    if (!problem_.sites.peaked() || root_.factor(shorter.sums.curvature, problem_.size()) > 0)
      return;
  }
}

void Terms::keep_near(const Vicinity& vicinity, int first, const std::vector<Index>& places,
                      std::vector<Index>& kept) {
  kept.resize(places.size());
  std::size_t count = 0;
  for (int i = first; i < first + static_cast<int>(places.size()); ++i) {
    kept[count] = i;
    count += slack_[i] <= vicinity.margin + vicinity.margin_in_sd * sd_[i] ? 1 : 0;
  }
  kept.resize(count);
  if (vicinity.thin || problem_.size() == 1) thin(kept);
  for (Index& wall : kept) wall = places[wall - first];
}

// Keeps the closest wall in each cell of a grid. A polynomial varies fastest at the edge of its
// rows, so the cells there are narrow.
void Terms::thin(std::vector<Index>& walls_kept) {
  const int axes = problem_.monomials.variables();
  constexpr int kSteps[] = {1, 64, 20, 10};
  if (axes > 3) return;
  const int steps = kSteps[axes];
  const auto cells = static_cast<std::size_t>(std::pow(steps, axes));
  // Among walls that readings set, the second closest may matter in a tail, so they are seldom
  // thinned.
  const bool level = axes == 0 || problem_.sites.form() == Likelihood::kFamily;
  if (walls_kept.size() <= (level ? cells + cells / 2 : 8 * cells)) return;
  const auto coordinate = [&](Index wall, int a) { return walls(wall, 0) * walls(wall, 1 + a); };
  std::vector<int> cell(walls_kept.size(), 0);
  for (int a = 0; a < axes; ++a) {
    const auto [low, high] =
        std::minmax_element(walls_kept.begin(), walls_kept.end(),
                            [&](Index i, Index j) { return coordinate(i, a) < coordinate(j, a); });
    const Frame frame = Frame::spanning(coordinate(*low, a), coordinate(*high, a));
    for (std::size_t k = 0; k < cell.size(); ++k) {
      const double u = frame(coordinate(walls_kept[k], a));
      const double warped = std::copysign(1 - std::sqrt(std::abs(1 - std::abs(u))), u);
      cell[k] = cell[k] * steps + std::min(static_cast<int>((1 + warped) / 2 * steps), steps - 1);
    }
  }
  std::vector<Index> closest(cells, -1);
  for (std::size_t k = 0; k < cell.size(); ++k) {
    Index& best = closest[cell[k]];
    if (best < 0 || slack_[walls_kept[k]] < slack_[best]) best = walls_kept[k];
  }
  closest.erase(std::remove(closest.begin(), closest.end(), -1), closest.end());
  walls_kept.swap(closest);
}

}  // namespace locbayes
