#include "noise/registry.hpp"

#include <string>
#include <utility>

#include "support/require.hpp"

namespace locbayes {
namespace {

RowRules row_rules(const noise::Auto& /*noise*/) {
  RowRules rules{"auto", Support::kAdditive};
  rules.ignores_low_outliers = rules.ignores_high_outliers = true;
  return rules;
}

std::unique_ptr<Law> fit_law(const noise::Auto& /*noise*/, const Sample& sample) {
  return locbayes::fit_law(noise::Gaussian{}, sample);
}

template <class... Laws>
std::vector<Noise> every_law(const std::variant<Laws...>& /*any*/) {
  return {Laws{}...};
}

}  // namespace

RowRules rules_of(const Noise& noise) {
  return std::visit([](const auto& kind) { return row_rules(kind); }, noise);
}

// The rules point into `noise`, which is a copy and may change.
Noise with_row_parameter(Noise noise, std::vector<double> values) {
  *const_cast<std::vector<double>*>(rules_of(noise).parameter) = std::move(values);
  return noise;
}

std::unique_ptr<Law> make_law(const Noise& noise, const Sample& sample) {
  return std::visit([&](const auto& kind) { return fit_law(kind, sample); }, noise);
}

Noise noise_named(std::string_view name) {
  std::string known;
  for (const Noise& law : every_law(Noise{})) {
    if (std::holds_alternative<noise::Custom>(law) || std::holds_alternative<noise::Quantile>(law))
      continue;
    if (rules_of(law).law == name) return law;
    known.append(known.empty() ? "\"" : ", \"").append(rules_of(law).law).append("\"");
  }
  refuse("unknown noise law \"", name, "\": choose one of ", known);
}

}  // namespace locbayes
