// Summarises wide windows without visiting most of their rows.
#pragma once

#include <deque>
#include <vector>

#include "local/posterior/general/modes.hpp"
#include "local/posterior/general/strips.hpp"
#include "local/posterior/general/summariser.hpp"
#include "local/posterior/general/summed_table.hpp"

namespace locbayes {

/// Follows a window's centre down the tree of cells. The windows centred in one cell share a core,
/// and differ by a fringe that shrinks with the cell. Each cell takes its parent's summary, adds
/// the rows that have become core, and shortens it for the posteriors between those of the core
/// alone and of the core with all its fringe. Where it can, it sums the fringe in a table.
/// Neighbouring windows share most of their path, and a summary depends on its window alone.
class TreeDescent {
 public:
  /// A core of so few rows is quicker to take in full.
  static constexpr std::size_t kSmallCore = 96;

  /// How far a posterior may be from a stage's middle, for what the stage has left out.
  struct Validity {
    /// In sd of the narrow Laplace approximation.
    double sds = kInfinity;
    /// In f: for the posterior's mean, and for all of it.
    double mean = kInfinity, whole = kInfinity;
    /// Whether it must be close to a normal law.
    bool normal = false;
  };

  /// What is known of every window centred in a cell.
  struct Stage {
    Cells::Branch node;
    Box cell;
    /// Whether `fringe` lists the rows that are in some window, and not in `core` or a table.
    bool listed = false;
    std::vector<Index> fringe;
    /// It is empty until the core determines a polynomial well.
    SummaryStatistics core;
    /// The core and the tables rest on the stages from this depth on.
    std::size_t origin = 0;
    /// Whether the stages below would save less than they cost.
    bool settled = false;

    enum class Table { kNone, kSummed, kStrips } table = Table::kNone;
    SummedTable summed;
    Strips strips;

    /// The posteriors of the core, and of the core with its fringe, unless the law is Gaussian.
    bool guided = false;
    LaplaceMixture narrow, wide;
    Index rows = 0;  // in the wide one
    /// Some rows from all over the windows, at which polynomials are compared.
    std::vector<Index> probed;
    Design probes;
    /// The middle of the two posteriors, and how far from it a window's Laplace approximation may
    /// lie.
    Vector middle;
    Reach shift;
    Validity validity;

    bool summarised() const { return core.count > 0; }
  };

  /// It works in `terms`, with `search`.
  TreeDescent(PosteriorTerms& terms, ModeSearch& search)
      : problem_(terms.problem()), terms_(terms), search_(search), summariser_(problem_) {}

  /// Starts at the root, toward the window of this width around `centre`.
  void aim(const double* centre, double width);
  /// Goes down one stage, unless this one is settled.
  bool advance() { return !stage().settled && press_on(); }
  /// Goes down one stage, unless this is a leaf.
  bool press_on();
  /// Goes up to the parent of the stage whose summary has just failed to hold, if that has one.
  bool retreat();
  /// Goes down to the first stage that is settled, or that is summarised if that will do.
  void descend(bool until_summarised = false);
  const Stage& stage() const { return stages_[depth_]; }

  /// Whether enough stages lie above this one to show how far its windows' Laplace approximations
  /// can differ.
  bool is_experienced() const {
    return depth_ >= centre_.size() && stages_[depth_ - centre_.size()].guided;
  }

  /// Writes the window's summary into the terms.
  void summarise();
  /// The same from every row in full.
  void take_every_row();
  /// Whether the summary holds for a Laplace approximation that was found from it, which may be
  /// close to `normal`.
  bool holds(const LaplaceMixture& laplace, bool normal) {
    return !stage().guided || holds(laplace, normal, depth_ + 1);
  }

  /// The rows of the window, unless they are so many that its core determines a polynomial.
  const std::vector<Index>* few_rows();
  /// The least ratio of a pivot to its diagonal entry in these rows' moment matrix.
  double least_pivot(Span<const Index> places, const Frames& frames);
  void frame(Span<const Index> places, Frames& frames);

  /// How many stages it has built.
  std::size_t builds() const { return builds_; }
  /// The frames of the window's coefficients θ.
  const Frames& window() const { return window_; }

 private:
  // These work on the stage at `depth_`.
  void build();
  bool start_core(Stage& stage);
  void restart(Stage& stage);
  void guide(Stage& stage);
  bool fit_both(Stage& stage, const LaplaceMixture* start);
  void fit(const Box& box, Span<const Index> fringe, const Vector& corner,
           const LaplaceMixture* start, LaplaceMixture& laplace);
  Vicinity predict_vicinity(Stage& stage, bool normal);
  void tabulate(Stage& stage, const Vicinity* vicinity);
  void gather(const Box& box, Span<const Index> fringe);

  bool has_tables() const;
  bool holds(const LaplaceMixture& laplace, bool normal, std::size_t depth);
  double distance(const Vector& a, const Vector& b);
  double spread_of(const LaplaceMixture& laplace);
  void set_boxes(const Box& cell);
  /// Makes the hull the window itself, and lists the rows of the fringe in it.
  void close_in();

  const Problem& problem_;
  PosteriorTerms& terms_;
  ModeSearch& search_;
  Summariser summariser_;
  double width_ = 0;
  Vector centre_;
  Frames window_, corner_;
  std::deque<Stage> stages_;
  std::size_t built_ = 0;
  std::size_t depth_ = 0;
  // Where the last descent ended, or 0.
  std::size_t ended_ = 0;
  // The last stage that `holds` has looked at.
  std::size_t checked_ = 0;
  std::size_t builds_ = 0;

  Design design_;
  Box hull_, core_, box_;
  std::vector<Index> rows_, others_;
  RowSeries plain_;
  Vector difference_, reader_;
  Buffer<double> values_;
  QuadraticForm moments_;
  InverseRoot root_;
};

}  // namespace locbayes
