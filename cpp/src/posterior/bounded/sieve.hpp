// Finds the few rows of a wide window that can bound a polytope, without visiting the others.
#pragma once

#include <vector>

#include "data/neighbourhood.hpp"
#include "posterior/bounded/limits.hpp"

namespace locbayes {

/// A polynomial, and how closely it keeps to its limits: `slack` is its least distance from one.
struct Reference {
  Frame frame;
  Coefficients polynomial{};
  double slack = 0;
};

/// An upper bound on how far a row's distance beyond the slack can differ between two references,
/// wherever |u| ≤ 1 in the frame of `to`.
double drift(const Reference& from, const Reference& to, int size);

/// Keeps a stack of ever shorter lists, each of the rows within some margin of some polynomial.
/// As windows slide and polynomials move, a list is rebuilt only when it no longer covers the
/// request, so a request costs about as much as its answer.
class Sieve {
 public:
  Sieve(const Sample& sample, const LimitRule& rule, int size)
      : sample_(sample), rule_(rule), size_(size) {}

  /// The rows of [first, last) whose limits come within `margin` of the reference's slack. Its
  /// frame must span them. Where hundreds do, the closest of each few neighbours stands for them.
  const std::vector<Limits>& near(const Reference& reference, double margin, Index first,
                                  Index last);
  /// Whether rows stood for others in the last answer.
  bool thinned() const { return depth_ > 0 && stages_[depth_ - 1].thinned; }

 private:
  struct Stage {
    Reference reference;
    double margin = 0;
    Index first = 0;
    Index last = 0;
    bool thinned = false;
    std::vector<Limits> rows;
  };

  /// How far the stage's margin reaches beyond the reference, or -1 if it does not serve.
  double room(const Stage& stage, const Reference& reference, double margin, Index first,
              Index last) const;
  void filter(const Reference& reference, double margin, Index first, Index last,
              std::vector<Limits>& kept) const;
  std::size_t source_size(Index first, Index last) const;
  void narrow(const Reference& reference, double margin, Index first, Index last);
  void push(const Reference& reference, double margin, Index first, Index last);
  void thin(Stage& stage) const;

  const Sample& sample_;
  LimitRule rule_;
  int size_;
  std::vector<Stage> stages_;
  std::size_t depth_ = 0;
  std::vector<Limits> answer_;
};

}  // namespace locbayes
