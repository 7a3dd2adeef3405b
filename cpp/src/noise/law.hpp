// What the rest of the core needs to know of a noise law.
#pragma once

#include <memory>

#include "data/sample.hpp"
#include "locbayes/noise.hpp"

namespace locbayes {

/// The form of one point's likelihood as a function of f. It decides how a posterior is computed.
enum class Likelihood {
  kQuadratic,  // exp(-w (y - f)² / 2 size²)
  kBand,       // 1 where |y - f| ≤ size / √w
  kCeiling,    // 1/f where f ≥ y
};

/// A law fitted to one sample, in that sample's units of y and of weight.
class Law {
 public:
  virtual ~Law() = default;

  /// The parameters, in the caller's units.
  virtual Noise parameters() const = 0;

  virtual Likelihood likelihood() const = 0;

  /// The error of a window of N points falls as N^(-1/γ).
  virtual int gamma() const = 0;

  /// The size of the noise at weight 1, or its mean size where that follows f.
  virtual double size() const = 0;

  /// The size of the noise where it is largest, at weight 1.
  virtual double largest_size() const { return size(); }

  /// The same, or a rougher estimate that costs far less.
  virtual double rough_size() const { return size(); }

  /// Whether the size is a first estimate, which a method may replace by a better one.
  virtual bool size_is_estimated() const { return false; }
  virtual void refine_size(double /*size*/) {}

  /// Readings below this count as this.
  virtual double lowest_reading() const;

  /// The c₃ of a constant in E Z(u)^(1/m) ≤ exp(-c₃ |u|^γ), where |f| ≤ `bound`. 0 if none exists.
  virtual double separation(double m, double bound) const = 0;

  /// Lepski's threshold in posterior standard deviations, as bench/calibrate.py finds it.
  virtual double calibrated_rho(int degree, double m) const = 0;
};

/// Checks the sample against the law and estimates the parameters that are missing. A law whose
/// scale differs by row folds that into the sample's weights.
std::unique_ptr<Law> make_law(const Noise& noise, Sample& sample);

// One for each law.
std::unique_ptr<Law> fit_law(const noise::Gaussian& noise, Sample& sample);
std::unique_ptr<Law> fit_law(const noise::Uniform& noise, Sample& sample);
std::unique_ptr<Law> fit_law(const noise::MultiplicativeUniform& noise, Sample& sample);

}  // namespace locbayes
