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
#include "jobs.hpp"
#include "locbayes/locbayes.hpp"

namespace {

#ifdef SANITIZED
constexpr int kSeededCases = 60;
#else
constexpr int kSeededCases = 1000;
#endif

Vector copy(lb::Values values) { return {values.begin(), values.end()}; }

TEST_P(EachJob, ThreadsChangeNothing) {
  const Job& job = jobs().at(GetParam());
  const Data data(job.rows);
  EXPECT_EQ(job.run(data, 3), job.run(data, 1));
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
      {"size must be", [&] { lb::regress(three, three, {lb::noise::NegativeBinomial{-1.0}}); }},
      {"dispersion must", [&] { lb::regress(three, three, {lb::noise::Poisson{{1}, -1.0}}); }},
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
