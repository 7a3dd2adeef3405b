#include "smooth/scattered/tile.hpp"

#include <algorithm>
#include <cmath>

#include "support/simd.hpp"

namespace locbayes::scattered {
namespace {

constexpr double kTemperature = 1.7;
constexpr double kTermPenalty = 3;
constexpr double kProcessPenalty = 3.4;  // for each of its degrees of freedom
constexpr double kPointsPerTerm = 2;

}  // namespace

double log_weight_of(double cost) { return -cost / (2 * kTemperature); }

TileFit::TileFit(const Patch& patch, const double* weight, double count,
                 const Repertoire& repertoire)
    : level_(patch.level()) {
  const Monomials& monomials = patch.monomials();
  const int all = monomials.size();
  system_.add(patch.terms(), all + 2, weight, patch.length());
  int top = repertoire.max_degree;
  while (top > 0 && count < kPointsPerTerm * (monomials.up_to(top) - 1)) --top;
  terms_ = monomials.up_to(top);
  const std::array squares{system_[all][all], system_[all + 1][all + 1]};
  for (int k = 0; k < terms_; ++k) std::copy_n(&system_[k][all], 2, &system_[k][terms_]);
  system_.factor(terms_, terms_ + 2);

  const auto freedom = [&](const PatchModel& model) {
    return model.rank + (model.response == Patch::kOwn ? 0 : patch.spent());
  };
  dispersion_ = kInfinity;
  for (const Patch::Response response : {Patch::kOwn, Patch::kOverGaussianProcess}) {
    if (response == Patch::kOverGaussianProcess && !repertoire.process) break;
    PatchModel model{response, 0, 0, squares[response], 0};
    for (int degree = response == Patch::kOwn ? 0 : -1; degree <= top; ++degree) {
      if (degree >= 0 && model.terms == monomials.up_to(degree)) break;
      for (; degree >= 0 && model.terms < monomials.up_to(degree); ++model.terms) {
        const double z = system_[model.terms][terms_ + response];
        model.misfit = std::max(model.misfit - z * z, 0.0);
        model.rank += system_[model.terms][model.terms] > 0 ? 1 : 0;
      }
      models_[model_count_++] = model;
      dispersion_ = std::min(dispersion_, model.misfit / std::max(count - freedom(model), 1.0));
    }
  }
  dispersion_ = std::max(1.0, dispersion_);

  const Span<PatchModel> models(models_.data(), model_count_);
  for (PatchModel& model : models) {
    const double borrowed = freedom(model) - model.rank;
    model.cost =
        model.misfit + dispersion_ * (kTermPenalty * model.rank + kProcessPenalty * borrowed);
  }
  const double least = best().cost;
  double total = 0;
  for (const PatchModel& model : models) total += simd::exp(log_weight_of(model.cost - least));
  log_weight_ = log_weight_of(least) + simd::log(total);
}

const TileFit::PatchModel& TileFit::best() const {
  return *std::min_element(
      models_.begin(), models_.begin() + model_count_,
      [](const PatchModel& a, const PatchModel& b) { return a.cost < b.cost; });
}

const TileFit::PatchModel& TileFit::best(Patch::Response response) const {
  const auto rank = [&](const PatchModel& m) {
    return m.response == response ? m.cost : kInfinity;
  };
  return *std::min_element(
      models_.begin(), models_.begin() + model_count_,
      [&](const PatchModel& a, const PatchModel& b) { return rank(a) < rank(b); });
}

TermValues TileFit::coefficients(const PatchModel& model) const {
  TermValues z{};
  for (int k = 0; k < model.terms; ++k) z[k] = system_[k][terms_ + model.response];
  return system_.unwind(z, model.terms);
}

Tile::Tile(const TileFit& fit)
    : terms_(fit.terms_), level_(fit.level_), factors_(terms_ * (kResults + (terms_ + 1.0) / 2)) {
  const SmallSystem& system = fit.system_;
  const Rows factors{factors_.data(), static_cast<std::size_t>(terms_)};
  const double least = fit.best().cost;
  std::array<double, 2> totals{};
  int rank = 0;
  for (const TileFit::PatchModel& model :
       Span<const TileFit::PatchModel>(fit.models_.data(), fit.model_count_)) {
    const double weight = simd::exp(log_weight_of(model.cost - least));
    totals[model.response] += weight;
    rank = std::max(rank, model.rank);
    for (int k = 0; k < model.terms; ++k) factors[model.response][k] += weight;
  }
  on_process_ = totals[kOver] / (totals[kOwn] + totals[kOver]);
  double* triangle = factors[kResults];
  for (int k = 0; k < terms_; ++k) {
    factors[kVariance][k] = (factors[kOwn][k] + factors[kOver][k]) / (totals[kOwn] + totals[kOver]);
    factors[kRemoteness][k] = fit.total_weight() / rank;
    for (const Result kind : {kOwn, kOver}) {
      if (totals[kind] > 0)
        factors[kind][k] = factors[kind][k] / totals[kind] * system[k][terms_ + kind];
    }
    const double inverse = system[k][k] > 0 ? 1 / system[k][k] : 0;
    for (int j = 0; j < k; ++j) *triangle++ = -system[j][k] * inverse;
    *triangle++ = inverse;
  }
  factors[kOwn][0] += level_ * system[0][0];
}

void Tile::evaluate(Rows terms, std::size_t length, Rows results) const {
  const ConstRows factors{factors_.data(), static_cast<std::size_t>(terms_)};
  const double* triangle = factors[kResults];
  for (int k = 0; k < terms_; triangle += ++k) combine(triangle, terms, k + 1, length, terms[k]);
  for (const Result kind : {kOwn, kOver})
    combine(factors[kind], terms, terms_, length, results[kind]);
  for (int k = 0; k < terms_; ++k) multiply(terms[k], terms[k], length, terms[k]);
  for (const Result kind : {kVariance, kRemoteness}) {
    combine(factors[kind], terms, terms_, length, results[kind]);
  }
}

}  // namespace locbayes::scattered
