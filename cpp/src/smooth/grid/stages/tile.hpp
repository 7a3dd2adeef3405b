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
using Run = std::array<float, kRun>;

/// Scratch memory that is handed out again and again, the most recently used first.
class Pool {
 public:
  struct Return {
    Pool* pool;
    void operator()(float* values) const { pool->free_.push_back(values); }
  };
  using Plane = std::unique_ptr<float[], Return>;

  /// No plane may be in use.
  void resize_planes(Offset cells);
  Plane take();

 private:
  Offset plane_cells_ = 0;
  std::size_t slab_ = 0;
  Offset used_ = 0;
  std::size_t planes_ = 0;
  std::vector<Field> slabs_;
  std::vector<float*> free_;
};

using Plane = Pool::Plane;

class Tile {
 public:
  Tile(const Shape& block, Region core, const Shape& margin, Pool& pool);

  /// The cells of a plane, margin included.
  Offset size() const { return size_; }
  const Shape& steps() const { return steps_; }
  /// The run of a plane that holds the cells to be stored.
  Offset begin() const { return begin_; }
  Offset end() const { return end_; }

  /// Its values are unset.
  Plane plane() const { return pool_.take(); }
  Plane filled(float value) const;
  /// The tile's part of a field, with `outside` beyond the block.
  Plane load(const Field& field, float outside) const;
  void store(const Plane& plane, Field& field) const;

 private:
  Shape block_steps_;
  Region core_;
  Region inside_;
  Shape steps_;
  Offset size_;
  Offset origin_;  // of the block, in a plane
  Offset begin_;
  Offset end_;
  Pool& pool_;
};

/// The threads and the scratch memory for one block after another.
class Workspace {
 public:
  explicit Workspace(int threads) : threads_(threads) {}

  void set_shape(Shape shape) { shape_ = std::move(shape); }
  const Shape& shape() const { return shape_; }
  int threads() const { return threads_; }
  Field field() const { return Field(cells_in(shape_)); }

  /// Runs `job` on tiles of about `cells` cells, margin included, that together cover the block.
  void for_tiles(const Shape& margin, Offset cells, const std::function<void(const Tile&)>& job);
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
  Shape shape_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Pool>> idle_;
};

}  // namespace locbayes::grid
