#include "smooth/curve/path/trace.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "smooth/curve/path/polish.hpp"
#include "smooth/curve/path/spline_blocks.hpp"
#include "support/join.hpp"

namespace locbayes::curve {
namespace {

std::size_t first_probe_after(const Buffer<Probe>& probes, std::size_t cut) {
  return std::partition_point(probes.begin(), probes.end(),
                              [&](const Probe& probe) { return probe.point < cut; }) -
         probes.begin();
}

// Where the place of a jump is in doubt, the average climbs a staircase. The spline sees one step.
void remove_staircase(const Break& jump, Buffer<Probe>& probes) {
  for (std::size_t k = 0; k + 1 < jump.places.size(); ++k) {
    const Break::Place& place = jump.places[k];
    const double offset = jump.size * (place.averaged - (place.cut >= jump.cut ? 1 : 0));
    for (std::size_t j = first_probe_after(probes, place.cut);
         probes[j].point < jump.places[k + 1].cut; ++j) {
      probes[j].mean -= offset;
    }
  }
}

void list_stairs(Values x, const Break& jump, std::vector<Stair>& stairs) {
  Break::Place before{0, 0, 0};
  double start = 0;
  const auto add = [&](double end, double chance, const Break::Place& place) {
    stairs.push_back(
        {start, end, jump.size, chance, place.drawn, place.cut >= jump.cut ? 1.0 : 0.0});
    start = end;
  };
  for (const Break::Place& place : jump.places) {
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

Path trace(Values x, Buffer<Probe> probes, const std::vector<Break>& breaks, int threads) {
  std::vector<Stair> stairs;
  for (const Break& jump : breaks) {
    remove_staircase(jump, probes);
    list_stairs(x, jump, stairs);
  }
  std::vector<std::size_t> pieces{0};
  for (const Break& here : breaks) pieces.push_back(first_probe_after(probes, here.cut));
  pieces.push_back(probes.size());

  const SplineBlocks blocks(pieces);
  std::vector<Buffer<Arc>> parts(blocks.size());
  blocks.each(threads, [&](std::size_t index, const SplineBlock& block) {
    const Buffer<Arc> arcs = polish(x, {&probes[block.first], block.last - block.first});
    const auto at_probe = [&](std::size_t j) {
      return std::partition_point(arcs.begin(), arcs.end(), [&](const Arc& arc) {
        return j == block.last || arc.origin < x[probes[j].point];
      });
    };
    parts[index].assign(at_probe(block.keep_first), at_probe(block.keep_last));
  });
  probes = Buffer<Probe>();

  Path path{join(std::move(parts), threads), std::move(stairs)};
  auto next = breaks.begin();
  for (std::size_t j = 1; next != breaks.end(); ++j) {
    if (path.arcs[j].opens) path.arcs[j].start = position(x, next++->cut);
  }
  return path;
}

}  // namespace locbayes::curve
