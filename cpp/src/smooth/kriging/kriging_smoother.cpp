#include "smooth/kriging/kriging_smoother.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <numeric>

#include "smooth/kriging/matern.hpp"
#include "smooth/predictor.hpp"
#include "support/parallel.hpp"

namespace locbayes::kriging {
namespace {

struct KrigedValue {
  double mean, variance;
};

struct KrigedField {
  Location locate(const double* point) const {
    Location at{};
    for (std::size_t k = 0; k < coding->columns.size(); ++k) {
      const auto [low, high] = coding->columns[k].seen;
      at[k] = high > low ? (point[k] - low) / (high - low) : 0;
    }
    return at;
  }

  // The nearest stations may all lie on one survey line. So some come from thinner sets of them.
  void index_stations() {
    std::vector<Location> scaled(stations.at.size());
    for (std::size_t i = 0; i < scaled.size(); ++i) scaled[i] = model.scaled(stations.at[i]);
    levels.clear();
    for (std::size_t stride = 1; stride <= 512 && 16 * stride <= scaled.size() + 15; stride *= 8)
      levels.emplace_back(scaled, stride);
  }

  // With μ = 1ᵀK⁻¹y / 1ᵀK⁻¹1, the mean is μ + kᵀK⁻¹(y - μ), and the variance is
  // k(0) - kᵀK⁻¹k + (1 - 1ᵀK⁻¹k)² / 1ᵀK⁻¹1.
  KrigedValue at(const Location& point, Index without) const {
    const std::size_t near = levels.size() < 3 ? 48 : 20;
    const std::size_t far = levels.size() < 3 ? 10 : 16;
    const Location scaled = model.scaled(point);
    std::vector<Index> some;
    for (const NearestPoints& level : levels) level.find(scaled, some.empty() ? near : far, some);
    std::sort(some.begin(), some.end());
    some.erase(std::unique(some.begin(), std::remove(some.begin(), some.end(), without)),
               some.end());
    if (some.empty()) return {stations.mean[0], model.variance};

    const double base = stations.mean[some[0]];
    Eigen::VectorXd k(some.size()), y(k.size()), ones = Eigen::VectorXd::Ones(k.size());
    for (int i = 0; i < k.size(); ++i) {
      k[i] = std::sqrt(squared_distance(scaled, model.scaled(stations.at[some[i]])));
      y[i] = stations.mean[some[i]] - base;
    }
    model.covariances({k.data(), some.size()});
    const Eigen::LLT<Eigen::MatrixXd> factor(model.covariance(stations, some));
    for (Eigen::VectorXd* vector : {&k, &y, &ones}) *vector = factor.matrixL().solve(*vector);
    const double level = ones.dot(y) / ones.squaredNorm();
    const double variance =
        model.variance - k.squaredNorm() + std::pow(1 - ones.dot(k), 2) / ones.squaredNorm();
    return {base + level + k.dot(y - level * ones), std::max(variance, 0.0)};
  }

  std::shared_ptr<const TableCoding> coding;
  Stations stations;
  MaternModel model;
  std::vector<NearestPoints> levels;
};

class KrigingSmoother final : public PredictorSmoother {
 public:
  KrigingSmoother(const Sample& sample, const Tilings& method, int threads)
      : PredictorSmoother(sample), method_(method), threads_(threads) {
    field_->coding = std::make_shared<const TableCoding>(sample.points, sample.dimensions);
    for (Index i = 0; i < sample.size(); i = sample.end_of_tie(i)) {
      starts_.push_back(i);
      field_->stations.at.push_back(field_->locate(sample.point(i)));
    }
    starts_.push_back(sample.size());
  }

  std::unique_ptr<FittedFunction> finish(Link link, double inflation) override {
    const auto predict = [field = field_](Values x, Span<double> mean, Span<double> variance) {
      for (std::size_t i = 0; i < mean.size(); ++i) {
        const KrigedValue value =
            field->at(field->locate(&x[i * field->coding->columns.size()]), -1);
        mean[i] = value.mean;
        variance[i] = value.variance;
      }
    };
    const double spacing = std::pow(starts_.size(), -1.0 / sample().dimensions);
    return predicted_function(
        {predict, inflation, field_->coding, std::min(width_ * spacing, 1.0), spacing / 8}, method_,
        link);
  }

 private:
  void pool_rows() {
    const auto [y, weight] = responses();
    Stations& stations = field_->stations;
    const std::size_t count = stations.at.size();
    stations.mean = stations.row_weight = stations.scatter = std::vector<double>(count);
    double squares = 0;
    for (std::size_t k = 0; k < count; ++k) {
      double total = 0;
      for (Index i = starts_[k]; i < starts_[k + 1]; ++i) {
        const double step = y[i] - stations.mean[k];
        squares += weight[i] * step * step * total / (total + weight[i]);
        total += weight[i];
        stations.mean[k] += step * weight[i] / total;
      }
      stations.row_weight[k] = total / (starts_[k + 1] - starts_[k]);
      stations.scatter[k] = 1 / total;
    }
    for (double& scatter : stations.scatter) scatter *= squares / (y.size() - count + 1.0);
  }

  void fit(double /*least_variance*/) override {
    constexpr double kMostLeverage = 1 - 1e-6;
    pool_rows();
    const Stations& stations = field_->stations;
    field_->model = fit_model(theta_, stations, sample().dimensions, threads_);
    field_->index_stations();
    const Values weight = responses().weight;
    fits_ = {Buffer<double>(weight.size()), Buffer<double>(weight.size()),
             Buffer<double>(weight.size())};
    const std::size_t count = stations.at.size();
    parallel_for((count + 255) / 256, threads_, [&](std::size_t piece) {
      for (std::size_t k = 256 * piece; k < std::min(256 * piece + 256, count); ++k) {
        const auto station = static_cast<Index>(k);
        const auto [mean, variance] = field_->at(stations.at[k], station);
        const double own =
            std::min(variance / (variance + field_->model.noise(stations, station)), kMostLeverage);
        for (Index i = starts_[k]; i < starts_[k + 1]; ++i) {
          const double share =
              own * weight[i] / (stations.row_weight[k] * (starts_[k + 1] - starts_[k]));
          fits_.mean[i] = mean + own * (stations.mean[k] - mean);
          fits_.held_out[i] =
              fits_.mean[i] - share / (1 - share) * (responses().y[i] - fits_.mean[i]);
          fits_.leverage[i] = share;
        }
      }
    });
    const double freedom = std::reduce(fits_.leverage.begin(), fits_.leverage.end());
    width_ = std::pow(count / (freedom + 1), 1.0 / sample().dimensions);
  }

  const RowFits& fits() const override { return fits_; }

  Tilings method_;
  int threads_;
  /// The first row of each station, and then their number
  std::vector<Index> starts_;
  std::shared_ptr<KrigedField> field_ = std::make_shared<KrigedField>();
  Eigen::VectorXd theta_;
  RowFits fits_;
  /// Of a window that smooths as much, in spacings
  double width_ = 1;
};

}  // namespace

std::unique_ptr<Smoother> make_kriging_smoother(const Sample& sample, const Tilings& method,
                                                int threads) {
  return std::make_unique<KrigingSmoother>(sample, method, threads);
}

}  // namespace locbayes::kriging
