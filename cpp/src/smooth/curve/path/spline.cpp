// The spline as a control problem. The state s is (f, f', f''), and the control u is f''', constant
// between nodes. A backward pass finds the cost of all later nodes as a quadratic in the state, and
// a forward pass follows the cheapest path. Unlike the banded normal equations, this stays accurate
// however stiff the spline is.
#include "smooth/curve/path/spline.hpp"

#include "support/buffer.hpp"

namespace locbayes::curve {
namespace {

using StateVector = std::array<double, 3>;
using StateMatrix = std::array<StateVector, 3>;

LOCBAYES_INLINE double inner(const StateVector& a, const StateVector& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

// Over an interval h, s becomes A s + g u.
struct SplineStep {
  StateVector g;

  LOCBAYES_INLINE explicit SplineStep(double h) : g{h * h * h * (1.0 / 6), h * h / 2, h} {}

  // A s
  LOCBAYES_INLINE StateVector advance(const StateVector& s) const {
    return {s[0] + g[2] * s[1] + g[1] * s[2], s[1] + g[2] * s[2], s[2]};
  }

  // Aᵀ b
  LOCBAYES_INLINE StateVector pull_back(const StateVector& b) const {
    return {b[0], b[1] + g[2] * b[0], b[2] + g[2] * b[1] + g[1] * b[0]};
  }
};

// M X Mᵀ for a symmetric X, where `times` multiplies a vector by M
template <class Times>
LOCBAYES_INLINE StateMatrix sandwich(const StateMatrix& x, Times times) {
  const StateMatrix half{times(x[0]), times(x[1]), times(x[2])};
  const StateVector first = times({half[0][0], half[1][0], half[2][0]});
  const StateVector second = times({half[0][1], half[1][1], half[2][1]});
  const StateVector third = times({half[0][2], half[1][2], half[2][2]});
  return {{first, {first[1], second[1], second[2]}, {first[2], second[2], third[2]}}};
}

// Given the state, u is normal with mean offset - gain · A s.
struct Control {
  StateVector gain;
  double offset;
  double variance;
};

// The least cost of the nodes from here on is sᵀ S s - 2 bᵀ s + a constant.
struct CostToGo {
  StateMatrix s{};
  StateVector b{};

  LOCBAYES_INLINE void observe(const SplineNode& node, double level) {
    s[0][0] += node.precision;
    s[1][1] += node.tension;
    s[2][2] += node.stiffness;
    b[0] += node.precision * (node.y - level);
  }

  LOCBAYES_INLINE Control step_back(const SplineStep& step, double slack) {
    const StateVector pull{inner(s[0], step.g), inner(s[1], step.g), inner(s[2], step.g)};
    Control control{};
    // A freer control would cancel all but the last digits of S.
    constexpr double kFreest = 1e-11;
    const double curvature = std::abs(inner(pull, step.g));
    control.variance = slack / (simd::max(1.0, kFreest * slack * curvature) + slack * curvature);
    control.offset = inner(b, step.g) * control.variance;
    for (int i = 0; i < 3; ++i) {
      control.gain[i] = pull[i] * control.variance;
      b[i] -= pull[i] * control.offset;
      for (int k = 0; k <= i; ++k) s[k][i] = s[i][k] -= control.gain[i] * pull[k];
    }
    b = step.pull_back(b);
    s = sandwich(s, [&](const StateVector& row) { return step.pull_back(row); });
    return control;
  }

  // S⁻¹ by sweeps. A derivative that too few nodes leave open is held at 0.
  StateMatrix inverse() const {
    constexpr double kLeastPivot = 1e-11;
    StateMatrix swept = s;
    for (int k = 0; k < 3; ++k) {
      const double pivot = swept[k][k] > kLeastPivot * std::abs(s[k][k]) ? 1 / swept[k][k] : 0.0;
      const StateVector column = swept[k];
      for (int i = 0; i < 3; ++i) {
        for (int j = 0; j < 3; ++j) swept[i][j] -= column[i] * pivot * column[j];
      }
      for (int i = 0; i < 3; ++i) swept[i][k] = swept[k][i] = column[i] * pivot;
      swept[k][k] = -pivot;
    }
    for (StateVector& row : swept) row = {-row[0], -row[1], -row[2]};
    return swept;
  }
};

LOCBAYES_VECTORISED void solve(const SplineNode* nodes, std::size_t count, Control* controls,
                               Jet* jets, double* variance) {
  // Heights are measured from the first, so that a constant comes back exactly.
  const double level = nodes[0].y;
  // Rounding may leave S indefinite, and free steps then blow it up. Padding its diagonal prevents
  // that, but distorts an exact curve in a gap, so it is the second try.
  CostToGo cost;
  for (const double padding : {1.0, 1 + 0x1p-50}) {
    cost = {};
    cost.observe(nodes[count - 1], level);
    double total = cost.s[0][0];
    bool sound = true;
    for (std::size_t j = count - 1; j-- > 0;) {
      for (int i = 0; i < 3; ++i) cost.s[i][i] *= padding;
      controls[j] = cost.step_back(SplineStep(nodes[j + 1].x - nodes[j].x), nodes[j].slack);
      cost.observe(nodes[j], level);
      total += nodes[j].precision;
      sound = sound && std::abs(cost.s[0][0]) <= 2 * total;
    }
    if (sound) break;
  }
  StateMatrix covariance = cost.inverse();
  StateVector state{inner(covariance[0], cost.b), inner(covariance[1], cost.b),
                    inner(covariance[2], cost.b)};
  for (std::size_t j = 0;; ++j) {
    jets[j] = {level + state[0], state[1], state[2], 0};
    if (variance != nullptr) variance[j] = std::abs(covariance[0][0]);
    if (j + 1 == count) break;
    const SplineStep step(nodes[j + 1].x - nodes[j].x);
    const Control& control = controls[j];
    const auto push = [&](const StateVector& s, double u) {
      return StateVector{s[0] + step.g[0] * u, s[1] + step.g[1] * u, s[2] + step.g[2] * u};
    };
    state = step.advance(state);
    jets[j][3] = control.offset - inner(control.gain, state);
    state = push(state, jets[j][3]);
    if (variance == nullptr) continue;
    covariance = sandwich(covariance, [&](const StateVector& row) {
      const StateVector coasting = step.advance(row);
      return push(coasting, -inner(control.gain, coasting));
    });
    for (int i = 0; i < 3; ++i) covariance[i] = push(covariance[i], step.g[i] * control.variance);
  }
}

}  // namespace

void fit_spline(const SplineNode* nodes, std::size_t count, Jet* jets, double* variance) {
  Buffer<Control> controls(count);
  solve(nodes, count, controls.data(), jets, variance);
}

}  // namespace locbayes::curve
