#include "local/posterior/general/integral.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/parallel.hpp"

namespace locbayes {
namespace {

// A window of fewer rows than these for each coefficient may have tails that fall as a power.
constexpr int kFewRows = 5;

// Where no force presses it against the walls, a bell touches them at 1 sd.
double share_of_bell(const Sites& sites) { return sites.form() == Likelihood::kBand ? 0.6 : 1; }

// Reflects the axes across the fibres so that the first alone moves the functional. The lattice is
// at its most even along one coordinate.
void align(const Vector& functional, int across, FibredCloud::Axes& axes) {
  FibredCloud::Point normal{};
  for (int j = 0; j < across; ++j) normal[j] = along(functional, axes[j]);
  const auto square = [&] {
    return std::inner_product(normal.begin(), normal.end(), normal.begin(), 0.0);
  };
  normal[0] += std::sqrt(square());
  const double half_square = square() / 2;
  for (int p = 0; p <= across && half_square > 0; ++p) {
    double sum = 0;
    for (int j = 0; j < across; ++j) sum += normal[j] * axes[j][p];
    for (int j = 0; j < across; ++j) axes[j][p] -= normal[j] / half_square * sum;
  }
}

}  // namespace

bool Integral::survey(Terms& terms, const Outline& bell, const Frames& window, double bound) {
  const Problem& problem = terms.problem();
  const bool many = terms.digest.count >= kFewRows * problem.size();
  // A polynomial that dives toward low readings has a posterior like a funnel.
  const bool misleads = problem.sites.proportional() ? !bell.modes.empty() : bell.modes.size() > 1;
  if (many && !misleads) {
    const Reach walls{0, 6 * share_of_bell(problem.sites)};
    condenser_.to_quadratic(terms, {bell.mean, &bell.root, {}, walls, true, true}, terms_.digest);
    if (settle(bell, window, bound) && keeps_to(bell)) return true;
  }
  terms_.digest = terms.digest;
  if (terms.digest.series.order > 2) {
    terms.write_quadratic(terms_.digest.series);
  } else {
    problem.basis.move(terms_.digest.series, bell.mean);
  }
  return settle(bell, window, bound);
}

bool Integral::settle(const Outline& bell, const Frames& window, double bound) {
  const auto& [model, cells, monomials, basis, sites, levels] = terms_.problem();
  terms_.lay_out(window, bound);
  terms_.curved.times(bell.mean.data(), terms_.readings.usual);
  factors_.clear(terms_.curved.count());
  if (terms_.curved.count() > 0) sites.curved_part().factorise(terms_.readings, factors_);
  basis.quadratic_part(terms_.digest.series, sums_);
  terms_.curved.add_sums(factors_.slope.data(), nullptr, sums_);
  pull_ = bell.pull;

  FibredCloud::Point origin{};
  FibredCloud::Axes axes{};
  for (int p = 0; p < model.size; ++p) {
    origin[p] = bell.mean[p];
    for (int q = 0; q <= p; ++q) {
      axes[model.size - 1 - p][q] = share_of_bell(sites) * bell.root.row(p)[q];
    }
  }
  monomials.reader(0, terms_.digest.frames, window, axis_);
  align(axis_, model.size - 1, axes);
  const bool powers = sites.form() == Likelihood::kGeneral || sites.proportional();
  cloud_.start(model.size, origin, axes, powers && terms_.digest.count < kFewRows * model.size);
  return cloud_.settle([&](const Nodes& run, double* log_density) { weigh(run, log_density); });
}

// Whether the cloud has stayed where the digest was condensed for.
bool Integral::keeps_to(const Bell& bell) {
  constexpr double kFurthest = 3;
  const int size = terms_.problem().size();
  axis_.assign(cloud_.origin().begin(), cloud_.origin().begin() + size);
  bool near = bell.root.distance(axis_, bell.mean) < kFurthest;
  pulled_.assign(size, 0);
  for (int j = 0; j < size; ++j) {
    axis_.assign(cloud_.axis(j).begin(), cloud_.axis(j).begin() + size);
    near &= bell.root.distance(axis_, pulled_) < kFurthest;
  }
  return near;
}

bool Integral::refine(bool for_tails) {
  // Only a window that fits very badly has so many rows left.
  const double share_of_most = terms_.curved.count() + terms_.walls.count() > 256 ? 0.25 : 1;
  return cloud_.refine([&](const Nodes& run, double* log_density) { weigh(run, log_density); },
                       for_tails ? 2 : 1, share_of_most);
}

void Integral::project(const Design& design) {
  const int size = terms_.problem().size();
  planes_.resize(size + 1);
  design.times(cloud_.origin().data(), planes_[0]);
  for (int j = 0; j < size; ++j) design.times(cloud_.axis(j).data(), planes_[j + 1]);
}

// Each slack is in units of the last axis.
void Integral::project_walls() {
  const int across = terms_.problem().size() - 1;
  project(terms_.walls);
  const double per_unit = 1 / cloud_.axis(across)[0];
  for (CoarsePlanes* walls : {&floors_, &ceilings_, &uprights_}) walls->clear(across);
  for (int i = 0; i < terms_.walls.count(); ++i) {
    CoarsePlanes& walls =
        i < terms_.first_ceiling ? floors_ : (i < terms_.first_upright ? ceilings_ : uprights_);
    walls.add(planes_, i, -per_unit * terms_.limits[i], per_unit);
  }
}

// With t = reference + d + A v, the slope becomes Aᵀ (slope - C d), and the curvature Aᵀ C A.
void Integral::project_quadratic() {
  const int size = terms_.problem().size();
  form_.clear(size);
  axis_ = terms_.digest.series.reference;
  for (int p = 0; p < size; ++p) axis_[p] = cloud_.origin()[p] - axis_[p];
  pulled_ = sums_.slope;
  sums_.add_product(-1, axis_, pulled_);
  for (int i = 0; i < size; ++i) form_.slope[i] = along(pulled_, cloud_.axis(i));
  if (terms_.digest.series.order < 2) return;
  for (int i = 0; i < size; ++i) {
    axis_.assign(cloud_.axis(i).begin(), cloud_.axis(i).begin() + size);
    pulled_.assign(size, 0);
    sums_.add_product(1, axis_, pulled_);
    for (int j = 0; j <= i; ++j) {
      form_.curvature[QuadraticForm::entry(i, j)] = along(pulled_, cloud_.axis(j));
    }
  }
}

void Integral::project_curved() {
  project(terms_.curved);
  for (std::size_t digit = 0; digit < products_.size(); ++digit) {
    products_[digit].clear(terms_.problem().size());
    for (const auto& [row, start, rate, base] : factors_.products[digit]) {
      products_[digit].add(planes_, row, start, rate);
      if (factors_.squared) products_[digit].square_last(base);
    }
  }
}

void Integral::weigh(const Nodes& run, double* log_density) {
  const Sites& sites = terms_.problem().sites;
  if (run.first == 0) {
    project_walls();
    project_quadratic();
    project_curved();
  }
  alignas(64) float low[FibredCloud::kLongestRun], high[FibredCloud::kLongestRun];
  ceilings_.least(run, 1, high);
  if (!uprights_.empty()) {
    uprights_.least(run, 1, low);
    for (int k = 0; k < run.count; ++k) high[k] = low[k] < 0 ? -CoarsePlanes::kNone : high[k];
  }
  floors_.least(run, -1, low);
  // Along a fibre the density has a peak, rises toward a wall, or is flat.
  constexpr double kSpread = 1.25, kFlat = 10, kFar = 100;
  double spread = sites.form() == Likelihood::kBand ? kFlat : kSpread;
  if (pull_ != 0) spread = kSpread / std::abs(pull_ * cloud_.axis(terms_.problem().size() - 1)[0]);
  spread = std::clamp(spread, 1e-15, 1e15);
  // A quadratic stands for its rows only so far.
  const double reach = terms_.digest.series.order < 2 ? 1e3 : (pull_ != 0 ? 25 : 12);
  cloud_.place(run, low, high,
               {static_cast<float>(pull_ != 0 ? std::copysign(kFar, pull_) : 0),
                static_cast<float>(spread), static_cast<float>(reach)});

  evaluate_form(run, form_, log_density);
  double power = factors_.power;
  for (const CoarsePlanes& product : products_) {
    product.add_log_product(run, power, log_density);
    power *= 2;
  }
  if (!factors_.has_rest) return;
  // A call of the law itself may be dear, and other batches should stay in the cache.
  const bool dear = sites.form() == Likelihood::kGeneral;
  const int rows = terms_.curved.count();
  const int used = std::min(run.count, dear ? run.count : 128);
  const int step = (dear ? 8192 : 2048) / used;
  for (int first = 0; first < rows; first += step) {
    if (first % 1024 < step) checkpoint();
    const int last = std::min(rows, first + step);
    for (int start = 0; start < run.count; start += used) {
      evaluate_planes(run.part(start, used), planes_, first, last, terms_.batch.f);
      sites.curved_part().add_rest(terms_.readings, first, last, terms_.batch, log_density + start);
    }
  }
}

}  // namespace locbayes
