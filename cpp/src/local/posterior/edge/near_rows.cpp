#include "local/posterior/edge/near_rows.hpp"

#include <algorithm>

#include "support/dispatch.hpp"

namespace locbayes {
namespace {

// A list this short is quicker to read than to shorten.
constexpr std::size_t kShort = 64;
constexpr std::size_t kMostRows = 384;
constexpr std::size_t kThinnedRuns = 128;

template <int kSize>
void keep_near(const ReferencePolynomial& reference, double margin, const RowLimits* begin,
               const RowLimits* end, Buffer<RowLimits>& kept) {
  const Frame frame = reference.frame;
  const Coefficients polynomial = reference.polynomial;
  const double furthest = reference.slack + margin;
  kept.clear();
  kept.resize(end - begin);
  RowLimits* next = kept.data();
  for (; begin < end; ++begin) {
    const RowLimits row = *next = *begin;
    next += row.slack(evaluate(polynomial, kSize, frame(row.x))) <= furthest ? 1 : 0;
  }
  kept.resize(next - kept.data());
}

}  // namespace

double drift(const ReferencePolynomial& from, const ReferencePolynomial& to, int size) {
  const Coefficients moved = reframe(from.polynomial, size, from.frame, to.frame);
  double sum = std::abs(from.slack - to.slack);
  for (int p = 0; p < size; ++p) sum += std::abs(moved[p] - to.polynomial[p]);
  return sum;
}

const Buffer<RowLimits>& NearRows::near(const ReferencePolynomial& reference, double margin,
                                        Index first, Index last) {
  double reach = -1;
  while (depth_ > 0 && (reach = room(lists_[depth_ - 1], reference, margin, first, last)) < 0) {
    --depth_;
  }
  if (depth_ == 0) {
    reach = std::max(sample_.highest_y - sample_.lowest_y + scanner_.rule().scale, 6.5 * margin);
  }

  while (source_size(first, last) > kShort && reach > 6 * margin) {
    narrow(reference, reach /= 4, first, last);
  }
  filter(reference, margin, first, last, answer_);
  if (answer_.size() > kMostRows) {
    const Index longest_lead = (last - first) / 8;
    const Index available = (depth_ > 0 ? lists_[depth_ - 1].last : sample_.size()) - last;
    push(reference, depth_ > 0 ? std::min(reach, 2 * margin) : 2 * margin, first,
         last + std::min(available, longest_lead));
    thin(reference, size_, lists_[depth_ - 1].rows);
    lists_[depth_ - 1].thinned = true;
    filter(reference, margin, first, last, answer_);
  }
  return answer_;
}

std::size_t NearRows::source_size(Index first, Index last) const {
  return depth_ > 0 ? lists_[depth_ - 1].rows.size() : static_cast<std::size_t>(last - first);
}

// A list with a quarter of its parent's rows is cheap to rebuild, so it looks a quarter as far
// ahead of the window. One that is hardly shorter takes its parent's place.
void NearRows::narrow(const ReferencePolynomial& reference, double margin, Index first,
                      Index last) {
  if (depth_ == 0) {
    return push(reference, margin, first,
                last + std::min(sample_.size() - last, (last - first) / 4));
  }
  push(reference, margin, first, lists_[depth_ - 1].last);
  RowList& parent = lists_[depth_ - 2];
  RowList& child = lists_[depth_ - 1];
  if (4 * child.rows.size() > 3 * parent.rows.size()) {
    std::swap(parent, child);
    --depth_;
    return;
  }
  child.last = last + (child.last - last) / 4;
  while (!child.rows.empty() && child.rows.back().row >= child.last) child.rows.pop_back();
}

double NearRows::room(const RowList& list, const ReferencePolynomial& reference, double margin,
                      Index first, Index last) const {
  if (first < list.first || last > list.last) return -1;
  // Thinning errs by a share of the margin and of the list's length.
  if (list.thinned && (list.margin > 4 * margin || margin == kInfinity ||
                       (list.last - list.first) / 2 > last - first)) {
    return -1;
  }
  const double reach = list.margin - drift(list.reference, reference, size_);
  return reach >= margin ? reach : -1;
}

void NearRows::filter(const ReferencePolynomial& reference, double margin, Index first, Index last,
                      Buffer<RowLimits>& kept) const {
  if (depth_ == 0) return scanner_.near(reference, margin, first, last, kept);
  const Buffer<RowLimits>& rows = lists_[depth_ - 1].rows;
  const RowLimits* begin = rows.data();
  const RowLimits* end = begin + rows.size();
  while (begin < end && begin->row < first) ++begin;
  while (begin < end && end[-1].row >= last) --end;
  with_constant<1, kMaxCoefficients>(
      size_, [&](auto size) { keep_near<size()>(reference, margin, begin, end, kept); });
}

void NearRows::push(const ReferencePolynomial& reference, double margin, Index first, Index last) {
  if (depth_ == lists_.size()) lists_.emplace_back();
  RowList& list = lists_[depth_];
  filter(reference, margin, first, last, list.rows);
  list.reference = reference;
  list.margin = margin;
  list.first = first;
  list.last = last;
  list.thinned = false;
  ++depth_;
}

// Keeps from each run of rows the one closest below the polynomial and the one closest above.
void thin(const ReferencePolynomial& reference, int size, Buffer<RowLimits>& rows) {
  if (rows.size() <= kMostRows) return;
  Buffer<RowLimits> kept(1, rows.front());
  for (std::size_t run = 0; run < kThinnedRuns; ++run) {
    std::size_t closest[2] = {};
    double distance[2] = {kInfinity, kInfinity};
    for (std::size_t i = rows.size() * run / kThinnedRuns;
         i < rows.size() * (run + 1) / kThinnedRuns; ++i) {
      const double f = evaluate(reference.polynomial, size, reference.frame(rows[i].x));
      const double gaps[2] = {f - rows[i].low, rows[i].high - f};
      for (const int side : {0, 1}) {
        if (gaps[side] < distance[side]) closest[side] = i;
        distance[side] = std::min(distance[side], gaps[side]);
      }
    }
    for (const std::size_t i :
         {std::min(closest[0], closest[1]), std::max(closest[0], closest[1])}) {
      if (rows[i].row > kept.back().row) kept.push_back(rows[i]);
    }
  }
  if (rows.back().row > kept.back().row) kept.push_back(rows.back());
  rows.swap(kept);
}

}  // namespace locbayes
