// The list of laws. Each has a file of its own, which defines its two functions.
#pragma once

#include <memory>
#include <vector>

#include "noise/law.hpp"
#include "noise/row_rules.hpp"

namespace locbayes {

/// `noise` must outlive the result.
RowRules rules_of(const Noise& noise);

/// The same law, with other values for the parameter that may differ by row.
Noise with_row_parameter(Noise noise, std::vector<double> values);

/// Checks the parameters that are given, and makes first estimates of the others. The sample has
/// been through `apply_rules`, and must outlive the law.
std::unique_ptr<Law> make_law(const Noise& noise, const Sample& sample);

RowRules row_rules(const noise::Gaussian& noise);
std::unique_ptr<Law> fit_law(const noise::Gaussian& noise, const Sample& sample);

RowRules row_rules(const noise::Uniform& noise);
std::unique_ptr<Law> fit_law(const noise::Uniform& noise, const Sample& sample);

RowRules row_rules(const noise::MultiplicativeUniform& noise);
std::unique_ptr<Law> fit_law(const noise::MultiplicativeUniform& noise, const Sample& sample);

RowRules row_rules(const noise::Student& noise);
std::unique_ptr<Law> fit_law(const noise::Student& noise, const Sample& sample);

RowRules row_rules(const noise::Exponential& noise);
std::unique_ptr<Law> fit_law(const noise::Exponential& noise, const Sample& sample);

RowRules row_rules(const noise::Poisson& noise);
std::unique_ptr<Law> fit_law(const noise::Poisson& noise, const Sample& sample);

RowRules row_rules(const noise::NegativeBinomial& noise);
std::unique_ptr<Law> fit_law(const noise::NegativeBinomial& noise, const Sample& sample);

RowRules row_rules(const noise::Gamma& noise);
std::unique_ptr<Law> fit_law(const noise::Gamma& noise, const Sample& sample);

RowRules row_rules(const noise::Binomial& noise);
std::unique_ptr<Law> fit_law(const noise::Binomial& noise, const Sample& sample);

RowRules row_rules(const noise::Quantile& noise);
std::unique_ptr<Law> fit_law(const noise::Quantile& noise, const Sample& sample);

RowRules row_rules(const noise::Custom& noise);
std::unique_ptr<Law> fit_law(const noise::Custom& noise, const Sample& sample);

}  // namespace locbayes
