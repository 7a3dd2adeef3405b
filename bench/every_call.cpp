// Times one public call from C++, on the data that every_call.py sends.
//
// Usage: every_call CALL VARIANT LAW COUNT SPAN, with x and then COUNT values of y as raw doubles
// on standard input. It prints the CPU seconds, and the process's peak memory in bytes on Linux.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <fstream>
#include <iostream>
#include <locbayes/locbayes.hpp>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

namespace lb = locbayes;

struct Job {
  std::string call, variant, law;
  double span;
  lb::Values x, y;
};

void logistic(lb::Values y, lb::Values f, lb::Span<double> out) {
  for (std::size_t i = 0; i < y.size(); ++i) {
    const double z = std::abs(y[i] - f[i]) / 0.05;
    out[i] = -z - 2 * std::log1p(std::exp(-z));
  }
}

lb::Method method_of(const Job& job) {
  if (job.variant == "Lepski") return lb::Lepski{};
  if (job.variant == "Window") return lb::Window{0.4 * job.span};
  if (job.variant == "Minimax") return lb::Minimax{2, 20 / (job.span * job.span)};
  return lb::Tilings{};
}

void run(const Job& job) {
  if (job.call == "james_stein") {
    lb::james_stein(job.y, job.x);
  } else if (job.call == "shrink") {
    lb::shrink(job.y, job.x, {job.variant, {}, {}, 1});
  } else if (job.call == "shrink_rates") {
    lb::shrink_rates(job.y, job.x, {{}, 1});
  } else if (job.call == "shrink_counts") {
    lb::shrink_counts(job.y, job.x, {{}, 1});
  } else {
    const lb::Noise noise =
        job.law == "custom" ? lb::noise::Custom{logistic} : lb::noise_named(job.law);
    if (job.call == "picture") {
      const auto side = static_cast<std::ptrdiff_t>(job.span);
      lb::denoise({job.y.data(), {side, side}}, {noise, method_of(job), {}, {}, {}, 1});
    } else {
      const auto dimensions = static_cast<int>(job.x.size() / job.y.size());
      lb::regress(job.x, dimensions, job.y, {noise, method_of(job), {}, 1});
    }
  }
}

// getrusage would count the parent's memory too.
double peak_bytes() {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != "VmHWM:";) {
  }
  double kilobytes = 0;
  status >> kilobytes;
  return 1024 * kilobytes;
}

// The best of as many runs as fit in 10 ms, and of two unless they are long.
// The peak is that of the first run.
void report(const Job& job) {
  double best = HUGE_VAL;
  double total = 0;
  double peak = 0;
  for (int runs = 0; total < (runs < 2 ? 0.3 : 0.01); ++runs) {
    const std::clock_t start = std::clock();
    run(job);
    const double seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
    best = std::min(best, seconds);
    total += seconds;
    if (runs == 0) peak = peak_bytes();
  }
  std::cout << best << ' ' << peak << '\n';
}

}  // namespace

int main(int count, char** arguments) try {
  if (count != 6) throw std::invalid_argument("usage: every_call CALL VARIANT LAW COUNT SPAN");
  std::vector<double> input;
  for (double value = 0; std::fread(&value, sizeof value, 1, stdin) == 1;) input.push_back(value);
  const std::size_t rows = std::stoul(arguments[4]);
  if (rows == 0 || rows > input.size()) throw std::invalid_argument("too few values of y");
  const lb::Values all(input);
  const Job job{arguments[1],
                arguments[2],
                arguments[3],
                std::stod(arguments[5]),
                all.subspan(0, all.size() - rows),
                all.subspan(all.size() - rows, rows)};
  report(job);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
