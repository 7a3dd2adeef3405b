#include "cases.hpp"

#include <algorithm>
#include <cstdint>
#include <iomanip>
#include <limits>
#include <numeric>
#include <stdexcept>

#include "choices.hpp"
#include "locbayes/locbayes.hpp"

namespace {

namespace lb = locbayes;
using Vector = std::vector<double>;
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Not an invalid_argument, which is a fair answer.
struct Broken : std::runtime_error {
  using std::runtime_error::runtime_error;
};

void expect(bool holds, const char* what) {
  if (!holds) throw Broken(what);
}

void expect_finite(lb::Values values, const char* what) {
  expect(std::all_of(values.begin(), values.end(), [](double v) { return std::isfinite(v); }),
         what);
}

void expect_sound(lb::Values estimate, lb::Values sd, lb::Values low, lb::Values high) {
  expect_finite(estimate, "the estimate is not finite");
  expect_finite(sd, "std is not finite");
  expect_finite(low, "the low end of the interval is not finite");
  expect_finite(high, "the high end of the interval is not finite");
  for (std::size_t i = 0; i < estimate.size(); ++i) {
    expect(sd[i] >= 0, "std is negative");
    expect(low[i] <= estimate[i] && estimate[i] <= high[i], "the estimate is outside its interval");
  }
}

// Values from 0 to 1, or further in a long tail.
Vector design(Choices& choose, std::size_t n) {
  const std::size_t kind = choose.below(9, "design");
  Vector x(n);
  for (std::size_t i = 0; i < n; ++i) {
    const double even = static_cast<double>(i) / n;
    const double u = choose.uniform();
    const double kinds[] = {even,
                            u,
                            1 - even,
                            std::floor(3 * u) / 3,
                            0.5,
                            std::floor(u * n / 5) * 5 / n,
                            u + (u > 0.5 ? 1e6 : 0),
                            std::pow(u, 12),
                            1 / u};
    x[i] = kinds[kind];
  }
  return x;
}

// From 0 to 1.
Vector signal(Choices& choose, const Vector& at) {
  const std::size_t kind = choose.below(7, "signal");
  Vector f;
  for (const double place : at) {
    const double u = place - std::floor(place);
    const double kinds[] = {0.5 + 0.4 * std::sin(9 * u), 0.5,  u, u > 0.4 ? 1.0 : 0.1, 0,
                            std::exp(-40 * u),           u * u};
    f.push_back(kinds[kind]);
  }
  return f;
}

void spoil(Choices& choose, Vector& values, const char* name) {
  if (values.empty()) return;
  const double odd =
      choose.mostly({0.0, 1e6, 1e30, 1e150, -1e9, kNan, kInfinity, 1e-300, -1.0}, name);
  if (odd != 0) values[choose.index(values.size())] = odd;
}

void hide(Choices& choose, Vector& y) {
  const int kind = choose.mostly({0, 1, 2, 3, 4}, "gaps");
  for (std::size_t i = 0; i < y.size(); ++i) {
    const double u = static_cast<double>(i) / y.size();
    const bool hidden[] = {false, choose.uniform() < 0.3, u > 0.2 && u < 0.7, u < 0.2 || u > 0.9,
                           i > 0};
    if (hidden[kind]) y[i] = kNan;
  }
}

void rescale(Choices& choose, Vector& values, const char* scale_name, const char* offset_name) {
  const double scale = choose.mostly({1.0, 1e150, 1e-150, 1e-12, 1e9, -1.0}, scale_name);
  const double offset = choose.mostly({0.0, 1e12, 1.7e18, -5.0}, offset_name);
  for (double& value : values) value = value * scale + offset;
}

Vector weights(Choices& choose, std::size_t n) {
  const int kind = choose.mostly({0, 1, 2, 3}, "weights");
  Vector w(kind == 0 ? 0 : n);
  for (double& value : w) {
    const double u = choose.uniform();
    value = kind == 1 ? std::floor(u + 0.7) : std::pow(u, kind == 2 ? 1 : 20);
  }
  return w;
}

void laplace(lb::Values y, lb::Values f, lb::Span<double> out) {
  for (std::size_t i = 0; i < y.size(); ++i) out[i] = -10 * std::abs(y[i] - f[i]);
}

void half_normal(lb::Values y, lb::Values f, lb::Span<double> out) {
  for (std::size_t i = 0; i < y.size(); ++i)
    out[i] = y[i] < f[i] ? -kInfinity : -50 * std::pow(y[i] - f[i], 2);
}

Vector counts(Choices& choose, const Vector& f, double amount, bool bounded) {
  Vector y;
  for (const double rate : f) {
    const double mean = rate * amount;
    const double count = mean < 1 ? std::floor(mean + choose.uniform())
                                  : std::round(mean + std::sqrt(mean) * choose.normal());
    y.push_back(std::clamp(count, 0.0, bounded ? amount : kInfinity));
  }
  return y;
}

Vector noisy(Choices& choose, const Vector& f, bool positive) {
  const std::size_t kind = choose.below(7, "noise");
  const double size = choose.among({0.1, 0.0, 1e-9, 3.0}, "size");
  const double step = choose.mostly({0.0, 0.2}, "rounding");
  Vector y;
  for (const double truth : f) {
    const double z = choose.normal();
    const double u = choose.uniform();
    const double kinds[] = {z,         2 * u - 1, -std::log(u), z / u, u < 0.05 ? 1.0 : 0.0,
                            truth * z, -truth * u};
    const double reading = truth + size * kinds[kind];
    y.push_back(step > 0 ? step * std::round(reading / step) : reading);
    if (positive) y.back() = std::abs(y.back());
  }
  rescale(choose, y, "y_scale", "y_offset");
  return y;
}

struct Observed {
  lb::Noise noise;
  Vector y;
};

Observed observe(Choices& choose, const Vector& f) {
  const std::size_t law = choose.below(13, "law");
  const double stated = choose.mostly({0.0, 0.1, 1e-6, 1e3, -1.0}, "parameter");
  const auto given = stated != 0 ? std::optional(stated) : std::nullopt;
  const double amount = choose.among({1.0, 20.0, 1e9}, "amount");
  const lb::Noise laws[] = {lb::noise::Auto{},
                            lb::noise::Gaussian{given},
                            lb::noise::Uniform{given},
                            lb::noise::Student{std::nullopt, given},
                            lb::noise::Exponential{given},
                            lb::noise::Exponential{given, lb::noise::Side::kBelow},
                            lb::noise::Custom{laplace},
                            lb::noise::Custom{half_normal},
                            lb::noise::MultiplicativeUniform{},
                            lb::noise::Gamma{given},
                            lb::noise::Poisson{{given.value_or(1)}},
                            lb::noise::Binomial{{amount}},
                            lb::noise::NegativeBinomial{given}};
  Vector rates = f;
  if (law == 12) {
    // A rate that is itself exponential gives counts of size 1.
    for (double& rate : rates) rate *= -std::log(choose.uniform());
  }
  Observed seen{laws[law],
                law >= 10 ? counts(choose, rates, amount, law == 11) : noisy(choose, f, law >= 8)};
  spoil(choose, seen.y, "odd_y");
  hide(choose, seen.y);
  return seen;
}

lb::Method method(Choices& choose, double span) {
  const int degree = choose.among({2, 0, 1, 3, 5}, "degree");
  const double m = choose.mostly({1.0, 2.0, 0.5}, "m");
  const double limit = choose.mostly({0.0, 0.5, 1e3}, "bound");
  const auto bound = limit > 0 ? std::optional(limit) : std::nullopt;
  const double h = span * choose.among({0.3, 5.0, 0.02}, "h");
  const lb::Method methods[] = {lb::Tilings{}, lb::Tilings{degree}, lb::Window{h, degree, m, bound},
                                lb::Lepski{degree, lb::Rho::kCalibrated, m, bound},
                                lb::Minimax{degree + 0.7, 1 / span, m, bound}};
  return methods[choose.among({0, 0, 0, 1, 2, 3, 4}, "method")];
}

void expect_in_range(const lb::Noise& noise, lb::Values low, lb::Values high) {
  const bool probability = std::holds_alternative<lb::noise::Binomial>(noise);
  const bool rate = std::holds_alternative<lb::noise::Poisson>(noise) ||
                    std::holds_alternative<lb::noise::NegativeBinomial>(noise);
  if (!probability && !rate) return;
  expect(*std::min_element(low.begin(), low.end()) >= 0, "a rate is negative");
  expect(!probability || *std::max_element(high.begin(), high.end()) <= 1,
         "a probability exceeds 1");
}

// The local methods are slow under the sanitizers, so they get few points.
std::size_t rows(Choices& choose, bool local) {
  const std::size_t n = choose.among<std::size_t>({30, 0, 1, 2, 3, 7, 12, 100, 400, 2000}, "n");
  return local ? std::min<std::size_t>(n, 20) : n;
}

void regress(Choices& choose, int dimensions) {
  const double scale = choose.mostly({1.0, 1e-12, 1e9, 1e150}, "x_scale");
  const double offset = choose.mostly({0.0, 1.7e18, -0.5}, "x_offset");
  lb::RegressOptions options{{}, method(choose, scale), {}, choose.among({1, 3}, "threads")};
  const std::size_t n = std::min<std::size_t>(rows(choose, options.method.index() != 0),
                                              2000 / dimensions / dimensions);
  Vector x(n * dimensions), sum(n);
  for (int axis = 0; axis < dimensions; ++axis) {
    const Vector column = design(choose, n);
    for (std::size_t i = 0; i < n; ++i) {
      x[i * dimensions + axis] = column[i] * scale + offset;
      sum[i] += column[i] / dimensions;
    }
  }
  const Observed seen = observe(choose, signal(choose, sum));
  const Vector w = weights(choose, n);
  options.noise = seen.noise;
  options.weights = w;
  if (choose.mostly({0, 0, 1}, "spoilt_x") == 1) spoil(choose, x, "odd_x");

  const lb::Fit fit = lb::regress(x, dimensions, seen.y, options);
  try {
    const lb::Interval band = fit.interval();
    expect_sound(fit.estimate(), fit.std(), band.low, band.high);
    expect_in_range(seen.noise, band.low, band.high);
    expect_finite(fit.bandwidth(), "the bandwidth is not finite");
    for (const double sd : fit.noise_sd()) expect(sd >= 0, "the noise's sd is negative or NaN");
    const Vector again = fit.predict(x);
    for (std::size_t i = 0; i < n; ++i) {
      expect(std::abs(again[i] - fit.estimate()[i]) <=
                 1e-6 * fit.std()[i] + 1e-12 * std::abs(again[i]),
             "predict differs from estimate");
    }
    for (double& value : x) value = scale * (1.4 * choose.uniform() - 0.2) + offset;
    expect_finite(fit.predict(x), "a prediction is not finite");
    if (options.method.index() == 0 && dimensions == 1) {
      for (const lb::Jump& jump : fit.jumps())
        expect_finite(Vector{jump.location, jump.size, jump.probability}, "a jump is not finite");
    }
  } catch (const std::invalid_argument& error) {
    throw Broken(std::string("a fit refuses a plain request: ") + error.what());
  }
  for (const double slope : fit.predict(x, 1)) expect(!std::isnan(slope), "a derivative is NaN");
  if (options.method.index() != 0)
    expect_finite(fit.coefficients(x), "a coefficient is not finite");
}

void denoise(Choices& choose) {
  lb::DenoiseOptions options{{}, method(choose, 10)};
  options.threads = choose.among({1, 3}, "threads");
  const bool local = options.method.index() != 0;
  std::vector<std::ptrdiff_t> shape;
  std::ptrdiff_t cells = 1;
  for (int axis = choose.among({2, 1, 3, 4}, "axes"); axis > 0; --axis) {
    shape.push_back(
        std::min<std::ptrdiff_t>(choose.among({9, 1, 2, 5, 17, 40, 0}, "side"),
                                 (local ? 30 : 1600) / std::max<std::ptrdiff_t>(cells, 1)));
    cells *= shape.back();
  }
  if (choose.mostly({0, 1}, "stack") == 1) options.axes = {0};
  Vector at(cells);
  for (std::ptrdiff_t i = 0; i < cells; ++i) {
    at[i] =
        (static_cast<double>(i % shape.back()) / shape.back() + static_cast<double>(i) / cells) / 2;
  }
  const Observed seen = observe(choose, signal(choose, at));
  const Vector w = weights(choose, cells);
  options.noise = seen.noise;
  if (!w.empty()) options.weights = lb::GridView{w.data(), shape};

  const lb::Denoised fit = lb::denoise({seen.y.data(), shape}, options);
  const lb::Interval band = fit.interval();
  expect_sound(fit.estimate(), fit.std(), band.low, band.high);
  expect_in_range(seen.noise, band.low, band.high);
  expect_finite(fit.bandwidth(), "the bandwidth is not finite");
  for (const double sd : fit.noise_sd()) expect(sd >= 0, "the noise's sd is negative or NaN");
}

void expect_sound(const lb::ShrunkRows& shrunk) {
  const auto [low, high] = shrunk.interval();
  expect_sound(shrunk.estimate, shrunk.std(), low, high);
  for (const Vector& chances : {shrunk.false_sign_rate(), shrunk.prob_greater(Vector{0.3})}) {
    for (const double chance : chances)
      expect(chance >= 0 && chance <= 1, "a chance is not between 0 and 1");
  }
}

void shrink(Choices& choose) {
  const std::size_t n = std::min<std::size_t>(rows(choose, false), 100);
  const Vector z = design(choose, n);
  Vector x = noisy(choose, signal(choose, z), false);
  spoil(choose, x, "odd_x");
  hide(choose, x);
  Vector se = weights(choose, n);
  if (se.empty()) se = {1};
  const double unit = choose.among({0.1, 1e-9, 1e150, 1e-150, 30.0}, "se");
  for (double& value : se) value *= unit;
  spoil(choose, se, "odd_se");
  const Vector toward(choose.below(2, "toward"), 0.0);
  const std::string prior = choose.among(
      {"auto", "normal", "point_normal", "scale_mixture", "unimodal", "npmle", "stein"}, "prior");
  if (prior == "stein") {
    const lb::JamesStein result = lb::james_stein(x, se, {toward});
    expect_finite(result.estimate, "the estimate is not finite");
    expect(std::isfinite(result.factor) && !std::isnan(result.risk),
           "the factor or the risk is not a number");
    return;
  }
  const bool trend = choose.mostly({0, 1}, "covariates") == 1;
  const int threads = choose.among({1, 3}, "threads");
  const lb::Values covariates = trend ? lb::Values(z) : lb::Values();
  const std::string errors = choose.among({"known", "estimated", "groups"}, "errors");
  if (errors == "groups") {
    const std::size_t count = 1 + choose.below(12, "groups");
    std::vector<std::int64_t> groups(n);
    for (std::size_t row = 0; row < n; ++row) groups[row] = row % count;
    return expect_sound(lb::shrink_groups(x, groups, {prior, covariates, threads}).levels);
  }
  Vector df(errors == "known" ? 0 : n, choose.among({4.0, 1.0, 1e-3, 1e9}, "df"));
  if (!df.empty()) spoil(choose, df, "odd_df");
  expect_sound(lb::shrink(x, se, {prior, toward, covariates, threads, df}));
}

void shrink_counts(Choices& choose) {
  const std::size_t n = std::min<std::size_t>(rows(choose, false), 100);
  const bool rates = choose.below(2, "rates") == 1;
  const double amount = choose.among({20.0, 1.0, 1e9, 1e15}, "amount");
  Vector events = counts(choose, signal(choose, design(choose, n)), amount, rates);
  Vector amounts(n, amount);
  spoil(choose, events, "odd_count");
  spoil(choose, amounts, "odd_amount");
  hide(choose, events);
  const std::string prior = choose.among(
      {"auto", "normal", "point_normal", "scale_mixture", "unimodal", "npmle"}, "prior");
  const Vector z = choose.below(2, "covariates") == 1 ? design(choose, n) : Vector();
  expect_sound((rates ? lb::shrink_rates : lb::shrink_counts)(events, amounts, {prior, 1, z}));
}

}  // namespace

std::string run_case(const std::vector<std::uint8_t>& bytes) {
  Choices choose(bytes);
  try {
    const std::string call =
        choose.among({"curve", "curve", "curve", "surface", "grid", "shrink", "counts"}, "call");
    if (call == "curve") regress(choose, 1);
    if (call == "surface") regress(choose, choose.among({2, 3, 7}, "dimensions"));
    if (call == "grid") denoise(choose);
    if (call == "shrink") shrink(choose);
    if (call == "counts") shrink_counts(choose);
  } catch (const std::invalid_argument& refusal) {
    if (std::string(refusal.what()).size() < 15)
      return "a refusal says too little; " + choose.log();
  } catch (const std::exception& error) {
    return error.what() + ("; " + choose.log());
  }
  return {};
}

std::string to_hex(const std::vector<std::uint8_t>& bytes) {
  std::ostringstream text;
  for (const int byte : bytes) text << std::hex << std::setw(2) << std::setfill('0') << byte;
  return text.str();
}

std::vector<std::uint8_t> from_hex(const std::string& text) {
  std::vector<std::uint8_t> bytes(text.size() / 2);
  for (std::size_t i = 0; i < bytes.size(); ++i)
    bytes[i] = std::stoi(text.substr(2 * i, 2), nullptr, 16);
  return bytes;
}
