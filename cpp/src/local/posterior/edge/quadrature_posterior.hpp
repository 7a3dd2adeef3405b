// What the posteriors on a polytope share.
#pragma once

#include <vector>

#include "local/posterior/edge/interpolated.hpp"
#include "local/posterior/edge/polytope.hpp"
#include "local/posterior/edge/quadrature_nodes.hpp"
#include "local/posterior/mixture.hpp"

namespace locbayes {

/// Conditional quadrature: cuts the polytope into lines, one through each node of a quadrature in
/// size - 1 dimensions. Along a line the posterior has a closed form, so degree 0 is exact and the
/// quadrature sees no jumps.
class QuadraturePosterior : public PolytopePosterior {
 public:
  WindowEstimate fit(const Neighbourhood& window) final;
  std::optional<RoughEstimate> rough_fit(const Neighbourhood& window) final;
  double quantile(double probability) final;
  double coefficient(int p) final;
  std::optional<PosteriorExtent> extent() final;

 protected:
  /// How the search for the posterior's mass starts.
  struct QuadratureStart {
    /// Where the rows near the posterior are listed. Null if the posterior has no volume.
    Polytope* polytope = nullptr;
    /// The margin that is likely to hold every row that matters.
    double margin = 0;
    /// Under a one-sided law, the rise in the mean of f that costs a factor e.
    double scale = 0;
    /// Whether the posterior may have several modes.
    bool multimodal = false;
    /// As in a `PosteriorExtent`.
    double most_rows = kInfinity;
    /// With no volume: the coefficients θ to fall back on, their error, and whether limits are
    /// broken.
    Coefficients theta{};
    double sd = 0;
    bool violated = false;
  };

  QuadraturePosterior(const LocalModel& model, double offset)
      : model_(model), offset_(offset), probes_(probe_points(model.size)) {}

  /// Finds a point of the polytope, and starts the quadrature there.
  virtual QuadratureStart begin(const Neighbourhood& window) = 0;
  /// Takes the rows that cut the lines: those within `margin` of what the polytope found.
  virtual void take_rows(const Buffer<RowLimits>& rows, double margin) = 0;
  /// Writes the mass of each node's line.
  virtual void weigh(double* density) = 0;
  /// How far the lines of more than `negligible` mass take f(u) toward a limit, from `reference`.
  virtual double furthest_move(const Coefficients& basis, double reference, const double* density,
                               double negligible) = 0;
  /// Turns to the marginal law of functional · t.
  virtual Spread take_marginal(const Coefficients& functional) = 0;
  virtual double marginal_quantile(double probability) const = 0;

  /// The start for a window whose closest polynomial `polytope` has found.
  QuadratureStart fallback(const Polytope& polytope, double least_sd, double rounding) const;

  /// How many of so many sd are left, beyond the furthest that the median of a log-concave law can
  /// be from its mode. 0 if they are too few to be of use.
  double spare_sds_from_mode(double sds) const;

  LocalModel model_;
  QuadratureNodes nodes_;

 private:
  /// Settles a quadrature of few nodes on the posterior, and tells whether that worked.
  bool start_quadrature(const Neighbourhood& window);
  /// False if the posterior has no volume.
  bool refine(LatticeGrade grade);
  void list_rows();
  void weigh_truly(double* density);
  /// Turns to the marginal of θ_p, on a fine quadrature if told to or if the mixture needs one.
  Spread smooth_marginal(int p, bool fine);
  double marginal_value(int p, double probability) const;

  double offset_;
  std::vector<double> probes_;
  QuadratureStart start_;
};

}  // namespace locbayes
