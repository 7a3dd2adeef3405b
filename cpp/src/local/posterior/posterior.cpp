#include "local/posterior/posterior.hpp"

#include "local/posterior/gaussian/bulk.hpp"

namespace locbayes {

std::unique_ptr<BulkPosterior> Posteriors::bulk() const { return nullptr; }

std::unique_ptr<Posteriors> make_posteriors(const Sample& sample, const Law& law,
                                            const LocalModel& model, int threads) {
  switch (law.likelihood()) {
    case Likelihood::kBand:
      return band_posteriors(sample, law, model);
    case Likelihood::kCeiling:
      return ceiling_posteriors(sample, law, model, threads);
    case Likelihood::kEdge:
      if (model.size > 1 && !model.bounded() && sample.weight.empty()) {
        return edge_posteriors(sample, law, model, threads);
      }
      [[fallthrough]];
    case Likelihood::kFamily:
    case Likelihood::kGeneral:
      return general_posteriors(sample, law, model, {1});
    case Likelihood::kQuadratic:
      break;
  }
  return quadratic_posteriors(sample, law, model, threads);
}

}  // namespace locbayes
