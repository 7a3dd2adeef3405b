#include "smooth/table/table_smoother.hpp"

#include <algorithm>

#include "smooth/table/table_model.hpp"
#include "support/scan.hpp"

namespace locbayes::table {
namespace {

class TableSmoother final : public PredictorSmoother {
 public:
  TableSmoother(const Sample& sample, const Tilings& method, int threads)
      : PredictorSmoother(sample),
        method_(method),
        threads_(threads),
        design_(std::make_shared<const TableDesign>(sample, *sample.table, threads)),
        model_(std::make_shared<TableModel>(sample, design_, false)) {}

  // The trees make steps, so a gradient is taken over a good part of each column.
  std::unique_ptr<FittedFunction> finish(Link link, double inflation) override {
    if (is_stale_) model_->fit_trees(responses(), true, threads_);
    const auto predict = [model = model_](Values x, Span<double> mean, Span<double> variance) {
      model->predict(x, mean, variance);
    };
    return predicted_function({predict, noise() * inflation, sample().table, 1, 0.05}, method_,
                              link);
  }

 private:
  void fit(double least_variance) override {
    const bool has_switched = choose_model(least_variance);
    is_stale_ = passes_++ > 0 && !has_switched;
    model_->fit_trees(responses(), !is_stale_, threads_);
  }

  const RowFits& fits() const override { return model_->fits(); }

  // Effects that add and effects that multiply compete, until one is clearly ahead.
  bool choose_model(double least_variance) {
    constexpr double kClearLead = 1.05;
    const double error = model_->fit_additive(responses(), least_variance, threads_);
    const Range range = range_of(responses().y);
    if (passes_ == 0 && range.low >= 0 && range.high > 2 * range.low)
      rival_ = std::make_shared<TableModel>(sample(), design_, true);
    if (!rival_) return false;
    const double other = rival_->fit_additive(responses(), least_variance, threads_);
    if (other < error) std::swap(model_, rival_);
    const bool is_clear = std::max(error, other) > kClearLead * std::min(error, other);
    if (passes_ >= (is_clear ? 1 : 2)) rival_ = nullptr;
    return other < error;
  }

  Tilings method_;
  int threads_;
  std::shared_ptr<const TableDesign> design_;
  std::shared_ptr<TableModel> model_, rival_;
  int passes_ = 0;
  /// Whether the trees have the splits of earlier responses
  bool is_stale_ = false;
};

}  // namespace

std::unique_ptr<Smoother> make_table_smoother(const Sample& sample, const Tilings& method,
                                              int threads) {
  return std::make_unique<TableSmoother>(sample, method, threads);
}

}  // namespace locbayes::table
