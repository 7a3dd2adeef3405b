#include "smooth/predictor.hpp"

#include <algorithm>
#include <cmath>

#include "smooth/scattered/winsorise.hpp"
#include "support/normal.hpp"
#include "support/parallel.hpp"

namespace locbayes {
namespace {

class PredictedFunction final : public FittedFunction {
 public:
  PredictedFunction(Predictor predictor, const Tilings& method, Link link)
      : predictor_(std::move(predictor)),
        columns_(predictor_.coding->columns),
        method_(method),
        link_(link) {}

  Method method() const override { return method_; }

  void estimate(Values x, const Estimates& out, int threads) const override {
    predict(x, out.value, out.sd, threads);
    report(out.value, out.sd);
    std::fill(out.violated.begin(), out.violated.end(), 0);
    for (std::size_t at = 0; at < x.size();) {
      for (const ColumnCoding& column : columns_)
        out.bandwidth[at++] = predictor_.width * (column.seen.high - column.seen.low);
    }
  }

  void interval(Values x, double level, Span<double> low, Span<double> high,
                int threads) const override {
    const double z = -normal::quantile((1 - level) / 2);
    predict(x, low, high, threads);
    for (std::size_t i = 0; i < low.size(); ++i) {
      const double reach = z * high[i];
      high[i] = low[i] + reach;
      low[i] -= reach;
    }
    undo_link(link_, low);
    undo_link(link_, high);
  }

  // It is 0 along a category, and where the number is missing.
  void derivative(Values x, int /*order*/, Span<double> out, int threads) const override {
    const std::size_t width = columns_.size();
    const std::size_t count = x.size() / width;
    std::fill(out.begin(), out.end(), 0.0);
    for (std::size_t k = 0; k < width; ++k) {
      const ColumnCoding& column = columns_[k];
      if (column.is_category) continue;
      const auto moved = [&](double share) {
        Points at{{x.begin(), x.end()}, std::vector<double>(count)};
        for (std::size_t i = k; i < x.size(); i += width) {
          if (x[i] != column.missing)
            at.x[i] = column.encode(x[i] + share * (column.seen.high - column.seen.low));
        }
        Buffer<double> sd(count);
        predict(at.x, at.y, sd, threads);
        report(at.y, sd);
        return at;
      };
      const Points below = moved(-predictor_.step);
      const Points above = moved(predictor_.step);
      for (std::size_t i = 0, at = k; i < count; ++i, at += width) {
        if (above.x[at] > below.x[at])
          out[at] = (above.y[i] - below.y[i]) / (above.x[at] - below.x[at]);
      }
    }
  }

  std::vector<double> coefficients(Values /*x*/, int /*threads*/) const override {
    refuse(
        "this fit has no local polynomials: use predict with derivative=1, or a column's effect");
  }

 private:
  // A probability's posterior mean also depends on the sd, and so need not be monotone.
  void report(Span<double> value, Span<double> sd) const {
    const auto is_free = [](const ColumnCoding& column) { return column.direction == 0; };
    if (std::all_of(columns_.begin(), columns_.end(), is_free))
      return undo_link_in_the_mean(link_, value, sd);
    undo_link(link_, value, sd);
  }

  void predict(Values x, Span<double> mean, Span<double> sd, int threads) const {
    constexpr std::size_t kBatch = 2048;
    const std::size_t width = columns_.size();
    parallel_for((mean.size() + kBatch - 1) / kBatch, threads, [&](std::size_t k) {
      const std::size_t first = k * kBatch;
      const std::size_t count = std::min(kBatch, mean.size() - first);
      predictor_.predict(x.subspan(first * width, count * width), mean.subspan(first, count),
                         sd.subspan(first, count));
    });
    for (double& value : sd) value = std::sqrt(predictor_.factor * value);
  }

  Predictor predictor_;
  const std::vector<ColumnCoding>& columns_;
  Tilings method_;
  Link link_;
};

}  // namespace

std::unique_ptr<FittedFunction> predicted_function(Predictor predictor, const Tilings& method,
                                                   Link link) {
  return std::make_unique<PredictedFunction>(std::move(predictor), method, link);
}

Buffer<double> PredictorSmoother::winsorised(const Responses& responses) const {
  return scattered::winsorise_along_path(sample_.points, responses.rows,
                                         std::sqrt(responses.variance));
}

double PredictorSmoother::smooth(const Responses& responses, Effort /*effort*/) {
  auto& [y, weight] = responses_;
  y.assign(responses.rows.y.begin(), responses.rows.y.end());
  weight.assign(responses.rows.weight.begin(), responses.rows.weight.end());
  weight.resize(y.size(), 1);
  fit(responses.variance_is_known ? responses.variance : 0);
  if (responses.variance_is_known) return noise_ = responses.variance;
  const RowFits& own = fits();
  double squares = 0;
  double freedom = 0;
  for (std::size_t i = 0; i < y.size(); ++i) {
    squares += weight[i] * std::pow(y[i] - own.mean[i], 2);
    freedom += 1 - own.leverage[i];
  }
  return noise_ = std::max(squares / freedom, std::pow(sample_.y_rounding(), 2));
}

void PredictorSmoother::read(std::size_t first, std::size_t stride, Span<double> mean,
                             Span<double> sd) const {
  const RowFits& own = fits();
  for (std::size_t k = 0, i = first; k < mean.size(); ++k, i += stride) {
    mean[k] = own.mean[i];
    sd[k] = std::sqrt(noise_ * own.leverage[i] / responses_.weight[i]);
  }
}

void PredictorSmoother::read_held_out(std::size_t first, std::size_t stride,
                                      const PilotStorage& out) const {
  read(first, stride, out.mean, out.sd);
  const RowFits& own = fits();
  for (std::size_t k = 0, i = first; k < out.mean.size(); ++k, i += stride) {
    out.mean[k] = own.held_out[i];
    out.sd[k] /= std::sqrt(1 - own.leverage[i]);
  }
}

}  // namespace locbayes
