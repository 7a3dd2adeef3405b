// Chooses a structural model's cycles and its link, by their marginal likelihood.
#pragma once

#include "structural/period_search.hpp"
#include "structural/trial.hpp"

namespace locbayes::structural {

struct ModelRequest {
  /// In the units of x
  double step = 1;
  /// Empty to choose between the identity and the logarithm.
  std::optional<Link> link{};
  /// As for `ModelTrial`
  bool are_coarse = false;

  std::vector<Period> given{};
  /// If there are some, they are tried, and what they leave is searched for more.
  std::vector<PeriodCandidate> candidates{};
  std::vector<Period> usual{};
  /// Of a cycle's half, for it to be found
  double min_width = 0;
};

/// Whether a given period is about as long as the data, as that of a phase is. The level is then
/// constant.
bool is_periodic(const Sample& sample, const std::vector<Period>& given);

/// The sample must outlive the result. That is empty if it `needs_cycle` and has none.
std::optional<ModelTrial> select_model(const Sample& sample, const ModelRequest& request,
                                       bool needs_cycle, int threads);

}  // namespace locbayes::structural
