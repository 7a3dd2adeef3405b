#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "locbayes/locbayes.hpp"

namespace lb = locbayes;
using Vector = std::vector<double>;

struct Data {
  Vector x, plane, y, counts;

  explicit Data(std::size_t n);
};

void laplace(lb::Values y, lb::Values f, lb::Span<double> out);

// One of each job, on so many threads. `rows` is enough for all of them to start.
struct Job {
  std::size_t rows;
  std::function<Vector(const Data&, int threads)> run;
};

const std::map<std::string, Job>& jobs();

class EachJob : public testing::TestWithParam<std::string> {};
