#include "jobs.hpp"

#include <cmath>

#include "choices.hpp"

namespace {

const Vector& readings(const Data& data, const lb::Noise& noise) {
  const bool counted = std::holds_alternative<lb::noise::Poisson>(noise) ||
                       std::holds_alternative<lb::noise::NegativeBinomial>(noise);
  return counted ? data.counts : data.y;
}

Job curve(std::size_t rows, const lb::Noise& noise, const lb::Method& method = {}) {
  return {rows, [=](const Data& data, int threads) {
            return lb::regress(data.x, readings(data, noise), {noise, method, {}, threads})
                .interval()
                .high;
          }};
}

// A weekly cycle on a walk, carried past the data
Job series(std::size_t rows, const lb::Noise& noise) {
  return {rows, [=](const Data& data, int threads) {
            Vector x, y, ahead;
            double level = 30;
            for (std::size_t i = 0; i < data.y.size(); ++i) {
              level += data.x[i] - 0.5;
              x.push_back(static_cast<double>(i));
              ahead.push_back(x.back() + 50);
              y.push_back(std::floor(std::abs(level) + data.y[i] + (i % 7 < 2 ? 9 : 0)));
            }
            return lb::regress(x, y, {noise, {}, {}, threads}).reading_interval(ahead).high;
          }};
}

Job surface(std::size_t rows, const lb::Noise& noise, const lb::Method& method = {}) {
  return {rows, [=](const Data& data, int threads) {
            return lb::regress(data.plane, 2, readings(data, noise), {noise, method, {}, threads})
                .interval()
                .high;
          }};
}

Job grid(std::size_t rows, const lb::Noise& noise, const std::vector<int>& axes = {}) {
  return {rows, [=](const Data& data, int threads) {
            const lb::GridView array{readings(data, noise).data(),
                                     {static_cast<std::ptrdiff_t>(data.y.size() / 20), 20}};
            return lb::denoise(array, {noise, {}, axes, {}, {}, threads}).interval().high;
          }};
}

std::vector<std::string> job_names() {
  std::vector<std::string> names;
  for (const auto& [name, job] : jobs()) names.push_back(name);
  return names;
}

INSTANTIATE_TEST_SUITE_P(Core, EachJob, testing::ValuesIn(job_names()),
                         [](const auto& info) { return info.param; });

}  // namespace

Data::Data(std::size_t n) {
  Choices random({1});
  for (std::size_t i = 0; i < n; ++i) {
    x.push_back(random.uniform());
    plane.insert(plane.end(), {x.back(), random.uniform()});
    y.push_back(4 + std::sin(9 * x.back()) + (x.back() > 0.6 ? 2 : 0) + random.uniform() +
                (i == 7 ? 30 : 0));
    counts.push_back(std::floor(y.back() * random.uniform()));
  }
}

void laplace(lb::Values y, lb::Values f, lb::Span<double> out) {
  for (std::size_t i = 0; i < y.size(); ++i) out[i] = -3 * std::abs(y[i] - f[i]);
}

const std::map<std::string, Job>& jobs() {
  static const std::map<std::string, Job> all{
      {"automatic", curve(70'000, {})},
      {"uniform", curve(70'000, lb::noise::Uniform{})},
      {"poisson", curve(70'000, lb::noise::Poisson{})},
      {"negative_binomial", curve(70'000, lb::noise::NegativeBinomial{})},
      {"custom", curve(70'000, lb::noise::Custom{laplace})},
      {"lepski", curve(20'000, lb::noise::Gaussian{}, lb::Lepski{})},
      {"lepski_ceiling", curve(600, lb::noise::MultiplicativeUniform{}, lb::Lepski{1})},
      {"window_student", curve(600, lb::noise::Student{}, lb::Window{0.1, 1})},
      {"wandering_series", series(5000, {})},
      {"seasonal_counts", series(5000, lb::noise::NegativeBinomial{})},
      {"table",
       {3000,
        [](const Data& data, int threads) {
          Vector x;
          for (std::size_t i = 0; i < data.y.size(); ++i) {
            x.insert(x.end(), {i % 9 == 0 ? std::nan("") : data.x[i], data.counts[i],
                               static_cast<double>(i % 100)});
          }
          lb::RegressOptions options{{}, {}, {}, threads};
          options.categories = {1, 2};
          return lb::regress(x, 3, data.y, options).effect(0).estimate;
        }}},
      {"kriging",
       {600,
        [](const Data& data, int threads) {
          Vector x = data.plane;
          for (double& value : x) value = std::floor(9 * value);
          for (std::size_t i = 0; i < x.size(); i += 2) {
            x[i] += x[i + 1] / 9;
            x[i + 1] += x[i] / 9;
          }
          return lb::regress(x, 2, data.y, {{}, {}, {}, threads}).interval().high;
        }}},
      {"surface", surface(3000, {})},
      {"surface_floor", surface(1000, lb::noise::Exponential{})},
      {"surface_counts", surface(1000, lb::noise::NegativeBinomial{})},
      {"surface_window", surface(1000, lb::noise::Gaussian{}, lb::Window{0.3, 1})},
      {"picture", grid(16'000, {})},
      {"picture_gamma", grid(16'000, lb::noise::Gamma{})},
      {"picture_counts", grid(16'000, lb::noise::NegativeBinomial{})},
      {"stack", grid(4000, {}, {0})},
      {"shrink",
       {20'000,
        [](const Data& data, int threads) {
          return lb::shrink(data.y, Vector{1}, {"auto", {}, {}, threads}).std();
        }}},
      {"shrink_counts", {20'000, [](const Data& data, int threads) {
                           return lb::shrink_counts(data.counts, data.y, {{}, threads}).std();
                         }}}};
  return all;
}
