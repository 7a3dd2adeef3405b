#include "posterior/general/descent.hpp"

#include <algorithm>
#include <cmath>

#include "support/parallel.hpp"

namespace locbayes {
namespace {

// Fewer rows than these are quicker to take in full.
constexpr std::size_t kSmallCore = 96;
constexpr std::size_t kSmallFringe = 32;

double largest_size(Values values, int count) {
  double largest = 0;
  for (int i = 0; i < count; ++i) largest = simd::max(largest, std::abs(values[i]));
  return largest;
}

}  // namespace

void Descent::aim(const double* centre, double width) {
  const Cells& cells = terms_.problem().cells;
  centre_.assign(centre, centre + cells.dimensions());
  window_.resize(centre_.size());
  for (int a = 0; a < cells.dimensions(); ++a) window_[a] = {centre[a], width * cells.side(a)};
  if (width != width_) built_ = 0;
  width_ = width;
  depth_ = 0;
  if (built_ == 0) build(0);
}

bool Descent::advance() {
  if (stage().last) return false;
  const Cells::Node node = stage().node;
  const Cells::Node next = node.child(terms_.problem().cells.cut(node).is_below(centre_.data()));
  if (++depth_ == built_ || stage().node.number != next.number) build(depth_);
  return true;
}

// The union and the intersection of the windows centred in a cell.
void Descent::set_boxes(const Box& cell) {
  hull_ = core_ = cell;
  for (std::size_t a = 0; a < centre_.size(); ++a) {
    const double reach = terms_.problem().cells.reach(static_cast<int>(a), width_);
    hull_.low[a] = cell.low[a] - reach;
    hull_.high[a] = cell.high[a] + reach;
    core_.low[a] = cell.high[a] - reach;
    core_.high[a] = cell.low[a] + reach;
  }
}

void Descent::close_in() {
  box_.low = box_.high = centre_;
  set_boxes(box_);
}

void Descent::build(std::size_t depth) {
  const Problem& problem = terms_.problem();
  const Cells& cells = problem.cells;
  checkpoint();
  if (depth == stages_.size()) stages_.emplace_back();
  built_ = depth + 1;
  ++builds_;
  Stage& stage = stages_[depth];
  const Stage* parent = depth > 0 ? &stages_[depth - 1] : nullptr;
  stage.node = cells.root();
  stage.cell = parent != nullptr ? parent->cell : cells.bounds();
  if (parent != nullptr) {
    const Cells::Cut& cut = cells.cut(parent->node);
    const bool upper = cut.is_below(centre_.data());
    stage.node = parent->node.child(upper);
    (upper ? stage.cell.low : stage.cell.high)[cut.axis] = cut.at;
  }
  set_boxes(stage.cell);
  stage.last = cells.is_leaf(stage.node);
  stage.guided = stage.tabled = false;
  stage.core.count = 0;
  stage.fringe.clear();

  if (parent != nullptr && parent->digested()) {
    others_.clear();
    rows_.clear();
    cells.sort_out(parent->fringe, hull_, others_);
    cells.sort_out(others_, core_, rows_, &stage.fringe);
    stage.core = parent->core;
    stage.listed = true;
    terms_.add(rows_, stage.core);
  } else {
    bool has_core = true;
    for (std::size_t a = 0; a < centre_.size(); ++a) has_core &= core_.low[a] <= core_.high[a];
    stage.listed = has_core || stage.last || stage.node.last - stage.node.first <= 16;
    if (!stage.listed) return;
    if (parent != nullptr && parent->listed) {
      cells.sort_out(parent->fringe, hull_, stage.fringe);
    } else {
      cells.find(hull_, stage.fringe);
    }
    stage.last |= stage.fringe.size() <= kSmallCore;
    if (has_core && stage.fringe.size() > kSmallCore) start_core(depth);
    if (!stage.digested()) return;
  }
  stage.last |= stage.fringe.size() <= kSmallFringe;
  if (problem.sites.form() != Likelihood::kQuadratic) return guide(depth);
  if (!stage.last && !problem.levels.empty()) {
    stage.last = stage.tabled = table_.fill(problem, stage.core.frames, hull_, core_, stage.fringe,
                                            stage.node.last - stage.node.first);
  }
}

void Descent::start_core(std::size_t depth) {
  const Problem& problem = terms_.problem();
  Stage& stage = stages_[depth];
  rows_.clear();
  others_.clear();
  problem.cells.sort_out(stage.fringe, core_, rows_, &others_);
  if (rows_.size() < std::max<std::size_t>(kSmallCore, others_.size())) return;
  frame(stage.fringe, stage.core.frames);
  // Some of the rows are enough to show that all are spread well.
  std::vector<Index> some;
  const std::size_t stride = rows_.size() / (std::size_t{32} + std::size_t{4} * problem.size()) | 1;
  for (std::size_t i = 0; i < rows_.size(); i += stride) some.push_back(rows_[i]);
  if (firmness(some, stage.core.frames) < 1e-6 && firmness(rows_, stage.core.frames) < 1e-6) return;
  probes_.clear(problem.size());
  probes_.add(problem.monomials, problem.cells, stage.core.frames, some);
  stage.fringe.swap(others_);
  stage.core.clear(problem.size());
  terms_.add(rows_, stage.core);
}

// The box of coefficients turns with the centre, so the two fits take it at opposite corners.
void Descent::fit_core(const Stage& stage, Span<const Index> more, const Vector& corner,
                       const Outline* start, Outline& bell) {
  corner_ = window_;
  for (std::size_t a = 0; a < corner.size(); ++a) corner_[a].centre = corner[a];
  terms_.digest = stage.core;
  terms_.add(more, terms_.digest);
  terms_.lay_out(corner_, terms_.problem().model.bound);
  search_.find(terms_, start, bell);
}

void Descent::guide(std::size_t depth) {
  const Problem& problem = terms_.problem();
  Stage& stage = stages_[depth];
  const Stage* parent = depth > 0 && stages_[depth - 1].guided ? &stages_[depth - 1] : nullptr;
  stage.origin = parent != nullptr ? parent->origin : depth;
  // Each row of the fringe can shift the odds of two modes by so much. Until the best mode is the
  // same for every window, nothing can be left out.
  constexpr double kSway = 5;
  const auto is_contested = [&](const Outline& bell) {
    return bell.lead() < kNegligibleMode + kSway * stage.fringe.size();
  };
  const auto fit_both = [&] {
    fit_core(stage, stage.fringe, stage.cell.high, parent != nullptr ? &parent->wide : nullptr,
             stage.wide);
    if (is_contested(stage.wide)) {
      stage.narrow = stage.wide;
    } else {
      fit_core(stage, {}, stage.cell.low, &stage.wide, stage.narrow);
    }
  };
  fit_both();
  if (parent != nullptr && !(holds(stage.wide, depth) && holds(stage.narrow, depth))) {
    rows_.clear();
    problem.cells.find(core_, rows_);
    stage.core.clear(problem.size());
    terms_.add(rows_, stage.core);
    stage.origin = depth;
    fit_both();
  }

  const Outline& narrow = stage.narrow;
  const Outline& wide = stage.wide;
  stage.guided = true;
  stage.middle = narrow.mean;
  for (int p = 0; p < problem.size(); ++p) stage.middle[p] += (wide.mean[p] - narrow.mean[p]) / 2;
  stage.drift = distance(wide.mean, stage.middle) + std::abs(wide.violation - narrow.violation);
  stage.spread = std::max({spread_of(narrow), spread_of(wide), 1e-9 * problem.sites.size()});
  if (is_contested(narrow)) {
    stage.drift = stage.leeway = stage.margin = kInfinity;
    return;
  }
  // A posterior beside a wall has long tails, and the fringe's noise may have cancelled by chance.
  const double least = narrow.free && wide.free ? 0.2 : 1.5;
  const double by_chance = std::sqrt(0.5 * stage.fringe.size() / stage.core.count);
  const double stray = std::max({stage.drift / stage.spread, by_chance, least});
  const std::size_t curved = stage.core.curved.size();
  stage.margin = 3 * stage.drift + 7 * stage.spread;
  terms_.condense({stage.middle, narrow.solid && wide.solid ? &narrow.root : nullptr, stray,
                   stage.margin - narrow.violation, 0, stray < 3},
                  stage.core);
  stage.leeway = stage.core.curved.size() < curved ? (2.5 * stray + 0.3) * stage.spread : kInfinity;
  const bool limited = problem.sites.has_floors() || problem.sites.has_ceilings();
  if (!limited) stage.margin = kInfinity;
}

double Descent::distance(const Vector& a, const Vector& b) {
  difference_ = a;
  for (std::size_t p = 0; p < a.size(); ++p) difference_[p] -= b[p];
  probes_.times(difference_.data(), values_);
  return largest_size(values_, probes_.count());
}

double Descent::spread_of(const Outline& bell) {
  if (!bell.solid) return 0;
  probes_.deviations(bell.root, values_);
  return largest_size(values_, probes_.count());
}

// Against the stages above `depth`.
bool Descent::holds(const Outline& bell, std::size_t depth) {
  const double reach = 3 * spread_of(bell);
  for (std::size_t above = stages_[depth - 1].origin; above < depth; ++above) {
    const Stage& stage = stages_[above];
    const double moved = distance(bell.mean, stage.middle);
    const double eased = stage.narrow.violation - bell.violation;
    if (!(moved <= stage.leeway && moved + reach + eased <= stage.margin)) return false;
  }
  return true;
}

// The drift shows what the fringe can do, unless its two sides cancel. The last few cuts show that,
// as each moved the centre by as much as it can still move along that axis.
Range Descent::bracket() {
  const Problem& problem = terms_.problem();
  const std::size_t cuts = centre_.size();
  if (depth_ < cuts || !stages_[depth_ - cuts].guided) return {};
  problem.monomials.reader(0, stage().core.frames, window_, reader_);
  double error = 1.5 * stage().drift + 2 * stage().spread;
  for (std::size_t k = depth_ - cuts; k < depth_; ++k) {
    error += 1.5 * std::abs(dot(reader_, stages_[k].middle) - dot(reader_, stages_[k + 1].middle));
  }
  const double middle = dot(reader_, stage().middle) + problem.sites.offset();
  return {middle - error, middle + error};
}

const std::vector<Index>* Descent::few_rows() {
  while (!stage().digested() && advance()) {
  }
  if (stage().digested()) return nullptr;
  close_in();
  rows_.clear();
  terms_.problem().cells.sort_out(stage().fringe, hull_, rows_);
  return &rows_;
}

void Descent::digest() {
  while (advance()) {
  }
  close_in();
  if (stage().digested()) terms_.digest = stage().core;
  if (stage().tabled) return table_.add(terms_.problem(), hull_, terms_.digest);
  rows_.clear();
  terms_.problem().cells.sort_out(stage().fringe, hull_, rows_);
  if (!stage().digested()) {
    terms_.digest.clear(terms_.problem().size());
    frame(rows_, terms_.digest.frames);
  }
  terms_.add(rows_, terms_.digest);
}

void Descent::digest_in_full() {
  rows_.clear();
  terms_.problem().cells.find(hull_, rows_);
  terms_.digest.clear(terms_.problem().size());
  terms_.add(rows_, terms_.digest);
}

void Descent::frame(Span<const Index> places, Frames& frames) {
  terms_.problem().cells.enclose(places, box_);
  frames.resize(centre_.size());
  for (std::size_t a = 0; a < frames.size(); ++a) {
    frames[a] = Frame::spanning(box_.low[a], box_.high[a]);
  }
}

double Descent::firmness(Span<const Index> places, const Frames& frames) {
  const Problem& problem = terms_.problem();
  design_.clear(problem.size());
  design_.add(problem.monomials, problem.cells, frames, places);
  values_.assign(places.size(), 1);
  moments_.clear(problem.size());
  design_.add_sums(values_.data(), values_.data(), moments_);
  return root_.factor(moments_.curvature, problem.size());
}

}  // namespace locbayes
