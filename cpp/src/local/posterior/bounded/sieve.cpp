#include "local/posterior/bounded/sieve.hpp"

#include <algorithm>

#include "support/dispatch.hpp"

namespace locbayes {
namespace {

// A list this short is quicker to read than to shorten.
constexpr std::size_t kShort = 64;
constexpr std::size_t kMostRows = 384;
constexpr std::size_t kThinnedRuns = 128;

template <int kSize>
void keep_near(const Reference& reference, double margin, const Limits* begin, const Limits* end,
               Buffer<Limits>& kept) {
  const Frame frame = reference.frame;
  const Coefficients polynomial = reference.polynomial;
  const double furthest = reference.slack + margin;
  kept.clear();
  kept.resize(end - begin);
  Limits* next = kept.data();
  for (; begin < end; ++begin) {
    const Limits row = *next = *begin;
    next += row.slack(evaluate(polynomial, kSize, frame(row.x))) <= furthest ? 1 : 0;
  }
  kept.resize(next - kept.data());
}

}  // namespace

double drift(const Reference& from, const Reference& to, int size) {
  const Coefficients moved = reframe(from.polynomial, size, from.frame, to.frame);
  double sum = std::abs(from.slack - to.slack);
  for (int p = 0; p < size; ++p) sum += std::abs(moved[p] - to.polynomial[p]);
  return sum;
}

const Buffer<Limits>& Sieve::near(const Reference& reference, double margin, Index first,
                                  Index last) {
  double reach = -1;
  while (depth_ > 0 && (reach = room(stages_[depth_ - 1], reference, margin, first, last)) < 0) {
    --depth_;
  }
  if (depth_ == 0) {
    reach = std::max(sample_.highest_y - sample_.lowest_y + scanner_.rule().size, 6.5 * margin);
  }

  while (source_size(first, last) > kShort && reach > 6 * margin) {
    narrow(reference, reach /= 4, first, last);
  }
  filter(reference, margin, first, last, answer_);
  if (answer_.size() > kMostRows) {
    const Index longest_lead = (last - first) / 8;
    const Index available = (depth_ > 0 ? stages_[depth_ - 1].last : sample_.size()) - last;
    push(reference, depth_ > 0 ? std::min(reach, 2 * margin) : 2 * margin, first,
         last + std::min(available, longest_lead));
    thin(reference, size_, stages_[depth_ - 1].rows);
    stages_[depth_ - 1].thinned = true;
    filter(reference, margin, first, last, answer_);
  }
  return answer_;
}

std::size_t Sieve::source_size(Index first, Index last) const {
  return depth_ > 0 ? stages_[depth_ - 1].rows.size() : static_cast<std::size_t>(last - first);
}

// A stage with a quarter of its parent's rows is cheap to rebuild, so it looks a quarter as far
// ahead of the window. One that is hardly shorter takes its parent's place.
void Sieve::narrow(const Reference& reference, double margin, Index first, Index last) {
  if (depth_ == 0) {
    return push(reference, margin, first,
                last + std::min(sample_.size() - last, (last - first) / 4));
  }
  push(reference, margin, first, stages_[depth_ - 1].last);
  Stage& parent = stages_[depth_ - 2];
  Stage& child = stages_[depth_ - 1];
  if (4 * child.rows.size() > 3 * parent.rows.size()) {
    std::swap(parent, child);
    --depth_;
    return;
  }
  child.last = last + (child.last - last) / 4;
  while (!child.rows.empty() && child.rows.back().row >= child.last) child.rows.pop_back();
}

double Sieve::room(const Stage& stage, const Reference& reference, double margin, Index first,
                   Index last) const {
  if (first < stage.first || last > stage.last) return -1;
  // Thinning errs by a share of the margin and of the stage's length.
  if (stage.thinned && (stage.margin > 4 * margin || margin == kInfinity ||
                        (stage.last - stage.first) / 2 > last - first)) {
    return -1;
  }
  const double reach = stage.margin - drift(stage.reference, reference, size_);
  return reach >= margin ? reach : -1;
}

void Sieve::filter(const Reference& reference, double margin, Index first, Index last,
                   Buffer<Limits>& kept) const {
  if (depth_ == 0) return scanner_.near(reference, margin, first, last, kept);
  const Buffer<Limits>& rows = stages_[depth_ - 1].rows;
  const Limits* begin = rows.data();
  const Limits* end = begin + rows.size();
  while (begin < end && begin->row < first) ++begin;
  while (begin < end && end[-1].row >= last) --end;
  with_constant<1, kMaxCoefficients>(
      size_, [&](auto size) { keep_near<size()>(reference, margin, begin, end, kept); });
}

void Sieve::push(const Reference& reference, double margin, Index first, Index last) {
  if (depth_ == stages_.size()) stages_.emplace_back();
  Stage& stage = stages_[depth_];
  filter(reference, margin, first, last, stage.rows);
  stage.reference = reference;
  stage.margin = margin;
  stage.first = first;
  stage.last = last;
  stage.thinned = false;
  ++depth_;
}

// Keeps from each run of rows the one closest below the polynomial and the one closest above.
void thin(const Reference& reference, int size, Buffer<Limits>& rows) {
  if (rows.size() <= kMostRows) return;
  Buffer<Limits> kept(1, rows.front());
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
