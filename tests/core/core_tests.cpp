// What a C++ caller can rely on, and what the sanitizers watch.
#include <gtest/gtest.h>

#include <atomic>
#include <cmath>
#include <fstream>
#include <functional>
#include <future>
#include <map>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include "cases.hpp"
#include "choices.hpp"
#include "failing_allocator.hpp"
#include "locbayes/locbayes.hpp"

namespace {

namespace lb = locbayes;
using Vector = std::vector<double>;

#ifdef SANITIZED
constexpr int kSeededCases = 60;
#else
constexpr int kSeededCases = 1000;
#endif

struct Data {
  Vector x, plane, y, counts;

  explicit Data(std::size_t n) {
    Choices random({1});
    for (std::size_t i = 0; i < n; ++i) {
      x.push_back(random.uniform());
      plane.insert(plane.end(), {x.back(), random.uniform()});
      y.push_back(4 + std::sin(9 * x.back()) + (x.back() > 0.6 ? 2 : 0) + random.uniform() +
                  (i == 7 ? 30 : 0));
      counts.push_back(std::floor(y.back() * random.uniform()));
    }
  }
};

Vector copy(lb::Values values) { return {values.begin(), values.end()}; }

void laplace(lb::Values y, lb::Values f, lb::Span<double> out) {
  for (std::size_t i = 0; i < y.size(); ++i) out[i] = -3 * std::abs(y[i] - f[i]);
}

// One of each job, on so many threads. `rows` is enough for all of them to start.
struct Job {
  std::size_t rows;
  std::function<Vector(const Data&, int threads)> run;
};

Job curve(std::size_t rows, const lb::Noise& noise, const lb::Method& method = {}) {
  return {rows, [=](const Data& data, int threads) {
            const bool counted = std::holds_alternative<lb::noise::Poisson>(noise);
            return lb::regress(data.x, counted ? data.counts : data.y, {noise, method, {}, threads})
                .interval()
                .high;
          }};
}

Job surface(std::size_t rows, const lb::Noise& noise, const lb::Method& method = {}) {
  return {rows, [=](const Data& data, int threads) {
            return lb::regress(data.plane, 2, data.y, {noise, method, {}, threads}).interval().high;
          }};
}

Job grid(std::size_t rows, const lb::Noise& noise, const std::vector<int>& axes = {}) {
  return {rows, [=](const Data& data, int threads) {
            const lb::GridView array{data.y.data(),
                                     {static_cast<std::ptrdiff_t>(data.y.size() / 20), 20}};
            return lb::denoise(array, {noise, {}, axes, {}, {}, threads}).interval().high;
          }};
}

const std::map<std::string, Job>& jobs() {
  static const std::map<std::string, Job> all{
      {"automatic", curve(70'000, {})},
      {"uniform", curve(70'000, lb::noise::Uniform{})},
      {"poisson", curve(70'000, lb::noise::Poisson{})},
      {"custom", curve(70'000, lb::noise::Custom{laplace})},
      {"lepski", curve(20'000, lb::noise::Gaussian{}, lb::Lepski{})},
      {"lepski_ceiling", curve(600, lb::noise::MultiplicativeUniform{}, lb::Lepski{1})},
      {"window_student", curve(600, lb::noise::Student{}, lb::Window{0.1, 1})},
      {"surface", surface(3000, {})},
      {"surface_floor", surface(1000, lb::noise::Exponential{})},
      {"surface_window", surface(1000, lb::noise::Gaussian{}, lb::Window{0.3, 1})},
      {"picture", grid(16'000, {})},
      {"picture_gamma", grid(16'000, lb::noise::Gamma{})},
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

std::vector<std::string> job_names() {
  std::vector<std::string> names;
  for (const auto& [name, job] : jobs()) names.push_back(name);
  return names;
}

class EachJob : public testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(Core, EachJob, testing::ValuesIn(job_names()),
                         [](const auto& info) { return info.param; });

TEST_P(EachJob, ThreadsChangeNothing) {
  const Job& job = jobs().at(GetParam());
  const Data data(job.rows);
  EXPECT_EQ(job.run(data, 3), job.run(data, 1));
}

TEST_P(EachJob, RunningOutOfMemoryThrows) {
  constexpr long kPlenty = 1L << 40;
  constexpr long kTrials = 40;
  const Job& job = jobs().at(GetParam());
  const Data data(60);
  job.run(data, 1);  // fills any table that is made once
  fail_after(kPlenty);
  job.run(data, 1);
  const long allocations = kPlenty - fail_after(-1);
  for (long trial = 0; trial < kTrials; ++trial) {
    fail_after(allocations * trial / kTrials);
    EXPECT_THROW(job.run(data, 1), std::bad_alloc) << "at trial " << trial;
    fail_after(-1);
  }
}

TEST(Threads, ShareAFit) {
  const Data data(500);
  for (const lb::Method& method : {lb::Method{}, lb::Method{lb::Lepski{1}}}) {
    const lb::Fit fit = lb::regress(data.x, data.y, {lb::noise::Uniform{}, method});
    auto other = std::async(std::launch::async, [&] { return fit.predict(data.x); });
    EXPECT_EQ(fit.predict(data.x), copy(fit.estimate()));
    EXPECT_EQ(other.get(), copy(fit.estimate()));
  }
}

TEST(Threads, PassOnWhatACustomLawThrows) {
  const Data data(400);
  for (const lb::Method& method :
       {lb::Method{}, lb::Method{lb::Window{0.2, 1}}, lb::Method{lb::Lepski{0}}}) {
    for (const int dimensions : {1, 2}) {
      std::atomic<long> calls_left{1L << 40};
      const lb::noise::Custom law{[&](lb::Values y, lb::Values f, lb::Span<double> out) {
        if (calls_left-- == 0) throw std::domain_error("the caller's own");
        laplace(y, f, out);
      }};
      const auto fit = [&] {
        lb::regress(dimensions == 1 ? data.x : data.plane, dimensions, data.y,
                    {law, method, {}, 3});
      };
      fit();
      const long calls = (1L << 40) - calls_left;
      for (const long first_to_throw : {0L, calls / 2, calls - 1}) {
        calls_left = first_to_throw;
        EXPECT_THROW(fit(), std::domain_error);
      }
    }
  }
}

std::string refusal(const std::function<void()>& call) {
  try {
    call();
  } catch (const std::invalid_argument& error) {
    return error.what();
  }
  return "no refusal";
}

TEST(Refusals, NameTheirCause) {
  const Vector three{1, 2, 3}, two{1, 2};
  const std::map<std::string, std::function<void()>> calls{
      {"differ in length", [&] { lb::regress(three, two); }},
      {"empty", [&] { lb::regress({}, {}); }},
      {"x must be finite", [&] { lb::regress(Vector{1, NAN}, two); }},
      {"threads", [&] { lb::regress(two, two, {{}, {}, {}, -1}); }},
      {"degree", [&] { lb::regress(three, three, {{}, lb::Window{1, 40}}); }},
      {"exceeds trials", [&] { lb::regress(three, three, {lb::noise::Binomial{}}); }},
      {"logpdf", [&] { lb::regress(three, three, {lb::noise::Custom{}}); }},
      {"columns", [&] { lb::regress(Vector(2000), 1000, two); }},
      {"level", [&] { lb::regress(three, three).interval(95); }},
      {"axes", [&] { lb::denoise({three.data(), {3}}, {{}, {}, {1}}); }},
      {"se", [&] { lb::shrink(three, Vector{-1}); }},
      {"prior", [&] { lb::shrink(three, Vector{1}, {"cauchy"}); }},
      {"trials", [&] { lb::shrink_rates(three, Vector{2}); }}};
  for (const auto& [cause, call] : calls)
    EXPECT_PRED_FORMAT2(testing::IsSubstring, cause, refusal(call));
}

TEST(AwkwardInput, FromSeeds) {
  std::mt19937 engine;  // NOLINT(bugprone-random-generator-seed)
  std::vector<std::uint8_t> bytes(56);
  for (int count = 0; count < kSeededCases; ++count) {
    for (std::uint8_t& byte : bytes) byte = engine();
    EXPECT_EQ(run_case(bytes), "") << to_hex(bytes);
  }
}

TEST(AwkwardInput, ThatFuzzingHasFound) {
  std::ifstream found("found.txt");  // the tests run in their own folder
  ASSERT_TRUE(found.is_open());
  for (std::string line; std::getline(found, line);) {
    EXPECT_EQ(run_case(from_hex(line.substr(0, line.find(' ')))), "") << line;
  }
}

}  // namespace
