#include "smooth/curve/edge/bounded_tiles.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "smooth/curve/edge/bounded_fit.hpp"
#include "smooth/curve/tuning.hpp"
#include "support/parallel.hpp"

namespace locbayes::curve {
namespace {

// A degree is not tried where it loses this much to the highest in least squares, in variances.
constexpr double kGaussianScreen = 20;
// As a tile grows, a degree is dropped once it is this far behind the best, and the tile itself
// once it is this far behind the best way to split it.
constexpr double kDegreeMargin = 3;
constexpr double kSplitMargin = 3;
// A degree is tried unless the two below it have both failed to gain.
constexpr int kLookAhead = 2;

// More runs in a tile than this no longer lower the error.
double runs_for(int terms) { return 6 + 2 * terms; }

// A tile with its degree summed out.
struct DegreeMixture {
  std::size_t first;
  std::size_t extra;
  TileBasis basis;
  CoefficientPosterior shift;
  TileTotals totals;
};

// The tile that starts at one cut, as it grows a cell at a time.
struct GrowingTile {
  GrowingTile(const TileMoments& cell, double run_length)
      : moments(cell), longest_run(run_length) {}

  TileMoments moments;
  double longest_run;
  bool alive = true;
  bool short_of_points = true;  // for the highest degree
  // Degrees: those from `lowest` to `highest` are in the running, and those below `next` are
  // scored.
  int lowest = 0;
  int highest = 0;
  int next = 0;
  std::array<double, kTerms> score;
  BoundedTile tile;
  std::array<BoundedFit, kTerms> fits;

  int best() const { return std::max_element(score.begin(), score.end()) - score.begin(); }
};

// The law of θ over the degrees, which have these shares. All are taken from the least-squares fit
// of the highest.
LOCBAYES_VECTORISED CoefficientPosterior mix(const GrowingTile& growth,
                                             const std::array<double, kTerms>& share,
                                             double scale) {
  std::array<double, kTerms> dropped{};
  for (int k = 1; k <= growth.highest; ++k) dropped[k] = -growth.tile.basis.coefficient(k) / scale;
  const auto mean = [&](int degree, int k) {
    return k <= degree ? growth.fits[degree].shift.mean[k] : dropped[k];
  };
  CoefficientPosterior mixed{};
  for (int degree = growth.lowest; degree < growth.next; ++degree) {
    for (int k = 0; k < kTerms; ++k) mixed.mean[k] += share[degree] * mean(degree, k);
  }
  for (int degree = growth.lowest; degree < growth.next; ++degree) {
    for (int pair = 0; pair < pair_index(degree + 1, 0); ++pair) {
      mixed.covariance[pair] += share[degree] * growth.fits[degree].shift.covariance[pair];
    }
    std::array<double, kTerms> apart;
    LOCBAYES_UNROLL
    for (int k = 0; k < kTerms; ++k) {
      apart[k] = mean(degree, k) - mixed.mean[k];
      for (int l = 0; l <= k; ++l) {
        mixed.covariance[pair_index(k, l)] += share[degree] * apart[k] * apart[l];
      }
    }
  }
  return mixed;
}

// A fit puts the scale at 1 - slack + (terms + 1) / readings times the present one, with a variance
// of terms / readings². The sum is of these changes, weighted by their precisions.
TileTotals totals_of(const BoundedFit& fit) {
  const double readings = fit.tile->readings();
  const double precision = readings * readings / fit.terms;
  const double change = (fit.terms + 1) / readings - fit.slack;
  return {1, static_cast<double>(fit.terms), {precision * change, precision}};
}

struct BoundedSetting {
  Penalties penalties;
  double scale;
  double slope;
  double variance;
  // Whether each tile is scored at the scale that suits it best, if that is narrower. Otherwise too
  // wide a scale lets in tiles that fit badly, and they then keep it wide.
  bool own_scales;
};

class BoundedTileFits final : public TileFits {
 public:
  BoundedTileFits(EdgeSites sites, const CellRange& stretch, const std::vector<TileMoments>& cells,
                  const BoundedSetting& setting)
      : TileFits(cells.size()),
        sites_(std::move(sites)),
        setting_(setting),
        solver_(setting.scale, setting.slope),
        best_cover_(cells.size(), kNever) {
    std::vector<GrowingTile> tiles;
    tiles.reserve(cells.size());
    for (std::size_t cell = 0; cell < cells.size(); ++cell) {
      tiles.emplace_back(cells[cell], sites_.run_length[cell]);
    }
    constexpr std::size_t kUsualReach = 12;
    mixtures_.reserve(kUsualReach * cells.size());
    for (std::size_t extra = 0; extra < kReach && !tiles.empty(); ++extra) {
      if (extra > 0) grow(tiles, cells, extra);
      for (std::size_t first = 0; first < tiles.size(); ++first) {
        if (!tiles[first].alive) continue;
        const double points = stretch.cuts[first + extra + 1] - stretch.cuts[first];
        screen_degrees(tiles[first], points, sites_.rate_between(first, first + extra + 1));
      }
      while (score_next_degrees(tiles, extra)) {
      }
      for (std::size_t first = 0; first < tiles.size(); ++first) settle(tiles[first], first, extra);
      if (std::none_of(tiles.begin(), tiles.end(), [](const GrowingTile& t) { return t.alive; }))
        break;
    }
  }

  TileTotals totals(std::size_t first, std::size_t last) const override {
    TileTotals sum;
    for (const DegreeMixture& one : mixtures_) {
      if (one.first >= first && one.first < last) sum.add(one.totals, weight(one.first, one.extra));
    }
    return sum;
  }

  void spread(Averager& averager) const override {
    for (const DegreeMixture& one : mixtures_) {
      const double probability = weight(one.first, one.extra);
      if (probability < kNegligible) continue;
      averager.add(one.first, one.first + one.extra + 1, probability, one.totals.terms,
                   [&](Values x, double* f, double* variance) {
                     one.shift.evaluate(one.basis, setting_.scale, x, f, variance);
                   });
    }
  }

 private:
  // A tile inherits what is known of the tile that it has just come to contain.
  static void grow(std::vector<GrowingTile>& tiles, const std::vector<TileMoments>& cells,
                   std::size_t extra) {
    for (std::size_t first = 0; first + 1 < tiles.size(); ++first) {
      GrowingTile& tile = tiles[first];
      const GrowingTile& inside = tiles[first + 1];
      tile.alive = tile.alive && inside.alive;
      if (!tile.alive) continue;
      tile.moments.append(cells[first + extra]);
      tile.longest_run = std::max(tile.longest_run, inside.longest_run);
      tile.lowest = std::max(tile.lowest, inside.lowest);
    }
    tiles.pop_back();
  }

  void screen_degrees(GrowingTile& tile, double points, double rate) const {
    const LeastSquares fit(tile.moments);
    const auto enough_points = [&](int degree) {
      return points >= fewest_points(degree) &&
             (tile.longest_run == 1 ||
              points >= tuning::kSitesPerTerm * (degree + 1) * tile.longest_run);
    };
    const auto allowed = [&](int degree) {
      return degree < kTerms && enough_points(degree) && fit.inverse_norm[degree] > 0 &&
             setting_.penalties.degree[degree] < -kNever;
    };
    tile.short_of_points = !enough_points(kTerms - 1);
    tile.highest = 0;
    while (allowed(tile.highest + 1)) ++tile.highest;
    tile.lowest = std::min(tile.lowest, tile.highest);
    const double worst = fit.squares[tile.highest] + kGaussianScreen * setting_.variance;
    while (fit.squares[tile.lowest] > worst) ++tile.lowest;
    tile.next = tile.lowest;
    tile.score.fill(kNever);
    tile.tile = {TileBasis(tile.moments, fit, tile.highest + 1), tile.moments.x[0], rate};
  }

  bool score_next_degrees(std::vector<GrowingTile>& tiles, std::size_t extra) {
    std::size_t sites = 0;
    for (std::size_t first = 0; first < tiles.size(); ++first) {
      if (tiles[first].alive) sites += sites_.count(first, first + extra + 1);
    }
    ActiveSite* unused = room_for(picks_, sites).data();
    queue_.clear();
    for (std::size_t first = 0; first < tiles.size(); ++first) {
      GrowingTile& tile = tiles[first];
      if (!tile.alive || tile.next > tile.highest) continue;
      const bool fresh = tile.next == tile.lowest;
      if (!fresh && tile.best() + 1 < tile.next) continue;
      const int last = std::min(tile.highest, (fresh ? tile.lowest : tile.best()) + kLookAhead);
      const Span<const ActiveSite> picks =
          sites_.pick(first, first + extra + 1, runs_for(last + 1), unused);
      unused += picks.size();
      for (; tile.next <= last; ++tile.next) {
        BoundedFit& fit = *queue_.emplace_back(&tile.fits[tile.next]);
        fit.tile = &tile.tile;
        fit.picks = picks;
        fit.terms = tile.next + 1;
      }
    }
    solver_.solve(queue_);
    for (GrowingTile& tile : tiles) {
      for (int degree = tile.lowest; tile.alive && degree < tile.next; ++degree) {
        if (tile.score[degree] == kNever) tile.score[degree] = score(tile.fits[degree]);
      }
    }
    return !queue_.empty();
  }

  double score(const BoundedFit& fit) const {
    double log_evidence = fit.log_evidence;
    if (setting_.own_scales) {
      // The peak of (slack - s)^terms / (1 - s)^readings over the shrinkage s ≥ 0
      const double ratio = std::max(fit.tile->readings() * fit.slack / fit.terms, 1.0);
      log_evidence += fit.terms * (ratio - 1 - simd::log(ratio));
    }
    return log_evidence / setting_.penalties.temperature - setting_.penalties.degree[fit.terms - 1];
  }

  void settle(GrowingTile& tile, std::size_t first, std::size_t extra) {
    double split = kNever;
    for (std::size_t left = 0; left < extra; ++left) {
      split = std::max(split,
                       best_cover_(first, left) + best_cover_(first + left + 1, extra - left - 1));
    }
    // The rate of cuts, which the search adds, is about e⁻² for each.
    best_cover_(first, extra) = split -= setting_.penalties.tile + 2;
    if (!tile.alive) return;
    const double most = tile.score[tile.best()];
    std::array<double, kTerms> share{};
    double total = 0;
    for (int degree = tile.lowest; degree < tile.next; ++degree) {
      total += share[degree] = simd::exp(tile.score[degree] - most);
    }
    TileTotals totals;
    for (int degree = tile.lowest; degree < tile.next; ++degree) {
      totals.add(totals_of(tile.fits[degree]), share[degree] /= total);
    }
    mixtures_.push_back({first, extra, tile.tile.basis, mix(tile, share, setting_.scale), totals});
    weight(first, extra) = most + simd::log(total);
    best_cover_(first, extra) = std::max(split, weight(first, extra));
    while (tile.score[tile.lowest] < most - kDegreeMargin) ++tile.lowest;
    tile.alive = tile.short_of_points || weight(first, extra) > split - kSplitMargin;
  }

  EdgeSites sites_;
  BoundedSetting setting_;
  BoundedSolver solver_;
  TileTable best_cover_;  // the log weight of the best tiling of each tile's cells
  std::vector<DegreeMixture> mixtures_;
  // Of the degrees that are being scored
  Buffer<ActiveSite> picks_;
  std::vector<BoundedFit*> queue_;
};

}  // namespace

BoundedTiles::BoundedTiles(const DistinctRows& series, EdgeLimits limits, const CubicPath& pilot,
                           double variance, int threads)
    : series_(series, threads),
      limits_(std::move(limits)),
      variance_(variance),
      pilot_(series.size()) {
  set_scale(limits_.scale);
  BoundedTiles::follow(pilot, threads);
}

// A stated scale that is off by a few percent, either way, would shatter the tiles. So it is fitted
// all the same, up to a limit: scatter far beyond it is detail, as the caller asked.
void BoundedTiles::set_scale(double scale) {
  const double stated = limits_.stated_scale;
  limits_.scale = stated > 0 ? std::min(scale, 1.5 * stated) : scale;
}

double BoundedTiles::unused_variance() const {
  const double room = std::max(limits_.stated_scale - limits_.scale, 0.0);
  return room * room / 3;
}

// Cuts are spaced more widely where they cost most: between two constraints, above all on a long
// series.
SearchPlan BoundedTiles::plan() const {
  const bool one_sided = limits_.sides.size() == 1;
  const bool is_long = series_.size() > 20'000;
  return {tuning::kTemperature, tuning::kEdgeTilePenalty,
          /*degree_penalty=*/
          one_sided ? tuning::kOneSidedDegreePenalty : tuning::kTwoSidedDegreePenalty,
          /*early_share=*/one_sided ? 0.32 : (is_long ? 0.42 : 0.46),
          /*last_share=*/is_long && !one_sided ? 0.27 : 0.18,
          /*most_share=*/one_sided || is_long ? 1 : 0.22,
          /*most_rounds=*/5,
          /*needs_pilot=*/true};
}

// The variance of a tile falls as (terms / weight)², not as terms / weight. With one constraint the
// posterior has a long tail, which a normal band must be wider to cover.
Information BoundedTiles::information() const {
  const double slope = tuning::kEdgeInformation / (limits_.scale * limits_.scale);
  if (limits_.sides.size() == 1) return {1 / variance_, slope, 1, tuning::kOneSidedTailInflation};
  return {1 / variance_, 2 * slope, tuning::kTwoSidedVarianceLeft, 1};
}

std::unique_ptr<TileFits> BoundedTiles::fit(const CellRange& stretch, const Penalties& penalties,
                                            bool last_round) const {
  return std::make_unique<BoundedTileFits>(
      EdgeSites(series_, limits_, pilot_, stretch), stretch, series_.cell_moments(stretch.cuts),
      BoundedSetting{penalties, limits_.scale, limits_.slope, variance_,
                     tuning::kProfilesScale && limits_.scale_is_fitted && !last_round});
}

// Too wide a scale costs little, and too narrow a one shatters the tiles. So the scale comes down
// from above, and stops a few standard errors short. A stated scale stands unless the data rule it
// out.
bool BoundedTiles::rescale(const TileTotals& totals) {
  constexpr double kErrorsNarrow = 2;
  constexpr double kErrorsWide = 5;  // the scale's posterior has a long upper tail
  constexpr double kLargestChange = 0.3;
  if (!limits_.scale_is_fitted) return false;
  const double error = 1 / std::sqrt(totals.scale.weight);
  const double estimate = totals.scale.value / totals.scale.weight;
  const double change = estimate + std::min(tuning::kScaleMargin * error, kLargestChange / 2);
  const double before = limits_.scale;
  const double excess = (limits_.stated_scale / before - 1 - estimate) / error;
  const bool stands = limits_.stated_scale > 0 && excess > -kErrorsNarrow && excess < kErrorsWide;
  set_scale(stands ? limits_.stated_scale
                   : before * (1 + std::clamp(change, -kLargestChange, kLargestChange)));
  return std::abs(limits_.scale / before - 1) > 5 * error;
}

void BoundedTiles::follow(const CubicPath& pilot, int threads) {
  in_chunks(pilot_.size(), threads, [&](std::size_t first, std::size_t last) {
    pilot.evaluate(series_.x.subspan(first, last - first), 1, &pilot_[first], nullptr, nullptr);
  });
}

}  // namespace locbayes::curve
