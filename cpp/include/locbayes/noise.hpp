// The noise laws. A parameter left empty is estimated from the data.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include "locbayes/span.hpp"

namespace locbayes {
namespace noise {

/// Chooses among Gaussian, Student and uniform noise. f is the mean of y, isolated outliers aside.
struct Auto {};

/// y = f + N(0, sd²)
struct Gaussian {
  std::optional<double> sd{};
  /// One sd for each row, in place of `sd`.
  std::vector<double> row_sd{};
};

/// y = f + U[-half_width, half_width]
struct Uniform {
  std::optional<double> half_width{};
};

/// y = f U[0, 1], so f is the ceiling of the data.
struct MultiplicativeUniform {};

/// y = f + scale t, where t has Student's law with `df` degrees of freedom.
struct Student {
  std::optional<double> df{};
  std::optional<double> scale{};
};

/// Where the readings lie, seen from f.
enum class Side { kAbove, kBelow };

/// y = f + Exp(mean `scale`), so f is the floor of the data. Below, y = f - Exp and f is the
/// ceiling.
struct Exponential {
  std::optional<double> scale{};
  Side side = Side::kAbove;
};

/// y ~ Poisson(exposure f), so f is the rate.
struct Poisson {
  /// One for all rows, or one for each. A row of exposure 0 is not observed.
  std::vector<double> exposure{1};
  /// The variance over that of the plain law, so 1 takes the law literally. If left out, extra
  /// scatter is estimated. It may then differ by row, and a fit reports its mean. On a picture or
  /// a volume it is then 1, since texture would pass for scatter.
  std::optional<double> dispersion{};
};

/// Counts of the mean μ = exposure f and the variance μ + μ² / size, so f is the rate.
struct NegativeBinomial {
  /// Infinity gives Poisson's law.
  std::optional<double> size{};
  /// As for `Poisson`.
  std::vector<double> exposure{1};
};

/// y = f G, where G has a gamma law of mean 1.
struct Gamma {
  std::optional<double> shape{};
};

/// y ~ Binomial(trials, f), so f is the probability.
struct Binomial {
  /// One for all rows, or one for each. A row of 0 trials is not observed.
  std::vector<double> trials{1};
  /// As for `Poisson`. Single trials cannot show extra scatter, so their estimate is 1.
  std::optional<double> dispersion{};
};

/// A reading lies below f with the probability `q`. Nothing else is assumed of the noise.
struct Quantile {
  double q = 0.5;
};

/// The caller's own density.
struct Custom {
  /// Writes ln g(y[i], f[i]) to out[i], or -∞ where f cannot produce y. It may be called from
  /// several threads at once, and for as long as the fit lives. What it throws reaches the caller.
  std::function<void(Values y, Values f, Span<double> out)> logpdf;
};

}  // namespace noise

using Noise =
    std::variant<noise::Auto, noise::Gaussian, noise::Uniform, noise::MultiplicativeUniform,
                 noise::Student, noise::Exponential, noise::Poisson, noise::Gamma, noise::Binomial,
                 noise::Custom, noise::NegativeBinomial, noise::Quantile>;

/// The law called "auto", "gaussian", "uniform", "multiplicative_uniform", "student",
/// "exponential", "poisson", "negative_binomial", "gamma" or "binomial".
Noise noise_named(std::string_view name);

/// What a fit found in the noise that its law does not say.
struct NoiseFindings {
  /// The largest local size of the noise over the smallest. 1 if it is steady.
  double size_ratio = 1;
  /// Between the noise of one reading and the next. 0 if none is evident.
  double correlation = 0;
  /// The step to which the readings are rounded. 0 if the noise hides it.
  double rounding = 0;
  /// Of the noise. 0 if none is evident.
  double skewness = 0;
  /// Under a bounded law, the sd of the blur on its edge, as a share of the noise's scale. 0 if the
  /// edge is sharp.
  double blur = 0;
  /// The rows that were set aside, rising.
  std::vector<std::size_t> outliers{};
  /// Whether the noise's size follows f, as that of counts and amounts does.
  bool follows_level = false;
  /// The variance of the mean of tied rows, over that which their scatter implies.
  double tie_variance_ratio = 1;
  /// The values at which readings pile up, and which f does not pass.
  std::optional<double> floor{};
  std::optional<double> ceiling{};
  /// Values that were taken to mark missing readings. Their rows are among the outliers.
  std::vector<double> codes{};
  /// The number of rows that repeat a reading, and do not count again.
  std::size_t copies = 0;
};

}  // namespace locbayes
