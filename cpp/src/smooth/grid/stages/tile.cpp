#include "smooth/grid/stages/tile.hpp"

#include <algorithm>
#include <utility>

#include "support/parallel.hpp"

namespace locbayes::grid {

// An odd number of cache lines, so that planes do not compete for the same cache sets.
void PlanePool::resize_planes(Offset cells) {
  plane_cells_ = ((cells + kLine - 1) / kLine / 2 * 2 + 1) * kLine;
  slab_ = 0;
  used_ = 0;
  planes_ = 0;
  free_.clear();
}

TilePlane PlanePool::take() {
  if (!free_.empty()) {
    float* values = free_.back();
    free_.pop_back();
    return TilePlane(values, {this});
  }
  while (slab_ < slabs_.size() &&
         used_ + plane_cells_ > static_cast<Offset>(slabs_[slab_].size())) {
    ++slab_;
    used_ = 0;
  }
  // One large slab gets huge pages, and what is never used of it costs nothing.
  constexpr Offset kMostInSlab = 7'500'000;
  const Offset planes = std::clamp<Offset>(kMostInSlab / plane_cells_, 1, 320);
  if (slab_ == slabs_.size()) slabs_.emplace_back(planes * plane_cells_);
  // So that giving a plane back cannot throw
  free_.reserve(++planes_);
  used_ += plane_cells_;
  return TilePlane(slabs_[slab_].data() + used_ - plane_cells_, {this});
}

CacheTile::CacheTile(const MultiIndex& block, Region core, const MultiIndex& margin,
                     PlanePool& pool)
    : block_steps_(steps_of(block)),
      core_(std::move(core)),
      inside_(core_.widened(margin, block)),
      pool_(pool) {
  MultiIndex padded = core_.size;
  for (std::size_t axis = 0; axis < block.size(); ++axis) padded[axis] += 2 * margin[axis];
  // Rows that are whole cache lines keep the loads from neighbouring rows aligned.
  const Offset spare = padded.back() > 6 * kLine ? (kLine - padded.back() % kLine) % kLine : 0;
  padded.back() += spare;
  steps_ = steps_of(padded);
  size_ = cells_in(padded);
  begin_ = dot(margin, steps_);
  end_ = size_ - begin_ - spare;
  origin_ = begin_ - dot(core_.first, steps_);
  pool.resize_planes(size_ + kRun);
}

TilePlane CacheTile::filled(float value) const {
  TilePlane values = plane();
  std::fill_n(values.get(), size_ + kRun, value);
  return values;
}

TilePlane CacheTile::load(const Field& field, float outside) const {
  TilePlane values = plane();
  const Offset beyond = cells_in(inside_.size) == size_ ? size_ : 0;
  std::fill(&values[beyond], values.get() + size_ + kRun, outside);
  inside_.for_rows([&](const MultiIndex& cell) {
    std::copy_n(&field[dot(cell, block_steps_)], inside_.size.back(),
                &values[origin_ + dot(cell, steps_)]);
  });
  return values;
}

void CacheTile::store(const TilePlane& plane, Field& field) const {
  core_.for_rows([&](const MultiIndex& cell) {
    std::copy_n(&plane[origin_ + dot(cell, steps_)], core_.size.back(),
                &field[dot(cell, block_steps_)]);
  });
}

void Workspace::for_tiles(const MultiIndex& margin, Offset cells,
                          const std::function<void(const CacheTile&)>& job) {
  const Partition tiles(shape_, margin, cells, Partition::kPadded);
  parallel_for(tiles.size(), threads_, [&](std::size_t index) {
    std::unique_lock lock(mutex_);
    if (idle_.empty()) idle_.push_back(std::make_unique<PlanePool>());
    std::unique_ptr<PlanePool> pool = std::move(idle_.back());
    idle_.pop_back();
    lock.unlock();
    job(CacheTile(shape_, tiles[index], margin, *pool));
    lock.lock();
    idle_.push_back(std::move(pool));
  });
}

void Workspace::for_cells(const std::function<void(std::size_t, std::size_t)>& job) const {
  in_chunks(cells_in(shape_), threads_, job);
}

}  // namespace locbayes::grid
