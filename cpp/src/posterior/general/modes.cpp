#include "posterior/general/modes.hpp"

#include <algorithm>
#include <cmath>

namespace locbayes {
namespace {

// Where many readings lie far from the bell, they may agree on a mode of their own.
bool may_have_rivals(const Terms& terms) {
  const Sites& sites = terms.problem().sites;
  const int count = terms.curved.count();
  if (sites.form() != Likelihood::kGeneral || count < terms.digest.count) return false;
  int far = 0;
  for (int i = 0; i < count; ++i) {
    const double z = (terms.readings.y[i] - terms.f[i]) / sites.size();
    far += terms.readings.weight[i] * z * z > 16 ? 1 : 0;
  }
  return 12 * far > count;
}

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

void ModeSearch::find(Terms& terms, const Outline* start, Outline& outline) {
  const Index rows = terms.digest.count;
  std::vector<Bell>& modes = outline.modes;
  modes.clear();
  // Nearly the same rows have the same modes.
  if (start != nullptr && !start->modes.empty() && terms.curved.count() == rows &&
      5 * std::abs(rows - start->rows_at_search) < rows) {
    outline.rows_at_search = start->rows_at_search;
    for (const Bell& mode : start->modes) {
      search_.find(terms, &mode, found_);
      keep_if_new(found_, modes);
    }
  }
  if (modes.empty()) {
    search_.find(terms, start, outline);
    if (!outline.solid || !may_have_rivals(terms)) return;
    seek(terms, outline);
  }
  std::sort(modes.begin(), modes.end(),
            [](const Bell& a, const Bell& b) { return a.log_mass > b.log_mass; });
  static_cast<Bell&>(outline) = modes[0];
  if (outline.lead() <= kNegligibleMode) return merge(modes, outline);
  search_.return_to(terms, outline);
}

// Climbs from three constants and from least squares.
void ModeSearch::seek(Terms& terms, Outline& outline) {
  const int size = terms.problem().size();
  const Readings& readings = terms.readings;
  outline.rows_at_search = terms.digest.count;
  outline.modes.push_back(outline);
  Vector start(size, 0);
  for (const double probability : {0.15, 0.5, 0.85}) {
    start[0] = readings.quantile(probability);
    if (search_.climb_from(terms, start, found_)) keep_if_new(found_, outline.modes);
  }
  QuadraticForm squares;
  squares.clear(size);
  terms.curved.add_sums(readings.y.data(), Vector(readings.count(), 1).data(), squares);
  InverseRoot root;
  root.factor(squares.curvature, size);
  root.solve(squares.slope, start);
  if (search_.climb_from(terms, start, found_)) keep_if_new(found_, outline.modes);
}

void ModeSearch::keep_if_new(const Bell& mode, std::vector<Bell>& modes) const {
  const auto is_same = [&](const Bell& known) {
    return search_.sds_apart(known.mean, mode.mean) < 2;
  };
  if (mode.solid && std::none_of(modes.begin(), modes.end(), is_same)) modes.push_back(mode);
}

}  // namespace locbayes
