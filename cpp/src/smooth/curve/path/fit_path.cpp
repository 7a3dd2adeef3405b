#include "smooth/curve/path/fit_path.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "smooth/curve/path/adaptive_spline.hpp"
#include "smooth/curve/path/spline_blocks.hpp"
#include "smooth/curve/tuning.hpp"
#include "support/join.hpp"

namespace locbayes::curve {
namespace {

std::size_t first_knot_after(const Buffer<AverageKnot>& knots, std::size_t cut) {
  return std::partition_point(knots.begin(), knots.end(),
                              [&](const AverageKnot& knot) { return knot.point < cut; }) -
         knots.begin();
}

// Where the place of a jump is uncertain, the average climbs in several steps. The spline sees one
// step.
void remove_steps(const Break& jump, Buffer<AverageKnot>& knots) {
  for (std::size_t k = 0; k + 1 < jump.places.size(); ++k) {
    const Break::JumpPlace& place = jump.places[k];
    const double offset = jump.size * (place.averaged - (place.cut >= jump.cut ? 1 : 0));
    for (std::size_t j = first_knot_after(knots, place.cut);
         knots[j].point < jump.places[k + 1].cut; ++j) {
      knots[j].mean -= offset;
    }
  }
}

void list_intervals(Values x, const Break& jump, std::vector<JumpInterval>& jump_intervals) {
  Break::JumpPlace before{0, 0, 0};
  double start = 0;
  const auto add = [&](double end, double chance, const Break::JumpPlace& place) {
    jump_intervals.push_back(
        {start, end, jump.size, chance, place.drawn, place.cut >= jump.cut ? 1.0 : 0.0});
    start = end;
  };
  for (const Break::JumpPlace& place : jump.places) {
    const double gap = std::nextafter(x[place.cut - 1], kInfinity);
    if (before.cut == 0) start = gap;
    add(gap, before.averaged, before);
    // Nothing tells where between two points the jump lies.
    const double between = (before.averaged + place.averaged) / 2;
    add(position(x, place.cut), between, before);
    add(x[place.cut], between, place);
    before = place;
  }
}

}  // namespace

CubicPath fit_path(Values x, Buffer<AverageKnot> knots, const std::vector<Break>& breaks,
                   int threads) {
  std::vector<JumpInterval> jump_intervals;
  for (const Break& jump : breaks) {
    if (tuning::kRemovesSteps) remove_steps(jump, knots);
    list_intervals(x, jump, jump_intervals);
  }
  std::vector<std::size_t> pieces{0};
  for (const Break& here : breaks) pieces.push_back(first_knot_after(knots, here.cut));
  pieces.push_back(knots.size());

  const SplineBlocks blocks(pieces);
  std::vector<Buffer<Segment>> parts(blocks.size());
  blocks.each(threads, [&](std::size_t index, const SplineBlock& block) {
    const Buffer<Segment> segments =
        fit_adaptive_spline(x, {&knots[block.first], block.last - block.first});
    const auto at_knot = [&](std::size_t j) {
      return std::partition_point(segments.begin(), segments.end(), [&](const Segment& segment) {
        return j == block.last || segment.origin < x[knots[j].point];
      });
    };
    parts[index].assign(at_knot(block.keep_first), at_knot(block.keep_last));
  });
  knots = Buffer<AverageKnot>();

  CubicPath path{join(std::move(parts), threads), std::move(jump_intervals)};
  auto next = breaks.begin();
  for (std::size_t j = 1; next != breaks.end(); ++j) {
    if (path.segments[j].opens) path.segments[j].start = position(x, next++->cut);
  }
  return path;
}

}  // namespace locbayes::curve
