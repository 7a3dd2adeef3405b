// The best polynomials that keep within the constraints, by linear and quadratic programs.
#pragma once

#include "local/posterior/general/terms.hpp"

namespace locbayes {

/// Finds the polynomial t whose least slack is greatest, and returns that slack. It is negative if
/// no polynomial keeps within the constraints. The box's constraints then hold, and only the rows'
/// give way.
double find_deepest(const PosteriorTerms& terms, Vector& t);

/// Finds the t within the constraints at which slope · t is greatest.
void find_furthest(const PosteriorTerms& terms, const Vector& slope, Vector& t);

/// Finds the step from t that stays within the constraints, as t must, at which a concave form is
/// highest.
void find_highest(const PosteriorTerms& terms, const QuadraticForm& form, const Vector& t,
                  Vector& step);

}  // namespace locbayes
