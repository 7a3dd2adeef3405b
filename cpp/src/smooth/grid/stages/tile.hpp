// Cuts a block into tiles that fit the cache. A tile with its margin is one flat run of floats, in
// which a neighbour in any direction is a fixed offset away, so kernels are single plain loops.
// What wraps around the end of a row lands in the margin, and is never stored.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "smooth/grid/shape.hpp"

namespace locbayes::grid {

/// The floats in a cache line.
constexpr Offset kLine = 16;
/// Kernels that keep sums for each cell take so many cells at a time. A plane has room for the last
/// run to overshoot.
constexpr Offset kRun = 64;
using CellRun = std::array<float, kRun>;

/// Scratch memory that is handed out again and again, the most recently used first.
class PlanePool {
 public:
  struct Return {
    PlanePool* pool;
    void operator()(float* values) const { pool->free_.push_back(values); }
  };
  using TilePlane = std::unique_ptr<float[], Return>;

  /// No plane may be in use.
  void resize_planes(Offset cells);
  TilePlane take();

 private:
  Offset plane_cells_ = 0;
  std::size_t slab_ = 0;
  Offset used_ = 0;
  std::size_t planes_ = 0;
  std::vector<Field> slabs_;
  std::vector<float*> free_;
};

using TilePlane = PlanePool::TilePlane;

class CacheTile {
 public:
  CacheTile(const MultiIndex& block, Region core, const MultiIndex& margin, PlanePool& pool);

  /// The cells of a plane, margin included.
  Offset size() const { return size_; }
  const MultiIndex& steps() const { return steps_; }
  /// The run of a plane that holds the cells to be stored.
  Offset begin() const { return begin_; }
  Offset end() const { return end_; }

  /// Its values are unset.
  TilePlane plane() const { return pool_.take(); }
  TilePlane filled(float value) const;
  /// The tile's part of a field, with `outside` beyond the block.
  TilePlane load(const Field& field, float outside) const;
  void store(const TilePlane& plane, Field& field) const;

 private:
  MultiIndex block_steps_;
  Region core_;
  Region inside_;
  MultiIndex steps_;
  Offset size_;
  Offset origin_;  // of the block, in a plane
  Offset begin_;
  Offset end_;
  PlanePool& pool_;
};

/// The threads and the scratch memory for one block after another.
class Workspace {
 public:
  explicit Workspace(int threads) : threads_(threads) {}

  void set_shape(MultiIndex shape) { shape_ = std::move(shape); }
  const MultiIndex& shape() const { return shape_; }
  int threads() const { return threads_; }
  Field field() const { return Field(cells_in(shape_)); }

  /// Runs `job` on tiles of about `cells` cells, margin included, that together cover the block.
  void for_tiles(const MultiIndex& margin, Offset cells,
                 const std::function<void(const CacheTile&)>& job);
  /// Runs `job(first, last)` on runs of cells that together cover the block.
  void for_cells(const std::function<void(std::size_t, std::size_t)>& job) const;
  /// Runs `job(i)` for each cell. It may write only to cell i of any field.
  template <class Job>
  void each(const Job& job) const {
    for_cells([&](std::size_t first, std::size_t last) {
#pragma omp simd
      for (std::size_t i = first; i < last; ++i) job(i);
    });
  }

 private:
  int threads_;
  MultiIndex shape_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<PlanePool>> idle_;
};

}  // namespace locbayes::grid
