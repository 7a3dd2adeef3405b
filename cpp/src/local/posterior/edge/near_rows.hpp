// Finds the few rows of a wide window that can bound a polytope, without visiting the others.
#pragma once

#include <vector>

#include "data/neighbourhood.hpp"
#include "local/posterior/edge/scanner.hpp"

namespace locbayes {

/// Where there are hundreds of rows, lets the closest of each few neighbours stand for them.
void thin(const ReferencePolynomial& reference, int size, Buffer<RowLimits>& rows);

/// An upper bound on how far a row's distance beyond the slack can differ between two references,
/// wherever |u| ≤ 1 in the frame of `to`.
double drift(const ReferencePolynomial& from, const ReferencePolynomial& to, int size);

/// Keeps a stack of ever shorter lists, each of the rows within some margin of some polynomial.
/// As windows slide and polynomials move, a list is rebuilt only when it no longer covers the
/// request, so a request costs about as much as its answer.
class NearRows {
 public:
  explicit NearRows(const Scanner& scanner)
      : scanner_(scanner), sample_(scanner.sample()), size_(scanner.size()) {}

  /// The rows of [first, last) whose limits come within `margin` of the reference's slack. Its
  /// frame must span them. They may be thinned.
  const Buffer<RowLimits>& near(const ReferencePolynomial& reference, double margin, Index first,
                                Index last);
  /// Whether rows stood for others in the last answer.
  bool thinned() const { return depth_ > 0 && lists_[depth_ - 1].thinned; }

 private:
  struct RowList {
    ReferencePolynomial reference;
    double margin = 0;
    Index first = 0;
    Index last = 0;
    bool thinned = false;
    Buffer<RowLimits> rows;
  };

  /// How far the list's margin reaches beyond the reference, or -1 if it does not serve.
  double room(const RowList& list, const ReferencePolynomial& reference, double margin, Index first,
              Index last) const;
  void filter(const ReferencePolynomial& reference, double margin, Index first, Index last,
              Buffer<RowLimits>& kept) const;
  std::size_t source_size(Index first, Index last) const;
  void narrow(const ReferencePolynomial& reference, double margin, Index first, Index last);
  void push(const ReferencePolynomial& reference, double margin, Index first, Index last);

  const Scanner& scanner_;
  const Sample& sample_;
  int size_;
  std::vector<RowList> lists_;
  std::size_t depth_ = 0;
  Buffer<RowLimits> answer_;
};

}  // namespace locbayes
