#include "smooth/grid/stages/wiener.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>
#include <vector>

#include "support/simd.hpp"

namespace locbayes::grid {
namespace {

// The power of texture halves at this share of the highest frequency.
constexpr float kKnee = 0.35F;

// out[i] = Σ taps[t] in[i + t step], added to what is there unless `fresh`
LOCBAYES_VECTORISED void add_filtered(const float* in, const float* taps, Offset count, Offset step,
                                      float* out, Offset begin, Offset end, bool fresh) {
  for (Offset first = begin; first < end; first += kRun) {
    alignas(64) CellRun sum{};
    if (!fresh) std::copy_n(out + first, kRun, sum.begin());
    for (Offset t = 0; t < count; ++t) {
      const float* from = in + first + t * step;
#pragma omp simd
      for (Offset i = 0; i < kRun; ++i) sum[i] += taps[t] * from[i];
    }
    std::copy(sum.begin(), sum.end(), out + first);
  }
}

// Even rows of the basis are symmetric and odd rows antisymmetric, which halves the work.
template <int kSide>
LOCBAYES_INLINE void transform(const float* basis, const float* in, Offset step, CellRun* out) {
  constexpr int kHalf = kSide / 2;
  alignas(64) std::array<CellRun, kSide> folded;
  for (Offset t = 0; t < kHalf; ++t) {
    const float* near = in + t * step;
    const float* far = in + (kSide - 1 - t) * step;
#pragma omp simd
    for (Offset i = 0; i < kRun; ++i) {
      folded[t][i] = near[i] + far[i];
      folded[kHalf + t][i] = near[i] - far[i];
    }
  }
  for (Offset k = 0; k < kSide; ++k) {
    const CellRun* half = &folded[k % 2 * kHalf];
#pragma omp simd
    for (Offset i = 0; i < kRun; ++i) {
      float sum = 0;
      for (Offset t = 0; t < kHalf; ++t) sum += basis[k * kSide + t] * half[t][i];
      out[k][i] = sum;
    }
  }
}

template <int kSide>
LOCBAYES_INLINE void add_inverse(const float* basis, const CellRun* in, const float* weight,
                                 Offset step, float* out) {
  for (Offset t = 0; t < kSide / 2; ++t) {
    alignas(64) std::array<CellRun, 2> both;
#pragma omp simd
    for (Offset i = 0; i < kRun; ++i) {
      float even = 0;
      float odd = 0;
      for (Offset k = 0; k < kSide; k += 2) {
        even += basis[k * kSide + t] * in[k][i];
        odd += basis[(k + 1) * kSide + t] * in[k + 1][i];
      }
      both[0][i] = weight[i] * (even + odd);
      both[1][i] = weight[i] * (even - odd);
    }
    for (const Offset side : {0, 1}) {
      float* to = out + (side == 0 ? t : kSide - 1 - t) * step;
#pragma omp simd
      for (Offset i = 0; i < kRun; ++i) to[i] += both[side][i];
    }
  }
}

// The planes of one frequency along every axis but the first
struct FrequencyPlanes {
  TilePlane reading, guide, filtered;
};

struct PatchRun {
  const float* basis;  // along the first axis
  Offset step;
  Offset count;
  const float* noise;
  const float* texture;
  const float* spectrum;
  const float* colour;
  float* weight;
  float* variance;  // of a cell, times the weight
};

// A patch counts by the inverse of the noise that it lets through.
template <int kSide>
LOCBAYES_INLINE void shrink(const std::vector<FrequencyPlanes>& bands, const PatchRun& patches,
                            const WienerModel& model, CellRun* kept) {
  const float trust = model.trust;
  const float threshold = model.threshold;
  const float cells = static_cast<float>(bands.size()) * kSide;
  for (Offset begin = 0; begin < patches.count; begin += kRun) {
    const float* noise = patches.noise + begin;
    const float* texture = patches.texture + begin;
    alignas(64) CellRun passed{};
    alignas(64) std::array<CellRun, kSide> guide;
    for (std::size_t band = 0; band < bands.size(); ++band) {
      CellRun* own = kept + band * kSide;
      transform<kSide>(patches.basis, &bands[band].reading[begin], patches.step, own);
      transform<kSide>(patches.basis, &bands[band].guide[begin], patches.step, guide.data());
      const bool whole_mean = band == 0;
      if (whole_mean) passed.fill(patches.colour[0]);
      for (Offset k = whole_mean ? 1 : 0; k < kSide; ++k) {
        const float share = patches.spectrum[band * kSide + k];
        const float colour = patches.colour[band * kSide + k];
#pragma omp simd
        for (Offset i = 0; i < kRun; ++i) {
          const float variance = colour * noise[i];
          const float signal = share * texture[i] + trust * guide[k][i] * guide[k][i] +
                               simd::max(own[k][i] * own[k][i] - threshold * variance, 0.0F);
          const float gain = signal / (signal + variance);
          own[k][i] *= gain;
          passed[i] += colour * gain * gain;
        }
      }
    }
    float* weight = patches.weight + begin;
    float* variance = patches.variance + begin;
#pragma omp simd
    for (Offset i = 0; i < kRun; ++i) {
      weight[i] = 1 / (noise[i] * passed[i]);
      variance[i] = noise[i] < 1e-10F * kOutside ? weight[i] * noise[i] * passed[i] / cells : 0;
    }
    for (std::size_t band = 0; band < bands.size(); ++band) {
      add_inverse<kSide>(patches.basis, kept + band * kSide, weight, patches.step,
                         &bands[band].filtered[begin]);
    }
  }
}

LOCBAYES_VECTORISED void shrink_patches(const std::vector<FrequencyPlanes>& bands,
                                        const PatchRun& patches, const WienerModel& model,
                                        CellRun* kept) {
  switch (model.sides[0]) {
    case 2:
      return shrink<2>(bands, patches, model, kept);
    case 4:
      return shrink<4>(bands, patches, model, kept);
    default:
      return shrink<8>(bands, patches, model, kept);
  }
}

class TileFilter {
 public:
  TileFilter(const CacheTile& tile, const WienerModel& model) : tile_(tile), model_(model) {
    for (const Offset side : model.sides) bases_.push_back(cosines(side));
  }

  // The mean and the variance
  std::pair<TilePlane, TilePlane> run(TilePlane reading, TilePlane noise, TilePlane guide,
                                      TilePlane texture) const {
    const TilePlane fallback = tile_.plane();
    std::copy_n(guide.get(), tile_.size(), fallback.get());
    std::vector<FrequencyPlanes> bands;
    bands.push_back({std::move(reading), std::move(guide), nullptr});
    const std::size_t axes = model_.sides.size();
    for (std::size_t axis = axes; axis-- > 1;) bands = analyse(bands, axis);
    for (FrequencyPlanes& band : bands) band.filtered = tile_.filled(0);

    noise = patch_means(std::move(noise), 1);
    texture = patch_means(std::move(texture), 1);
    const MultiIndex backward(model_.sides.rbegin(), model_.sides.rend());
    std::vector<float> spectrum(cells_in(backward));
    for (std::size_t k = 0; k < spectrum.size(); ++k) {
      const MultiIndex frequencies = cell_at(static_cast<Offset>(k), backward);
      float square = 0;
      for (std::size_t axis = 0; axis < axes; ++axis) {
        square += std::pow(static_cast<float>(frequencies[axis]) / backward[axis], 2.0F);
      }
      spectrum[k] = 1 / (1 + square / (kKnee * kKnee));
    }
    std::vector<float> colour = model_.colour;
    colour.resize(spectrum.size(), 1);
    TilePlane weight = tile_.filled(0);
    TilePlane variance = tile_.filled(0);
    Buffer<CellRun> kept(cells_in(model_.sides));
    shrink_patches(bands,
                   {bases_[0].data(), tile_.steps()[0], tile_.end(), noise.get(), texture.get(),
                    spectrum.data(), colour.data(), weight.get(), variance.get()},
                   model_, kept.data());

    for (std::size_t axis = 1; axis < axes; ++axis) bands = synthesise(bands, axis);
    TilePlane mean = std::move(bands[0].filtered);
    weight = patch_means(std::move(weight), -1);
    variance = patch_means(std::move(variance), -1);
    const auto cells = static_cast<float>(kept.size());
#pragma omp simd
    for (Offset i = tile_.begin(); i < tile_.end(); ++i) {
      const bool covered = weight[i] > 1e10F / kOutside;
      mean[i] = covered ? mean[i] / (weight[i] * cells) : fallback[i];
      variance[i] = covered ? variance[i] / weight[i] : 0;
    }
    return {std::move(mean), std::move(variance)};
  }

 private:
  // Filters along an axis, forward or with `direction` -1 backward.
  void filter(const TilePlane& in, const float* taps, std::size_t axis, Offset direction,
              TilePlane& out) const {
    const Offset side = model_.sides[axis];
    const Offset reach = (side - 1) * tile_.steps()[axis];
    const Offset begin = direction < 0 ? reach : 0;
    const bool fresh = !out;
    if (fresh) {
      out = tile_.plane();
      std::fill_n(out.get(), begin, 1.0F);
      std::fill(&out[begin + tile_.size() - reach], out.get() + tile_.size() + kRun, 1.0F);
    }
    add_filtered(in.get(), taps, side, direction * tile_.steps()[axis], out.get(), begin,
                 begin + tile_.size() - reach, fresh);
  }

  TilePlane patch_means(TilePlane values, Offset direction) const {
    for (std::size_t axis = 0; axis < model_.sides.size(); ++axis) {
      const std::vector<float> taps(model_.sides[axis], 1.0F / model_.sides[axis]);
      TilePlane means;
      filter(values, taps.data(), axis, direction, means);
      values = std::move(means);
    }
    return values;
  }

  std::vector<FrequencyPlanes> analyse(const std::vector<FrequencyPlanes>& bands,
                                       std::size_t axis) const {
    const std::size_t side = model_.sides[axis];
    std::vector<FrequencyPlanes> finer(bands.size() * side);
    for (std::size_t k = 0; k < finer.size(); ++k) {
      const float* taps = &bases_[axis][k % side * side];
      filter(bands[k / side].reading, taps, axis, 1, finer[k].reading);
      filter(bands[k / side].guide, taps, axis, 1, finer[k].guide);
    }
    return finer;
  }

  std::vector<FrequencyPlanes> synthesise(const std::vector<FrequencyPlanes>& bands,
                                          std::size_t axis) const {
    const std::size_t side = model_.sides[axis];
    std::vector<FrequencyPlanes> coarser(bands.size() / side);
    for (std::size_t k = 0; k < bands.size(); ++k) {
      filter(bands[k].filtered, &bases_[axis][k % side * side], axis, -1,
             coarser[k / side].filtered);
    }
    return coarser;
  }

  const CacheTile& tile_;
  const WienerModel& model_;
  std::vector<std::vector<float>> bases_;
};

}  // namespace

std::vector<float> cosines(Offset side) {
  std::vector<float> basis;
  for (Offset k = 0; k < side; ++k) {
    for (Offset t = 0; t < side; ++t) {
      basis.push_back(std::sqrt((k == 0 ? 1.0 : 2.0) / side) *
                      std::cos(kPi * (t + 0.5) * k / side));
    }
  }
  return basis;
}

Filtered wiener_filter(const Field& reading, const Field& noise_variance, const Field& guide,
                       const Field& texture, const WienerModel& model, Workspace& workspace) {
  Filtered result{workspace.field(), workspace.field()};
  MultiIndex margin = model.sides;
  for (Offset& cells : margin) cells -= 1;
  workspace.for_tiles(margin, margin.size() == 2 ? 20'000 : 60'000, [&](const CacheTile& tile) {
    const auto [mean, variance] =
        TileFilter(tile, model)
            .run(tile.load(reading, 0), tile.load(noise_variance, kOutside), tile.load(guide, 0),
                 tile.load(texture, 0));
    tile.store(mean, result.mean);
    tile.store(variance, result.variance);
  });
  return result;
}

}  // namespace locbayes::grid
