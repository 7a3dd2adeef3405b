#include "methods/tilings/trace.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "methods/tilings/polish.hpp"

namespace locbayes::tilings {
namespace {

std::size_t first_probe_after(const std::vector<Probe>& probes, std::size_t cut) {
  return std::partition_point(probes.begin(), probes.end(),
                              [&](const Probe& probe) { return probe.point < cut; }) -
         probes.begin();
}

// Where the place of a jump is in doubt, the average climbs a staircase. The spline sees one step.
void remove_staircase(const Break& jump, std::vector<Probe>& probes) {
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

Path trace(Values x, std::vector<Probe> probes, const std::vector<Break>& breaks) {
  std::vector<Stair> stairs;
  for (const Break& jump : breaks) {
    remove_staircase(jump, probes);
    list_stairs(x, jump, stairs);
  }
  std::vector<Arc> arcs;
  std::size_t cut = 0;
  for (std::size_t piece = 0; piece <= breaks.size(); ++piece) {
    const std::size_t next = piece < breaks.size() ? breaks[piece].cut : x.size();
    const std::size_t first = first_probe_after(probes, cut);
    const std::size_t lead = arcs.size();
    polish(x, {&probes[first], first_probe_after(probes, next) - first}, arcs);
    arcs[lead].start = position(x, cut);
    cut = next;
  }
  return {std::move(arcs), std::move(stairs)};
}

}  // namespace locbayes::tilings
