#include "local/posterior/general/descent.hpp"

#include <algorithm>
#include <cmath>

#include "support/parallel.hpp"

namespace locbayes {
namespace {

// A fringe of so few rows is quicker to take in full.
constexpr std::size_t kSmallFringe = 32;
// Two more stages cost about as much as this many rows in the fits of windows.
constexpr std::size_t kRowsWorthStages = 512;

double largest_scale(Values values, int count) {
  double largest = 0;
  for (int i = 0; i < count; ++i) largest = simd::max(largest, std::abs(values[i]));
  return largest;
}

void append_some(Span<const Index> places, std::size_t stride, std::vector<Index>& some) {
  for (std::size_t i = 0; i < places.size(); i += stride) some.push_back(places[i]);
}

// Each row of the fringe can shift the odds of two modes by about so much.
constexpr double kLogOddsPerRow = 8;

// Until the best mode is the same for every window, nothing can be left out.
bool is_contested(const LaplaceMixture& laplace) { return laplace.modes.size() > 1; }

}  // namespace

void TreeDescent::aim(const double* centre, double width) {
  const Cells& cells = problem_.cells;
  centre_.assign(centre, centre + cells.dimensions());
  window_.resize(centre_.size());
  for (int a = 0; a < cells.dimensions(); ++a) window_[a] = {centre[a], width * cells.side(a)};
  if (width != width_) built_ = 0;
  width_ = width;
  depth_ = 0;
  if (built_ == 0) build();
}

bool TreeDescent::press_on() {
  const Cells::Branch node = stage().node;
  if (problem_.cells.is_leaf(node)) return false;
  const Cells::Branch next = node.child(problem_.cells.cut(node).is_below(centre_.data()));
  if (++depth_ == built_ || stage().node.number != next.number) build();
  return true;
}

bool TreeDescent::retreat() {
  if (checked_ == 0 || !stages_[checked_ - 1].guided) return false;
  depth_ = checked_ - 1;
  return true;
}

void TreeDescent::descend(bool until_summarised) {
  const Box& cell = stages_[ended_].cell;
  bool inside = ended_ > depth_;
  for (std::size_t a = 0; a < centre_.size(); ++a) {
    inside &= cell.low[a] <= centre_[a] && centre_[a] < cell.high[a];
  }
  if (inside) depth_ = ended_;
  while (!(until_summarised && stage().summarised()) && advance()) {
  }
  ended_ = depth_;
}

// The union and the intersection of the windows centred in a cell.
void TreeDescent::set_boxes(const Box& cell) {
  hull_ = core_ = cell;
  for (std::size_t a = 0; a < centre_.size(); ++a) {
    const double reach = problem_.cells.reach(static_cast<int>(a), width_);
    hull_.low[a] = cell.low[a] - reach;
    hull_.high[a] = cell.high[a] + reach;
    core_.low[a] = cell.high[a] - reach;
    core_.high[a] = cell.low[a] + reach;
  }
}

void TreeDescent::close_in() {
  for (std::size_t a = 0; a < centre_.size(); ++a) {
    const double reach = problem_.cells.reach(static_cast<int>(a), width_);
    hull_.low[a] = centre_[a] - reach;
    hull_.high[a] = centre_[a] + reach;
  }
  rows_.clear();
  problem_.cells.sort_out(stage().fringe, hull_, rows_);
}

void TreeDescent::build() {
  const Cells& cells = problem_.cells;
  checkpoint();
  if (depth_ == stages_.size()) stages_.emplace_back();
  built_ = depth_ + 1;
  if (depth_ <= ended_) ended_ = 0;
  ++builds_;
  Stage& stage = stages_[depth_];
  const Stage* parent = depth_ > 0 ? &stages_[depth_ - 1] : nullptr;
  stage.node = cells.root();
  stage.cell = parent != nullptr ? parent->cell : cells.bounds();
  if (parent != nullptr) {
    const Cells::AxisCut& cut = cells.cut(parent->node);
    const bool upper = cut.is_below(centre_.data());
    stage.node = parent->node.child(upper);
    (upper ? stage.cell.low : stage.cell.high)[cut.axis] = cut.at;
  }
  set_boxes(stage.cell);
  stage.settled = cells.is_leaf(stage.node);
  stage.guided = false;
  stage.table = Stage::Table::kNone;
  stage.core.count = 0;
  stage.fringe.clear();
  stage.probed.clear();

  if (parent != nullptr && parent->summarised()) {
    others_.clear();
    rows_.clear();
    cells.sort_out(parent->fringe, hull_, others_);
    cells.sort_out(others_, core_, rows_, &stage.fringe);
    if (parent->guided) cells.sort_out(parent->probed, hull_, stage.probed);
    stage.core = parent->core;
    stage.origin = parent->origin;
    stage.listed = true;
    terms_.add(rows_, stage.core);
  } else {
    bool has_core = true;
    for (std::size_t a = 0; a < centre_.size(); ++a) has_core &= core_.low[a] <= core_.high[a];
    stage.listed = has_core || stage.settled || stage.node.size() <= 16;
    if (!stage.listed) return;
    if (parent != nullptr && parent->listed) {
      cells.sort_out(parent->fringe, hull_, stage.fringe);
    } else {
      cells.find(hull_, stage.fringe);
    }
    stage.settled |= stage.fringe.size() <= kSmallCore;
    if (!has_core || !start_core(stage)) return;
  }
  if (problem_.likelihood.form() != Likelihood::kQuadratic) return guide(stage);
  tabulate(stage, nullptr);
  stage.settled |= stage.fringe.size() <= kSmallFringe;
}

bool TreeDescent::start_core(Stage& stage) {
  if (stage.fringe.size() <= kSmallCore) return false;
  rows_.clear();
  others_.clear();
  problem_.cells.sort_out(stage.fringe, core_, rows_, &others_);
  if (rows_.size() < std::max(kSmallCore, others_.size())) return false;
  frame(stage.fringe, stage.core.frames);
  // Some of the rows are enough to show that all are spread well.
  constexpr double kLeastPivot = 1e-6;
  const std::size_t stride = rows_.size() / (32 + std::size_t{4} * problem_.size()) | 1;
  stage.probed.clear();
  append_some(rows_, stride, stage.probed);
  if (least_pivot(stage.probed, stage.core.frames) < kLeastPivot &&
      least_pivot(rows_, stage.core.frames) < kLeastPivot) {
    return false;
  }
  append_some(others_, stride, stage.probed);
  stage.fringe.swap(others_);
  stage.core.clear(problem_.size());
  stage.origin = depth_;
  terms_.add(rows_, stage.core);
  return true;
}

// Forgets what the stages above have left out.
void TreeDescent::restart(Stage& stage) {
  others_.clear();
  rows_.clear();
  stage.fringe.clear();
  problem_.cells.find(hull_, others_);
  problem_.cells.sort_out(others_, core_, rows_, &stage.fringe);
  stage.core.clear(problem_.size());
  stage.origin = depth_;
  terms_.add(rows_, stage.core);
}

bool TreeDescent::has_tables() const {
  return std::any_of(stages_.begin() + stage().origin, stages_.begin() + depth_ + 1,
                     [](const Stage& above) { return above.table != Stage::Table::kNone; });
}

// Writes the summary of the core, of what the tables hold in a box, and of some of the fringe.
void TreeDescent::gather(const Box& box, Span<const Index> fringe) {
  SummaryStatistics& statistics = terms_.statistics;
  statistics = stage().core;
  others_.assign(fringe.begin(), fringe.end());
  for (std::size_t depth = stage().origin; depth <= depth_; ++depth) {
    const Stage& above = stages_[depth];
    if (above.table == Stage::Table::kSummed) above.summed.add(box, problem_.basis, statistics);
    if (above.table == Stage::Table::kStrips)
      above.strips.add(box, problem_.basis, statistics, others_);
  }
  terms_.add(others_, statistics);
}

// The box of coefficients turns with the centre, so the two fits take it at opposite corners.
void TreeDescent::fit(const Box& box, Span<const Index> fringe, const Vector& corner,
                      const LaplaceMixture* start, LaplaceMixture& laplace) {
  corner_ = window_;
  for (std::size_t a = 0; a < corner.size(); ++a) corner_[a].centre = corner[a];
  gather(box, fringe);
  terms_.lay_out(corner_, problem_.model.bound);
  search_.find(terms_, start, laplace, kLogOddsPerRow * stage().fringe.size());
}

// Tells whether the posteriors are close to normal laws.
bool TreeDescent::fit_both(Stage& stage, const LaplaceMixture* start) {
  fit(hull_, stage.fringe, stage.cell.high, start, stage.wide);
  stage.rows = terms_.statistics.count;
  if (is_contested(stage.wide)) {
    stage.narrow = stage.wide;
    return false;
  }
  fit(core_, {}, stage.cell.low, &stage.wide, stage.narrow);
  if (!stage.wide.free || !stage.narrow.free) return false;
  problem_.monomials.reader(0, stage.core.frames, corner_, reader_);
  return search_.shape(terms_, stage.narrow, reader_).is_near_normal();
}

void TreeDescent::guide(Stage& stage) {
  const LaplaceMixture* start = stage.origin < depth_ ? &stages_[depth_ - 1].wide : nullptr;
  stage.probes.clear(problem_.size());
  stage.probes.add(problem_.monomials, problem_.cells, stage.core.frames, stage.probed);
  bool normal = fit_both(stage, start);
  if (start != nullptr &&
      !(holds(stage.wide, normal, depth_) && holds(stage.narrow, normal, depth_))) {
    restart(stage);
    normal = fit_both(stage, start);
  }
  const std::size_t varying = stage.rows - terms_.statistics.count;

  const LaplaceMixture &narrow = stage.narrow, &wide = stage.wide;
  stage.guided = true;
  stage.middle = narrow.mean;
  for (int p = 0; p < problem_.size(); ++p) stage.middle[p] += (wide.mean[p] - narrow.mean[p]) / 2;
  stage.validity = {};
  if (is_contested(narrow)) {
    stage.shift = {kInfinity, 0};
    stage.settled |= stage.fringe.size() <= kSmallFringe;
    return;
  }

  // Tables hold series around one reference, so the first of them fixes it.
  if (has_tables()) {
    terms_.statistics = stage.core;
    terms_.lay_out(corner_, problem_.model.bound);
  } else {
    problem_.basis.move(stage.core.series, stage.middle);
  }
  const Vicinity vicinity = predict_vicinity(stage, normal);
  const std::size_t curved = stage.core.curved.size();
  summariser_.to_series(terms_, vicinity, stage.core);
  if (2 * stage.core.curved.size() < static_cast<std::size_t>(stage.core.count)) {
    tabulate(stage, &vicinity);
  }

  const RowLikelihoods& likelihood = problem_.likelihood;
  const bool summed = likelihood.curved() &&
                      (stage.core.curved.size() < curved || stage.table != Stage::Table::kNone);
  if (!summed) {
    stage.validity.mean = kInfinity;
    stage.validity.normal = false;
  }
  if (!likelihood.has_floors() && !likelihood.has_ceilings()) {
    stage.validity.whole = kInfinity;
    if (!summed) stage.validity.sds = kInfinity;
  }
  const SummaryStatistics& core = stage.core;
  const std::size_t left =
      core.curved.size() + core.floors.size() + core.ceilings.size() + stage.fringe.size();
  stage.settled |= varying <= kSmallFringe || left * stage.node.size() <= kRowsWorthStages;
}

// The two fits show what the fringe can do, unless its sides cancel. The last few cuts show that,
// as each moved the centre by as much as it can still move along that axis.
Vicinity TreeDescent::predict_vicinity(Stage& stage, bool normal) {
  const LaplaceMixture &narrow = stage.narrow, &wide = stage.wide;
  const bool solid = narrow.solid && wide.solid, free = narrow.free && wide.free;
  const double spread =
      std::max({spread_of(narrow), spread_of(wide), 1e-9 * problem_.likelihood.scale()});
  double drift = distance(wide.mean, stage.middle) + std::abs(wide.violation - narrow.violation);
  double sds = solid ? narrow.root.distance(wide.mean, stage.middle) : 0;
  for (std::size_t k = depth_; k > 0 && k + centre_.size() > depth_ && stages_[k - 1].guided; --k) {
    const Vector &from = stages_[k - 1].middle, &to = stages_[k].middle;
    drift = std::max(drift, distance(from, to));
    if (solid) sds = std::max(sds, narrow.root.distance(from, to));
  }
  const double drift_in_sds = drift / spread;
  const InverseRoot* root = solid ? &narrow.root : nullptr;
  const bool steady = drift_in_sds < 3;

  // A Laplace approximation that is pressed against a constraint is thin, and the constraint itself
  // moves with the window.
  if (!solid || !problem_.likelihood.peaked() || (!free && sds > 4 * std::max(drift_in_sds, 1.0))) {
    stage.shift = {stage.validity.mean = 2 * drift + 3 * spread, 0};
    stage.validity.whole = 3 * drift + 7 * spread;
    const Reach constraints{stage.validity.whole - narrow.violation, 0};
    return {stage.middle, root, {stage.validity.mean, 2}, constraints, steady, true};
  }
  // The noise of the fringe may have cancelled by chance. A Laplace approximation beside a
  // constraint has long tails.
  const double gained = narrow.root.log_determinant() - wide.root.log_determinant();
  const double by_chance = free ? std::sqrt(std::max(gained, 0.0) / 2) : 1;
  const double validity = stage.validity.sds = 1.4 * sds + 2 * by_chance + 0.5;
  stage.shift = {0, validity};
  const Reach constraints{0, validity + (free ? 3.5 : 6)};
  stage.validity.normal = normal && std::min(narrow.clearance, wide.clearance) > constraints.sds;
  return {stage.middle, root, {0, validity + 1.5}, constraints, steady, !stage.validity.normal};
}

// A null vicinity is for a law whose series is exact, with no constraints.
void TreeDescent::tabulate(Stage& stage, const Vicinity* vicinity) {
  const auto& [model, cells, monomials, basis, likelihood, levels] = problem_;
  const std::size_t centres = stage.node.size(), rows = stage.fringe.size();
  if (rows <= kSmallFringe || stage.settled) return;
  if (levels.empty()) {
    // In the plane, the corners of a fringe hold four rows for each centre.
    if (rows < 16 * centres) return;
  } else {
    constexpr double kCached = 1 << 18;
    const double bins = stage.summed.frame(levels, hull_, core_);
    const double room = std::max(kCached, 8.0 * stage.core.count) / basis.start(basis.order() + 1);
    if (bins > std::min({room, 64.0 * centres, 4.0 * rows})) return;
  }

  others_.clear();
  if (vicinity == nullptr) {
    likelihood.write_series(stage.fringe, plain_);
  } else {
    if (likelihood.curved() && (vicinity->root == nullptr || basis.order() < kHighestOrder)) return;
    terms_.statistics.clear(model.size);
    terms_.add(stage.fringe, terms_.statistics);
    terms_.lay_out(corner_, kInfinity);
    summariser_.split(terms_, *vicinity, stage.core.series.reference, stage.fringe, plain_,
                      others_);
    if (others_.size() > rows / 2) return;
  }
  stage.table = levels.empty() ? Stage::Table::kStrips : Stage::Table::kSummed;
  if (levels.empty()) {
    stage.strips.fill(cells, core_, plain_, stage.core.frames, terms_.moments, others_);
  } else {
    stage.summed.fill(levels, plain_, stage.core.frames, terms_.moments);
  }
  stage.fringe.swap(others_);
}

double TreeDescent::distance(const Vector& a, const Vector& b) {
  difference_ = a;
  for (std::size_t p = 0; p < a.size(); ++p) difference_[p] -= b[p];
  stage().probes.times(difference_.data(), values_);
  return largest_scale(values_, stage().probes.count());
}

double TreeDescent::spread_of(const LaplaceMixture& laplace) {
  if (!laplace.solid) return 0;
  stage().probes.deviations(laplace.root, values_);
  return largest_scale(values_, stage().probes.count());
}

// Against the stages above `depth`.
bool TreeDescent::holds(const LaplaceMixture& laplace, bool normal, std::size_t depth) {
  double reach = -1;
  for (std::size_t k = stage().origin; k < depth; ++k) {
    const Stage& above = stages_[k];
    const Validity& validity = above.validity;
    checked_ = k;
    if (validity.normal && !normal) return false;
    if (validity.sds < kInfinity &&
        !(above.narrow.root.distance(laplace.mean, above.middle) <= validity.sds)) {
      return false;
    }
    if (validity.mean == kInfinity && validity.whole == kInfinity) continue;
    if (reach < 0) reach = 3 * spread_of(laplace);
    const double moved = distance(laplace.mean, above.middle);
    const double eased = above.narrow.violation - laplace.violation;
    if (!(moved <= validity.mean && moved + reach + eased <= validity.whole)) return false;
  }
  return true;
}

const std::vector<Index>* TreeDescent::few_rows() {
  descend(true);
  if (stage().summarised()) return nullptr;
  close_in();
  return &rows_;
}

void TreeDescent::summarise() {
  close_in();
  if (stage().summarised()) return gather(hull_, rows_);
  terms_.statistics.clear(problem_.size());
  frame(rows_, terms_.statistics.frames);
  terms_.add(rows_, terms_.statistics);
}

void TreeDescent::take_every_row() {
  rows_.clear();
  problem_.cells.find(hull_, rows_);
  terms_.statistics.clear(problem_.size());
  terms_.add(rows_, terms_.statistics);
}

void TreeDescent::frame(Span<const Index> places, Frames& frames) {
  problem_.cells.enclose(places, box_);
  frames.resize(centre_.size());
  for (std::size_t a = 0; a < frames.size(); ++a) {
    frames[a] = Frame::spanning(box_.low[a], box_.high[a]);
  }
}

double TreeDescent::least_pivot(Span<const Index> places, const Frames& frames) {
  design_.clear(problem_.size());
  design_.add(problem_.monomials, problem_.cells, frames, places);
  values_.assign(places.size(), 1);
  moments_.clear(problem_.size());
  design_.add_sums(values_.data(), values_.data(), moments_);
  return root_.factor(moments_.curvature, problem_.size());
}

}  // namespace locbayes
