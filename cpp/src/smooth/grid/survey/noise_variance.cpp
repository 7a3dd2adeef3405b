#include "smooth/grid/survey/noise_variance.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "support/quantile.hpp"

namespace locbayes::grid {
namespace {

// Six in ten patches of pure noise have a colour below this.
constexpr double kVeryWhite = 1.1;

// In a white patch both bands are noise. Their mean does not depend on their ratio, so choosing
// patches by the ratio does not bias it.
double energy(const SurveyPatch& patch) {
  return patch.colour() < kVeryWhite ? patch.both : patch.high;
}

// The power at the very highest frequency. Detail can only raise it. It errs on the high side, and
// with too few whole patches it is infinite.
struct Finest {
  // Its mean share of the high band
  double share = kInfinity;
  // From its median, in units of `shape`
  double variance = kInfinity;

  Finest(const SurveyPatches& patches, const NoiseScale& shape) {
    std::vector<double> squares;
    double shares = 0;
    for (const SurveyPatch* patch : patches) {
      if (patch->count < patch->cells() || patch->fill <= 0.9) continue;
      squares.push_back(patch->finest / shape.at(patch->level));
      shares += patch->finest / patch->high;
    }
    if (squares.size() < 32) return;
    const double by_chance = std::exp(2 * 2.33 / std::sqrt(squares.size()));
    share = by_chance * shares / squares.size();
    variance = by_chance * select_median(squares) / kMedianSquare;
  }
};

// The patches, from the one with the least in its middle band
class SmoothestPatches {
 public:
  SmoothestPatches(SurveyPatches varied, const NoiseScale& shape)
      : ranked_(std::move(varied)), shape_(shape) {
    std::stable_sort(ranked_.begin(), ranked_.end(),
                     [&](const SurveyPatch* a, const SurveyPatch* b) {
                       return of(a, &SurveyPatch::middle) < of(b, &SurveyPatch::middle);
                     });
    few_ = std::min(ranked_.size(), 8 + ranked_.size() / 25);
  }

  // Over the first few
  double mean(double SurveyPatch::* band) const {
    double sum = 0;
    for (std::size_t i = 0; i < few_; ++i) sum += of(ranked_[i], band);
    return sum / few_;
  }

  // Of the mean logarithm, from twice those few to the next eight times as many
  double rise(double SurveyPatch::* band) const {
    const std::size_t first = std::min(ranked_.size(), 2 * few_);
    const std::size_t last = std::min(ranked_.size(), 10 * few_);
    double rise = 0;
    for (std::size_t i = 0; i < last && first < last; ++i) {
      const double log = std::log(of(ranked_[i], band) + 1e-30);
      rise += i < first ? -log / first : log / (last - first);
    }
    return rise;
  }

  // The fewer cells they have, the more their bands differ by chance.
  bool are_textured() const {
    double cells = 0;
    for (std::size_t i = 0; i < few_; ++i) cells += ranked_[i]->count;
    return mean(&SurveyPatch::middle) > (1.3 + 100 / cells) * mean(&SurveyPatch::high);
  }

  // Where even these are textured, noise is a floor under their highest frequencies. It lies lower
  // if their spectrum still falls at its end. And noise is the same in every patch, so there is no
  // sign of it if those frequencies rise in step with the middle ones.
  double floor() const {
    const double corner = mean(&SurveyPatch::corner);
    const double fall = std::min(corner / mean(&SurveyPatch::high) / 0.6, 1.0);
    // A few patches show no trend, and all of them may hold an edge.
    if (ranked_.size() < 2 * few_) return corner * std::max(fall * fall, 0.04);
    const double in_step = rise(&SurveyPatch::corner) / std::max(rise(&SurveyPatch::middle), 0.1);
    const double steady = std::min((0.85 - in_step - 2 / std::sqrt(ranked_.size())) / 0.35, 1.0);
    const double floor = corner * std::pow(std::max(fall * steady, 0.2), 2);
    // Under a far stronger texture there is next to nothing to gain, and something to lose.
    return floor * std::pow(std::clamp(4 * floor / mean(&SurveyPatch::middle), 0.3, 1.0), 1.5);
  }

 private:
  double of(const SurveyPatch* patch, double SurveyPatch::* band) const {
    return patch->*band / shape_.at(patch->level);
  }

  SurveyPatches ranked_;
  const NoiseScale& shape_;
  std::size_t few_;
};

}  // namespace

bool is_all_texture(const std::vector<SurveyPatch>& patches) {
  return !is_mostly_white(patches) || Finest(whitest(patches, kWhite), {}).share < 0.7;
}

// With no noise at all, edges are whiter than smooth parts. The median keeps them from counting.
double noise_variance(const std::vector<SurveyPatch>& patches, const NoiseScale& shape) {
  const SurveyPatches varied = whitest(patches, kInfinity);
  std::vector<double> all;
  for (const SurveyPatch* patch : varied) all.push_back(patch->high / shape.at(patch->level));
  const double usual = select_median(all);
  double sum = 0;
  double cells = 0;
  for (const SurveyPatch* patch : quietest(patches, kVeryWhite)) {
    sum += patch->count * std::min(energy(*patch) / shape.at(patch->level),
                                   (1.5 + 4.5 * patch->fill * patch->fill) * usual);
    cells += patch->count;
  }
  const double plain = sum / cells;
  if (!is_all_texture(patches)) return plain;
  const SmoothestPatches smoothest(varied, shape);
  if (smoothest.are_textured()) return std::min(plain, smoothest.floor());
  // Noise is as strong at the highest frequency as at any, but a photograph's own grain has been
  // through a lens or a compressor. Too large a noise wipes out detail, and too small a one only
  // forgoes a little smoothing, so where that bound bites it is taken further.
  const Finest finest(varied, shape);
  const double bound = std::max(finest.variance, 0.4 * finest.share * usual);
  const double from_smoothest =
      is_mostly_white(patches) ? plain : 1.05 * smoothest.mean(&SurveyPatch::high);
  return std::min(from_smoothest, plain * std::pow(std::clamp(bound / plain, 0.01, 1.0), 1.5));
}

double understatement(const std::vector<SurveyPatch>& patches, const NoiseScale& shape) {
  if (!is_all_texture(patches)) return 1;
  const double most =
      SmoothestPatches(whitest(patches, kInfinity), shape).mean(&SurveyPatch::corner);
  const double found = noise_variance(patches, shape);
  return found > 0 ? std::clamp(0.7 * most / found, 1.0, 200.0) : 1;
}

}  // namespace locbayes::grid
