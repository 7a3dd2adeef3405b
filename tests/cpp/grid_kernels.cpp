// The stages of Tilings on grids behind a C interface, for test_denoise_kernels.py.
#include <algorithm>
#include <array>
#include <initializer_list>
#include <vector>

#include "smooth/grid/stages/boxes.hpp"
#include "smooth/grid/stages/facets.hpp"
#include "smooth/grid/stages/nonlocal.hpp"
#include "smooth/grid/stages/wiener.hpp"

using namespace locbayes::grid;

namespace {

// Fields lie one after another, in and out.
struct Call {
  Call(const Offset* shape, std::size_t axes, float* fields) : fields(fields) {
    workspace.set_shape({shape, shape + axes});
  }

  Field in(Offset k) const {
    const Offset cells = cells_in(workspace.shape());
    return {fields + k * cells, fields + (k + 1) * cells};
  }

  void out(std::initializer_list<const Field*> results) const {
    float* next = fields;
    for (const Field* result : results) next = std::copy(result->begin(), result->end(), next);
  }

  Workspace workspace{1};
  float* fields;
};

}  // namespace

extern "C" {

// `sides` holds each side's direction and then its doublings.
void boxes(const Offset* shape, std::size_t axes, float* fields, const Offset* sides,
           std::size_t summary, double penalty, double temperature) {
  Call call(shape, axes, fields);
  BoxLattice lattice;
  for (std::size_t k = 0; k < axes; ++k, sides += axes + 1) {
    lattice.push_back({{sides, sides + axes}, static_cast<int>(sides[axes])});
  }
  BoxModel model{static_cast<BoxStatistic>(summary)};
  model.penalty = static_cast<float>(penalty);
  model.temperature = static_cast<float>(temperature);
  model.slack = 1;
  model.sharpness = 5;
  const BoxAverage result = average_boxes(call.in(0), call.in(1), model, lattice, call.workspace);
  call.out({&result.mean, &result.variance});
}

void wiener(const Offset* shape, std::size_t axes, float* fields, const Offset* sides, double trust,
            double threshold, const float* colour) {
  Call call(shape, axes, fields);
  WienerModel model{
      {sides, sides + axes}, static_cast<float>(trust), static_cast<float>(threshold)};
  model.colour.assign(colour, colour + cells_in(model.sides));
  const Filtered result =
      wiener_filter(call.in(0), call.in(1), call.in(2), call.in(3), model, call.workspace);
  call.out({&result.mean, &result.variance});
}

// The fields are the readings and then the guides of two layers, and the noise's variance.
void nonlocal(const Offset* shape, std::size_t axes, float* fields, Offset cells,
              const float* correlations, Offset group_size, double trust, double penalty) {
  Call call(shape, axes, fields);
  const Offset size = cells * cells;
  const NonlocalModel model{
      round_patch(cells),
      {{correlations, correlations + size}, {correlations + size, correlations + 2 * size}},
      group_size,
      static_cast<float>(trust),
      static_cast<float>(penalty),
      2.3};
  const std::array<Field, 4> in{call.in(0), call.in(1), call.in(2), call.in(3)};
  const std::vector<Field> changes =
      nonlocal_changes({{&in[0], &in[2]}, {&in[1], &in[3]}}, call.in(4), Field(in[0].size(), 1),
                       model, call.workspace);
  call.out({&changes[0], &changes[1]});
}

// The fields are the values, the weights, the tolerances and the slopes.
void facets(const Offset* shape, std::size_t axes, float* fields, double radius, Offset spacing,
            double slope_penalty, double ridge) {
  Call call(shape, axes, fields);
  Facets given{call.in(0), {}, call.in(1)};
  for (std::size_t axis = 0; axis < axes; ++axis) given.slopes.push_back(call.in(3 + axis));
  const FacetPass pass{
      radius, spacing, 0, static_cast<float>(slope_penalty), static_cast<float>(ridge), 1};
  const Facets result = smooth_facets(given, call.in(2), pass, call.workspace);
  call.out({&result.value, &result.slopes.front()});
}
}
