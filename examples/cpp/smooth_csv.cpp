// Smooths a file of "x,y" rows under one header line, and prints x, the estimate and its 95% band.
#include <exception>
#include <fstream>
#include <iostream>
#include <locbayes/locbayes.hpp>
#include <string>
#include <vector>

int main(int argc, char** argv) try {
  std::ifstream file(argc > 1 ? argv[1] : "");
  std::string header;
  if (!std::getline(file, header)) {
    std::cerr << "usage: smooth_csv FILE [NOISE]\n";
    return 2;
  }
  std::vector<double> x, y;
  char comma = 0;
  for (double position = 0, reading = 0; file >> position >> comma >> reading;) {
    x.push_back(position);
    y.push_back(reading);
  }

  locbayes::RegressOptions options;
  options.noise = locbayes::noise_named(argc > 2 ? argv[2] : "auto");
  const locbayes::Fit fit = locbayes::regress(x, y, options);
  const locbayes::Interval band = fit.interval(0.95);

  std::cout.precision(12);
  std::cout << "x,estimate,low,high\n";
  for (std::size_t i = 0; i < x.size(); ++i) {
    std::cout << x[i] << ',' << fit.estimate()[i] << ',' << band.low[i] << ',' << band.high[i]
              << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
