// Digests wide windows without visiting most of their rows.
#pragma once

#include <deque>
#include <vector>

#include "posterior/general/modes.hpp"
#include "posterior/general/summed_table.hpp"

namespace locbayes {

/// Follows a window's centre down the tree of cells. The windows centred in one cell share a core,
/// and differ by a fringe that shrinks with the cell. Each cell takes its parent's digest, adds the
/// rows that have become core, and condenses it for the posteriors between those of the core alone
/// and of the core with all its fringe. Neighbouring windows share most of their path, and a digest
/// depends on its window alone.
class Descent {
 public:
  /// What is known of every window centred in a cell.
  struct Stage {
    Cells::Node node;
    Box cell;
    /// Whether `fringe` lists the rows that are in some window and not in `core`.
    bool listed = false;
    std::vector<Index> fringe;
    /// It is empty until the core determines a polynomial well.
    Digest core;
    bool last = false;
    /// Whether the summed table holds the fringe.
    bool tabled = false;

    /// The posteriors of the core, and of the core with its fringe, unless the law is Gaussian.
    bool guided = false;
    Outline narrow, wide;
    /// Their middle, how far f differs from it, and its greatest sd.
    Vector middle;
    double drift = 0, spread = 0;
    /// The digest holds while f keeps within `leeway` of the middle, and its posterior within
    /// `margin`. It rests on the digests from the depth `origin` on.
    double leeway = 0, margin = 0;
    std::size_t origin = 0;

    bool digested() const { return core.count > 0; }
  };

  /// It works in `terms`, with `search`.
  Descent(Terms& terms, ModeSearch& search) : terms_(terms), search_(search) {}

  /// Starts at the root, toward the window of this width around `centre`.
  void aim(const double* centre, double width);
  /// Goes down one stage, unless this is the last.
  bool advance();
  const Stage& stage() const { return stages_[depth_]; }

  /// Where the window's estimate lies, as far as the stages so far can tell.
  Range bracket();

  /// Goes to the last stage, and writes the window's digest into the terms.
  void digest();
  /// The same from every row in full.
  void digest_in_full();
  /// Whether a bell that was found from the digest lies where the digest holds.
  bool holds(const Outline& bell) { return !stage().guided || holds(bell, depth_ + 1); }

  /// Goes down until the core determines a polynomial, or else lists the window's rows.
  const std::vector<Index>* few_rows();
  /// The least ratio of a pivot to its diagonal entry in these rows' moment matrix.
  double firmness(Span<const Index> places, const Frames& frames);
  void frame(Span<const Index> places, Frames& frames);

  /// How many stages it has built.
  std::size_t builds() const { return builds_; }
  /// The frames of the window's coefficients θ.
  const Frames& window() const { return window_; }

 private:
  void build(std::size_t depth);
  void start_core(std::size_t depth);
  void guide(std::size_t depth);
  void fit_core(const Stage& stage, Span<const Index> more, const Vector& corner,
                const Outline* start, Outline& bell);
  bool holds(const Outline& bell, std::size_t depth);
  double distance(const Vector& a, const Vector& b);
  double spread_of(const Outline& bell);
  void set_boxes(const Box& cell);
  /// Makes the hull the window itself.
  void close_in();

  Terms& terms_;
  ModeSearch& search_;
  double width_ = 0;
  Vector centre_;
  Frames window_, corner_;
  std::deque<Stage> stages_;
  std::size_t built_ = 0;
  std::size_t depth_ = 0;
  std::size_t builds_ = 0;

  SummedTable table_;
  // The rows at which polynomials are compared.
  Design probes_, design_;
  Box hull_, core_, box_;
  std::vector<Index> rows_, others_;
  Vector difference_, reader_;
  Buffer<double> values_;
  QuadraticForm moments_;
  InverseRoot root_;
};

}  // namespace locbayes
