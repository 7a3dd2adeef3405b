// A weighted Gaussian smoother over the rows of one sample. It knows no law.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "data/fitted_function.hpp"
#include "data/responses.hpp"
#include "noise/law.hpp"

namespace locbayes {

enum class Effort {
  kRough,  // enough for a pilot
  kFull,
};

/// A fit that takes the edge of the noise for sharp.
struct SharpEdgeFit {
  std::unique_ptr<FittedFunction> function;
  double scale;
  /// Rows of the sample that lie beyond the edge, and were set aside.
  std::vector<std::size_t> outliers;
  /// If the readings thin out toward the edge: the scale that a Gaussian fit implies. The smoother
  /// then holds that fit.
  std::optional<double> scale_if_blurred;
};

class Smoother {
 public:
  virtual ~Smoother() = default;

  /// The sample's readings and weights, as far as this smoother's arithmetic can bear them.
  virtual WeightedRows rows() const = 0;

  /// The responses, with those far from their neighbours drawn in. Jumps stay.
  virtual Buffer<double> winsorised(const Responses& responses) const = 0;

  /// Fits the responses, which must last until the next call or `finish`. Returns their variance:
  /// as it was given, or as the residuals show it.
  virtual double smooth(const Responses& responses, Effort effort) = 0;

  /// The last fit's mean and standard deviation at every `stride`-th row from `first` on. The
  /// square of the latter, times a row's precision, is its leverage.
  virtual void read(std::size_t first, std::size_t stride, Span<double> mean,
                    Span<double> sd) const = 0;
  /// The same, with each row's own pull taken out if the smoother `holds_rows_out`.
  virtual void read_held_out(std::size_t first, std::size_t stride, const PilotStorage& out) const {
    read(first, stride, out.mean, out.sd);
  }
  virtual bool holds_rows_out() const { return false; }

  /// The last fit as f, with this factor on its variance. The smoother is used up.
  virtual std::unique_ptr<FittedFunction> finish(Link link, double inflation) = 0;

  /// Where the geometry allows an exact treatment of a sharp edge, that fit.
  virtual std::optional<SharpEdgeFit> fit_sharp_edge(const Edge& /*edge*/) { return std::nullopt; }
};

}  // namespace locbayes
