// Rows as their likelihood reads them. All the families of priors fit any of the four laws.
#pragma once

#include <cstddef>
#include <vector>

namespace locbayes::shrinkage {

/// The law of a row given its true value θ. For counts, θ is the log-odds or the log of the rate.
enum class ErrorLaw { kNormal, kStudent, kBinomial, kPoisson };

inline bool is_count(ErrorLaw law) {
  return law == ErrorLaw::kBinomial || law == ErrorLaw::kPoisson;
}

/// Student's law is a mixture of normal laws, of which so many stand for all.
constexpr std::size_t kStudentNodes = 7;

/// Writes each node's variance, as a multiple of the squared scale, and its weight, for `count`
/// values of 1 / df. Node j of row i goes to [j · count + i]. The last node is the widest.
void student_nodes(const double* inverse_df, std::size_t count, double* ratio, double* weight);

struct Measurement {
  /// An estimate of θ and its variance. For counts, these only lay out the grids of priors.
  double x = 0, variance = 1;
  double inverse_df = 0;
  /// For counts. The rate is e^θ · base, or has those odds.
  double events = 0, exposure = 0, base = 1;
  /// For counts. On this row, a component's variance is widening · sd² + added_variance.
  double widening = 1, added_variance = 0;
};

/// The same, column by column. The columns that the law does not read are empty.
struct Measurements {
  explicit Measurements(ErrorLaw error_law = ErrorLaw::kNormal) : law(error_law) {}

  std::size_t size() const { return x.size(); }
  Measurement row(std::size_t i) const;
  void push_back(const Measurement& row);
  /// To be called after the last row is in.
  void finish();

  /// The inverse of row i's information about the mean of a normal prior.
  double total_variance(std::size_t i, double mean, double sd) const;

  ErrorLaw law;
  std::vector<double> x, variance;
  std::vector<double> inverse_df, node_ratio, node_weight;
  std::vector<double> events, exposure, base, widening;
  /// What the error of a row's centre adds to the variance of each component. For estimates, it is
  /// empty unless the caller fills it.
  std::vector<double> added_variance;
  bool one_centre = true;  // for counts: whether all rows have the same prior
  bool few_trials = true;  // and no binomial row has so many that digits are at stake
};

}  // namespace locbayes::shrinkage
