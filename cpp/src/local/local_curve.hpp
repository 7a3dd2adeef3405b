// The fits that take each point's polynomial from one window, as Window and Lepski do.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "data/fitted_function.hpp"
#include "local/bandwidths.hpp"

namespace locbayes {

/// What curves and surfaces share, once they have chosen their windows.
class LocalFit : public FittedFunction {
 public:
  /// A point's window, what that says of f, and the posterior that serves its width.
  struct ChosenWindow {
    WindowEstimate summary;
    Neighbourhood window;
    Posterior& posterior;
  };

  Method method() const final { return method_; }
  void remember(const Queries& inputs, const Estimates& results) final;
  void derivative(Values x, int order, Span<double> out, int threads) const final;
  void interval(Values x, double level, Span<double> low, Span<double> high,
                int threads) const final;
  std::vector<double> coefficients(Values x, int threads) const final;

 protected:
  using Visit = std::function<void(std::size_t point, const ChosenWindow& choice)>;

  LocalFit(Method method, BandwidthPlan plan, const Sample& sample,
           std::unique_ptr<PosteriorFactory> posteriors)
      : sample_(sample),
        plan_(std::move(plan)),
        posteriors_(std::move(posteriors)),
        method_(std::move(method)) {}

  virtual void for_each_choice(Values x, int threads, const Visit& visit) const = 0;

  /// Whether these points are the inputs, whose choices are remembered.
  bool remembers(Values x) const;
  WindowEstimate remembered_summary(std::size_t i) const;
  double remembered_width(std::size_t i) const;

  const Sample& sample_;
  BandwidthPlan plan_;
  std::unique_ptr<PosteriorFactory> posteriors_;

 private:
  void normal_interval(Values x, double z, Span<double> low, Span<double> high, int threads) const;

  Method method_;
  const Queries* inputs_ = nullptr;
  Estimates at_inputs_;
};

/// Checks the parameters that these methods share, and that the sample can support the degree.
LocalModel local_model(int degree, double m, std::optional<double> bound, const Sample& sample,
                       const Law& law);

/// The plan for one window of width `h`, or of `sides` unless that is empty. `name` is for
/// messages.
BandwidthPlan plan_window(const LocalModel& model, double h, std::vector<double> sides,
                          const char* name, const Sample& sample);

/// In any number of dimensions. `method` is what the fit reports that it runs.
std::unique_ptr<FittedFunction> local_fit(const Method& method, const BandwidthPlan& plan,
                                          const Sample& sample, const Law& law, int threads);
std::unique_ptr<FittedFunction> local_surface(const Method& method, const BandwidthPlan& plan,
                                              const Sample& sample, const Law& law);

}  // namespace locbayes
