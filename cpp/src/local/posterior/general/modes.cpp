#include "local/posterior/general/modes.hpp"

#include <algorithm>
#include <cmath>

namespace locbayes {
namespace {

// Widens the best mode's bell to the mean and covariance of the mixture.
void merge(const std::vector<Bell>& modes, Bell& bell) {
  const auto size = static_cast<int>(bell.mean.size());
  Vector covariance = bell.root.inverse(), shift(size, 0), apart(size);
  double total = 1;
  for (std::size_t k = 1; k < modes.size(); ++k) {
    const double lead = bell.log_mass - modes[k].log_mass;
    if (lead > kNegligibleMode) break;
    const double mass = std::exp(-lead);
    const Vector own = modes[k].root.inverse();
    total += mass;
    for (int p = 0, entry = 0; p < size; ++p) {
      apart[p] = modes[k].mean[p] - bell.mean[p];
      shift[p] += mass * apart[p];
      for (int q = 0; q <= p; ++q, ++entry) {
        covariance[entry] += mass * (own[entry] + apart[p] * apart[q]);
      }
    }
  }
  for (int p = 0, entry = 0; p < size; ++p) {
    bell.mean[p] += shift[p] /= total;
    for (int q = 0; q <= p; ++q, ++entry) {
      covariance[entry] = covariance[entry] / total - shift[p] * shift[q];
    }
  }
  InverseRoot root;
  root.factor(covariance, size);
  bell.root.factor(root.inverse(), size);
  bell.free = false;
}

}  // namespace

void ModeSearch::find(Terms& terms, const Outline* start, Outline& outline, double doubt) {
  const Index rows = terms.digest.count;
  std::vector<Bell>& modes = outline.modes;
  modes.clear();
  if (start != nullptr && terms.curved.count() == rows) {
    for (const Bell& mode : start->modes) {
      search_.find(terms, &mode, found_);
      keep_if_new(found_, modes);
    }
  }
  if (modes.empty()) {
    search_.find(terms, start, outline, doubt > 0);
    if (!outline.solid || !may_have_rivals(terms)) return;
    modes.push_back(outline);
    seek(terms, outline, doubt);
  } else if (12 * std::abs(rows - start->rows_at_search) > rows) {
    seek(terms, outline, doubt);
  } else {
    // Nearly the same rows have the same modes.
    outline.rows_at_search = start->rows_at_search;
  }
  std::sort(modes.begin(), modes.end(),
            [](const Bell& a, const Bell& b) { return a.log_mass > b.log_mass; });
  while (modes[0].log_mass - modes.back().log_mass > kNegligibleMode + doubt) modes.pop_back();
  static_cast<Bell&>(outline) = modes[0];
  if (modes.size() > 1 && modes[0].log_mass - modes[1].log_mass <= kNegligibleMode)
    return merge(modes, outline);
  search_.return_to(terms, outline);
}

void ModeSearch::seek(Terms& terms, Outline& outline, double doubt) {
  outline.rows_at_search = terms.digest.count;
  std::vector<Vector> starts = rivals_.find(terms);
  starts.insert(starts.begin(), outline.modes[0].mean);
  Vector values;
  for (Vector& start : starts) values.push_back(search_.ready(terms, start));
  // A start is still some way below its peak. Under the gamma law it has not begun to climb.
  const double climb = 4 * terms.problem().size() + 0.05 * terms.digest.count;
  double least = *std::max_element(values.begin(), values.end()) - kNegligibleMode - doubt - climb;
  if (terms.problem().sites.form() == Likelihood::kFamily) least = -kInfinity;
  for (std::size_t k = 1; k < starts.size(); ++k) {
    // Leaps from different starts often end at the same corner.
    const auto repeats = [&](double value) {
      return !terms.problem().sites.peaked() && std::abs(value - values[k]) < 0.02;
    };
    if (!(values[k] > least) || std::any_of(values.data(), &values[k], repeats)) continue;
    search_.climb_from(terms, starts[k], found_);
    keep_if_new(found_, outline.modes);
  }
}

void ModeSearch::keep_if_new(const Bell& mode, std::vector<Bell>& modes) const {
  const auto is_same = [&](const Bell& known) {
    return search_.sds_apart(known.mean, mode.mean) < 2;
  };
  if (mode.solid && std::none_of(modes.begin(), modes.end(), is_same)) modes.push_back(mode);
}

}  // namespace locbayes
