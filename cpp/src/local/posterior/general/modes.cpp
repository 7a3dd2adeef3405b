#include "local/posterior/general/modes.hpp"

#include <algorithm>
#include <cmath>

namespace locbayes {
namespace {

// Widens the best mode's Laplace approximation to the mean and covariance of the mixture.
void merge(const std::vector<LaplaceApproximation>& modes, LaplaceApproximation& laplace) {
  const auto size = static_cast<int>(laplace.mean.size());
  Vector covariance = laplace.root.inverse(), shift(size, 0), apart(size);
  double total = 1;
  for (std::size_t k = 1; k < modes.size(); ++k) {
    const double lead = laplace.log_mass - modes[k].log_mass;
    if (lead > kNegligibleMode) break;
    const double mass = std::exp(-lead);
    const Vector own = modes[k].root.inverse();
    total += mass;
    for (int p = 0, entry = 0; p < size; ++p) {
      apart[p] = modes[k].mean[p] - laplace.mean[p];
      shift[p] += mass * apart[p];
      for (int q = 0; q <= p; ++q, ++entry) {
        covariance[entry] += mass * (own[entry] + apart[p] * apart[q]);
      }
    }
  }
  for (int p = 0, entry = 0; p < size; ++p) {
    laplace.mean[p] += shift[p] /= total;
    for (int q = 0; q <= p; ++q, ++entry) {
      covariance[entry] = covariance[entry] / total - shift[p] * shift[q];
    }
  }
  InverseRoot root;
  root.factor(covariance, size);
  laplace.root.factor(root.inverse(), size);
  laplace.free = false;
}

}  // namespace

void ModeSearch::find(PosteriorTerms& terms, const LaplaceMixture* start, LaplaceMixture& mixture,
                      double margin) {
  const Index rows = terms.statistics.count;
  std::vector<LaplaceApproximation>& modes = mixture.modes;
  modes.clear();
  if (start != nullptr && terms.curved.count() == rows) {
    for (const LaplaceApproximation& mode : start->modes) {
      search_.find(terms, &mode, found_);
      keep_if_new(found_, modes);
    }
  }
  if (modes.empty()) {
    search_.find(terms, start, mixture, margin > 0);
    if (!mixture.solid || !may_be_multimodal(terms)) return;
    modes.push_back(mixture);
    seek(terms, mixture, margin);
  } else if (12 * std::abs(rows - start->rows_at_search) > rows) {
    seek(terms, mixture, margin);
  } else {
    // Nearly the same rows have the same modes.
    mixture.rows_at_search = start->rows_at_search;
  }
  std::sort(modes.begin(), modes.end(),
            [](const LaplaceApproximation& a, const LaplaceApproximation& b) {
              return a.log_mass > b.log_mass;
            });
  while (modes[0].log_mass - modes.back().log_mass > kNegligibleMode + margin) modes.pop_back();
  static_cast<LaplaceApproximation&>(mixture) = modes[0];
  if (modes.size() > 1 && modes[0].log_mass - modes[1].log_mass <= kNegligibleMode)
    return merge(modes, mixture);
  search_.return_to(terms, mixture);
}

void ModeSearch::seek(PosteriorTerms& terms, LaplaceMixture& mixture, double margin) {
  mixture.rows_at_search = terms.statistics.count;
  std::vector<Vector> starts = multistart_.find(terms);
  starts.insert(starts.begin(), mixture.modes[0].mean);
  Vector values;
  for (Vector& start : starts) values.push_back(search_.ready(terms, start));
  // A start is still some way below its peak. Under the gamma law it has not begun to climb.
  const double climb = 4 * terms.problem().size() + 0.05 * terms.statistics.count;
  double least = *std::max_element(values.begin(), values.end()) - kNegligibleMode - margin - climb;
  if (terms.problem().likelihood.form() == Likelihood::kFamily) least = -kInfinity;
  for (std::size_t k = 1; k < starts.size(); ++k) {
    // Leaps from different starts often end at the same corner.
    const auto repeats = [&](double value) {
      return !terms.problem().likelihood.peaked() && std::abs(value - values[k]) < 0.02;
    };
    if (!(values[k] > least) || std::any_of(values.data(), &values[k], repeats)) continue;
    search_.climb_from(terms, starts[k], found_);
    keep_if_new(found_, mixture.modes);
  }
}

void ModeSearch::keep_if_new(const LaplaceApproximation& mode,
                             std::vector<LaplaceApproximation>& modes) const {
  const auto is_same = [&](const LaplaceApproximation& known) {
    return search_.sds_apart(known.mean, mode.mean) < 2;
  };
  if (mode.solid && std::none_of(modes.begin(), modes.end(), is_same)) modes.push_back(mode);
}

}  // namespace locbayes
