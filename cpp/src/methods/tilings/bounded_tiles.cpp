#include "methods/tilings/bounded_tiles.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <utility>

#include "methods/tilings/bounded_fit.hpp"
#include "support/parallel.hpp"

namespace locbayes::tilings {
namespace {

// A degree is not tried where it loses this much to the highest in least squares, in variances.
constexpr double kGaussianScreen = 20;
// As a tile grows, a degree is dropped once it is this far behind the best, and the tile itself
// once it is this far behind the best way to split it.
constexpr double kDegreeMargin = 3;
constexpr double kSplitMargin = 3;
// A degree is tried unless the two below it have both failed to gain.
constexpr int kLookAhead = 2;
// With too few sites for its terms, a polynomial slips between them.
constexpr double kSitesPerTerm = 1.5;

struct Candidate {
  std::size_t first;
  std::size_t extra;
  BoundedFit fit;
  double share = 0;  // of its tile's weight
};

// The tile that starts at one cut, as it grows a cell at a time.
struct Growth {
  Moments moments;
  double longest_run;
  bool alive = true;
  bool short_of_points = true;  // for the highest degree
  // Degrees: those from `lowest` to `highest` are in the running, and those below `next` are
  // scored.
  int lowest = 0;
  int highest = 0;
  int next = 0;
  std::array<double, kTerms> score{};

  int best() const { return std::max_element(score.begin(), score.end()) - score.begin(); }
};

struct Setting {
  Prices prices;
  double scale;
  double slope;
  double variance;
  // Whether each tile is scored at the scale that suits it best, if that is narrower. Otherwise too
  // wide a scale lets in tiles that fit badly, and they then keep it wide.
  bool own_scales;
};

class BoundedFits final : public TileFits {
 public:
  BoundedFits(Sites sites, const Stretch& stretch, const std::vector<Moments>& cells,
              const Setting& setting)
      : TileFits(cells.size()),
        sites_(std::move(sites)),
        setting_(setting),
        best_cover_(cells.size(), kNever) {
    BoundedSolver solver(setting.scale, setting.slope);
    std::vector<Growth> tiles;
    tiles.reserve(cells.size());
    for (std::size_t cell = 0; cell < cells.size(); ++cell) {
      tiles.push_back({cells[cell], sites_.run_length[cell]});
    }
    for (std::size_t extra = 0; extra < kReach && !tiles.empty(); ++extra) {
      if (extra > 0) grow(tiles, cells, extra);
      for (std::size_t first = 0; first < tiles.size(); ++first) {
        const double points = stretch.cuts[first + extra + 1] - stretch.cuts[first];
        if (tiles[first].alive) screen_degrees(tiles[first], points);
      }
      const std::size_t earlier = candidates_.size();
      while (score_next_degrees(tiles, extra, solver)) {
      }
      for (std::size_t first = 0; first < tiles.size(); ++first) settle(tiles[first], first, extra);
      for (std::size_t i = earlier; i < candidates_.size(); ++i) {
        Candidate& one = candidates_[i];
        one.share = simd::exp(tiles[one.first].score[one.fit.terms - 1] - weight(one.first, extra));
      }
      if (std::none_of(tiles.begin(), tiles.end(), [](const Growth& t) { return t.alive; })) break;
    }
  }

  // Each tile puts the scale at 1 - slack + (terms + 1) / readings times the present one, with a
  // variance of terms / readings². The sum is of these changes, weighted by their precisions.
  Tally tally(std::size_t first, std::size_t last) const override {
    Tally sum;
    for (const Candidate& one : candidates_) {
      if (one.first < first || one.first >= last) continue;
      const BoundedFit& fit = one.fit;
      const double precision = fit.readings() * fit.readings() / fit.terms;
      const double change = (fit.terms + 1) / fit.readings() - fit.slack;
      sum.add({1, static_cast<double>(fit.terms), {precision * change, precision}},
              probability(one));
    }
    return sum;
  }

  void spread(Averager& averager) const override {
    for (const Candidate& one : candidates_) {
      if (probability(one) < kNegligible / kTerms) continue;
      averager.add(one.first, one.first + one.extra + 1, probability(one), one.fit.terms,
                   [&](Values x, double* f, double* variance) {
                     one.fit.evaluate(setting_.scale, x, f, variance);
                   });
    }
  }

 private:
  double probability(const Candidate& one) const {
    return weight(one.first, one.extra) * one.share;
  }

  // A tile inherits what is known of the tile that it has just come to contain.
  static void grow(std::vector<Growth>& tiles, const std::vector<Moments>& cells,
                   std::size_t extra) {
    for (std::size_t first = 0; first + 1 < tiles.size(); ++first) {
      Growth& tile = tiles[first];
      const Growth& inside = tiles[first + 1];
      tile.alive = tile.alive && inside.alive;
      if (!tile.alive) continue;
      tile.moments.append(cells[first + extra]);
      tile.longest_run = std::max(tile.longest_run, inside.longest_run);
      tile.lowest = std::max(tile.lowest, inside.lowest);
    }
    tiles.pop_back();
  }

  void screen_degrees(Growth& tile, double points) const {
    const LeastSquares fit(tile.moments);
    const auto enough_points = [&](int degree) {
      return points >= fewest_points(degree) &&
             (tile.longest_run == 1 || points >= kSitesPerTerm * (degree + 1) * tile.longest_run);
    };
    const auto allowed = [&](int degree) {
      return degree < kTerms && enough_points(degree) && fit.inverse_norm[degree] > 0 &&
             setting_.prices.degree[degree] < -kNever;
    };
    tile.short_of_points = !enough_points(kTerms - 1);
    tile.highest = 0;
    while (allowed(tile.highest + 1)) ++tile.highest;
    tile.lowest = std::min(tile.lowest, tile.highest);
    const double worst = fit.squares[tile.highest] + kGaussianScreen * setting_.variance;
    while (fit.squares[tile.lowest] > worst) ++tile.lowest;
    tile.next = tile.lowest;
    tile.score.fill(kNever);
  }

  bool score_next_degrees(std::vector<Growth>& tiles, std::size_t extra, BoundedSolver& solver) {
    const std::size_t done = candidates_.size();
    std::vector<BoundedFit*> fits;
    for (std::size_t first = 0; first < tiles.size(); ++first) {
      Growth& tile = tiles[first];
      if (!tile.alive || tile.next > tile.highest) continue;
      const bool fresh = tile.next == tile.lowest;
      if (!fresh && tile.best() + 1 < tile.next) continue;
      const int last = std::min(tile.highest, (fresh ? tile.lowest : tile.best()) + kLookAhead);
      const LeastSquares fit(tile.moments);
      while (tile.next <= last) {
        const int terms = ++tile.next;
        candidates_.push_back(
            {first,
             extra,
             {sites_.between(first, first + extra + 1), Basis(tile.moments, fit, terms), terms,
              tile.moments.x[0], sites_.rate_between(first, first + extra + 1)}});
        fits.push_back(&candidates_.back().fit);
      }
    }
    solver.solve(std::move(fits));
    for (std::size_t i = done; i < candidates_.size(); ++i) {
      tiles[candidates_[i].first].score[candidates_[i].fit.terms - 1] = score(candidates_[i].fit);
    }
    return candidates_.size() > done;
  }

  double score(const BoundedFit& fit) const {
    double log_evidence = fit.log_evidence;
    if (setting_.own_scales) {
      // The peak of (slack - s)^terms / (1 - s)^readings over the shrinkage s ≥ 0
      const double ratio = std::max(fit.readings() * fit.slack / fit.terms, 1.0);
      log_evidence += fit.terms * (ratio - 1 - simd::log(ratio));
    }
    return log_evidence / setting_.prices.temperature - setting_.prices.degree[fit.terms - 1];
  }

  void settle(Growth& tile, std::size_t first, std::size_t extra) {
    double split = kNever;
    for (std::size_t left = 0; left < extra; ++left) {
      split = std::max(split,
                       best_cover_(first, left) + best_cover_(first + left + 1, extra - left - 1));
    }
    // The rate of cuts, which the search adds, is about e⁻² for each.
    best_cover_(first, extra) = split -= setting_.prices.tile + 2;
    if (!tile.alive) return;
    const double most = tile.score[tile.best()];
    double total = 0;
    for (const double score : tile.score) total += simd::exp(score - most);
    weight(first, extra) = most + simd::log(total);
    best_cover_(first, extra) = std::max(split, weight(first, extra));
    while (tile.score[tile.lowest] < most - kDegreeMargin) ++tile.lowest;
    tile.alive = tile.short_of_points || weight(first, extra) > split - kSplitMargin;
  }

  Sites sites_;
  Setting setting_;
  TileTable best_cover_;  // the log weight of the best tiling of each tile's cells
  std::deque<Candidate> candidates_;
};

}  // namespace

BoundedTiles::BoundedTiles(const Series& series, Limits limits, const Path& pilot, double variance,
                           int threads)
    : series_(series), limits_(std::move(limits)), variance_(variance), pilot_(series.size()) {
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

// On a long series the cuts are spaced more widely, which saves a third of the time.
Plan BoundedTiles::plan() const {
  const bool is_long = series_.size() > 20'000;
  return {/*temperature=*/1.6,
          /*tile_price=*/2.9,
          /*degree_price=*/2.4,
          /*early_share=*/is_long ? 0.38 : 0.3,
          /*last_share=*/is_long ? 0.27 : 0.18,
          /*most_rounds=*/5,
          /*needs_pilot=*/true};
}

// The variance of a tile falls as (terms / weight)², not as terms / weight. With one wall the
// posterior has a long tail, which a normal band must be wider to cover.
Information BoundedTiles::information() const {
  const double slope = 1 / (4 * limits_.scale * limits_.scale);
  if (limits_.sides.size() == 1) return {1 / variance_, slope, 1, 3};
  return {1 / variance_, 2 * slope, 0.75, 1};
}

std::unique_ptr<TileFits> BoundedTiles::fit(const Stretch& stretch, const Prices& prices,
                                            bool last_round, int threads) const {
  return std::make_unique<BoundedFits>(Sites(series_, limits_, pilot_, stretch), stretch,
                                       cell_moments(series_, stretch.cuts, threads),
                                       Setting{prices, limits_.scale, limits_.slope, variance_,
                                               limits_.scale_is_fitted && !last_round});
}

// Too wide a scale costs little, and too narrow a one shatters the tiles. So the scale comes down
// from above, and stops a few standard errors short. A stated scale stands unless the data rule it
// out.
bool BoundedTiles::rescale(const Tally& tally) {
  constexpr double kDamping = 0.85;
  constexpr double kErrorsShort = 2;
  constexpr double kErrorsWide = 5;  // the scale's posterior has a long upper tail
  constexpr double kLargestChange = 0.3;
  if (!limits_.scale_is_fitted) return false;
  const double error = 1 / std::sqrt(tally.scale.weight);
  const double estimate = tally.scale.value / tally.scale.weight;
  const double change =
      std::max(estimate, kDamping * estimate) + std::min(kErrorsShort * error, kLargestChange / 2);
  const double before = limits_.scale;
  const double excess = (limits_.stated_scale / before - 1 - estimate) / error;
  const bool stands = limits_.stated_scale > 0 && excess > -kErrorsShort && excess < kErrorsWide;
  set_scale(stands ? limits_.stated_scale
                   : before * (1 + std::clamp(change, -kLargestChange, kLargestChange)));
  return std::abs(limits_.scale / before - 1) > 5 * error;
}

void BoundedTiles::follow(const Path& pilot, int threads) {
  in_chunks(pilot_.size(), threads, [&](std::size_t first, std::size_t last) {
    pilot.evaluate(series_.x.subspan(first, last - first), 1, &pilot_[first], nullptr, nullptr);
  });
}

}  // namespace locbayes::tilings
