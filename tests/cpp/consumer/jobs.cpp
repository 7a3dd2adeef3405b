// Runs every job of the core on the rows "x y count" of standard input, and prints each result on a
// line after its name.
#include <Eigen/Core>
#include <cmath>
#include <cstdint>
#include <exception>
#include <iostream>
#include <locbayes/locbayes.hpp>
#include <string>
#include <vector>

namespace {

namespace lb = locbayes;
using Column = std::vector<double>;

void print(const std::string& name, lb::Values values) {
  std::cout << name;
  for (const double value : values) std::cout << ' ' << value;
  std::cout << '\n';
}

void print(const std::string& name, const lb::Fit& fit) {
  print(name + ".estimate", fit.estimate());
  print(name + ".std", fit.std());
  print(name + ".low", fit.interval(0.9).low);
}

void print(const std::string& name, const lb::ShrunkRows& shrunk) {
  print(name + ".estimate", shrunk.estimate);
  print(name + ".std", shrunk.std());
  print(name + ".low", shrunk.interval(0.9).first);
}

// Whether a watch can stop a call that would take a second.
bool stops() {
  struct Stop : std::exception {};
  const lb::Watch watch([](const lb::Progress&) { throw Stop(); });
  Column x(1'000'000);
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = static_cast<double>(i * i % 1009);
  const lb::Shrunk shrunk = [&] {
    const lb::Watch inner([](const lb::Progress&) {});
    return lb::shrink(x, Column{100});
  }();
  try {
    shrunk.interval();
  } catch (const Stop&) {
    return true;
  }
  return false;
}

}  // namespace

int main() try {
  Column x, y, counts, points;
  for (double position = 0, reading = 0, count = 0; std::cin >> position >> reading >> count;) {
    x.push_back(position);
    y.push_back(reading);
    counts.push_back(count);
    points.insert(points.end(), {position, count});
  }
  std::cout.precision(17);

  // This instantiates, for another -march, parts of Eigen that the core uses too.
  const auto rows = static_cast<Eigen::Index>(y.size());
  const Eigen::MatrixXd column = Eigen::Map<const Eigen::MatrixXd>(y.data(), rows, 1);
  const Eigen::MatrixXd outer = column * column.transpose();
  const Eigen::VectorXd first = (outer * outer.transpose()).col(0);
  print("eigen", first);

  for (const std::string law : {"auto", "gaussian", "uniform", "student", "exponential",
                                "multiplicative_uniform", "gamma"}) {
    print(law, lb::regress(x, y, {lb::noise_named(law)}));
  }
  print("poisson", lb::regress(x, counts, {lb::noise::Poisson{}}));
  print("binomial", lb::regress(x, counts, {lb::noise::Binomial{{40}}}));
  const lb::noise::Custom laplace{[](lb::Values at, lb::Values f, lb::Span<double> out) {
    for (std::size_t i = 0; i < out.size(); ++i) out[i] = -3 * std::abs(at[i] - f[i]);
  }};
  print("custom", lb::regress(x, y, {laplace}));
  print("lepski", lb::regress(x, y, {lb::noise::Uniform{}, lb::Lepski{1}}));
  print("window", lb::regress(x, y, {lb::noise::Gaussian{}, lb::Window{0.3}}));
  print("minimax", lb::regress(x, y, {lb::noise::Gaussian{}, lb::Minimax{2, 50}}));
  print("scattered", lb::regress(points, 2, y));

  const lb::Denoised picture = lb::denoise({y.data(), {10, rows / 10}});
  print("picture.estimate", picture.estimate());
  print("picture.std", picture.std());
  print("picture.low", picture.interval(0.9).low);

  const lb::Fit fit = lb::regress(x, y);
  print("slopes", fit.predict(x, 1));
  Column jumps;
  for (const lb::Jump& jump : fit.jumps()) jumps.push_back(jump.location);
  print("jumps", jumps);

  print("stein", lb::james_stein(y, Column{1}).estimate);
  print("shrink", lb::shrink(y, Column{1}));
  print("trend", lb::shrink(y, Column{1}, {std::string("normal"), {}, points}));
  const Column df{4};
  print("estimated", lb::shrink(y, Column{1}, {std::string("auto"), {}, {}, 0, df}));
  std::vector<std::int64_t> groups(y.size());
  for (std::size_t row = 0; row < y.size(); ++row) groups[row] = row / 10;
  print("groups", lb::shrink_groups(y, groups).levels);
  print("rates", lb::shrink_rates(counts, Column{40}));
  print("counts", lb::shrink_counts(counts, Column{2}));
  print("stops", Column{static_cast<double>(stops())});
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
