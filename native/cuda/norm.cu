// A warp takes a row. With `Packs` above 0 the row is dense, and each lane keeps so many packs of it in registers.
// Otherwise each pass over the row reads it again, from the cache.
#include "column-sums.cuh"
#include "elements.cuh"

namespace graphgroup {
namespace {

// The packs that each lane needs for rows of these arrays, or 0.
int packsToHold(Index width, std::initializer_list<Values> arrays) {
  if (!areDense(width, arrays) || width > 4 * kWarp * kPack) return 0;
  return width > 2 * kWarp * kPack ? 4 : 2;
}

struct Norm {
  Values scale, normalized;
  Floats inverses;
  int width;
  bool centered;
  DropoutMask mask;
};

template <int Packs>
void normalizeRows(Norm norm, float epsilon, Values x, Values residual, Values bias, Values y) {
  eachRow(x.size / norm.width, [=] __device__(Index row) {
    constexpr bool kDense = Packs > 0;
    const Index first = row * norm.width;
    auto eachOwn = [&](auto body) { eachOwnPack<Packs>(laneNumber(), kWarp, norm.width, body); };
    auto readSum = [&](int column, int count) {
      const Pack input = loadPack<kDense>(x, first + column, count);
      const Pack added = residual ? loadPack<kDense>(residual, first + column, count) : Pack{};
      return norm.mask.apply(input, first + column) + added;
    };
    Pack held[kDense ? Packs : 1];
    float total = 0, squares = 0;
    eachOwn([&](int p, int column, int count) {
      held[p] = readSum(column, count);
      total += sumOf(held[p]);
    });
    const float mean = norm.centered ? overWarp(total) / norm.width : 0.f;
    auto deviationAt = [&](int p, int column, int count) {
      return kDense ? held[p] - packOf(mean) : padded(readSum(column, count) - packOf(mean), count, 0);
    };
    eachOwn([&](int p, int column, int count) {
      const Pack deviation = deviationAt(p, column, count);
      squares += sumOf(deviation * deviation);
    });
    const float inverse = 1 / sqrtf(overWarp(squares) / norm.width + epsilon);
    if (norm.normalized && laneNumber() == 0) norm.inverses[row] = inverse;
    eachOwn([&](int p, int column, int count) {
      const Pack unit = deviationAt(p, column, count) * inverse;
      if (norm.normalized) storePack<kDense>(norm.normalized, first + column, count, unit);
      const Pack scaled = unit * loadPack(norm.scale, column, count);
      storePack<kDense>(y, first + column, count, bias ? scaled + loadPack(bias, column, count) : scaled);
    });
  });
}

struct NormGradients {
  Values dy, dx, dResidual;
  Floats dScale, dBias;

  template <bool Dense>
  __device__ void passOn(const DropoutMask& mask, Index at, int count, const Pack& dSum) const {
    if (dResidual) storePack<Dense>(dResidual, at, count, dSum);
    storePack<Dense>(dx, at, count, mask.apply(dSum, at));
  }
};

// Calls seen(p, dy, normalized) with each of the lane's packs. The second pass finds the row in the cache.
template <int Packs, typename Seen>
__device__ __forceinline__ void backThroughRow(const Norm& norm, const NormGradients& d, Index row, Seen seen) {
  constexpr bool kDense = Packs > 0;
  const Index first = row * norm.width;
  const float inverse = norm.inverses[row];
  float total = 0, along = 0;
  eachOwnPack<Packs>(laneNumber(), kWarp, norm.width, [&](int p, int column, int count) {
    const Pack dy = loadPack<kDense>(d.dy, first + column, count);
    const Pack unit = loadPack<kDense>(norm.normalized, first + column, count);
    const Pack dUnit = dy * loadPack(norm.scale, column, count);
    total += sumOf(dUnit);
    along += sumOf(dUnit * unit);
    seen(p, dy, unit);
  });
  const float mean = norm.centered ? overWarp(total) / norm.width : 0.f, projection = overWarp(along) / norm.width;
  eachOwnPack<Packs>(laneNumber(), kWarp, norm.width, [&](int, int column, int count) {
    const Pack dy = loadPack<kDense>(d.dy, first + column, count);
    const Pack unit = loadPack<kDense>(norm.normalized, first + column, count);
    const Pack dUnit = dy * loadPack(norm.scale, column, count);
    d.passOn<kDense>(norm.mask, first + column, count, (dUnit - packOf(mean) - unit * projection) * inverse);
  });
}

// A block takes a run of rows, and sums the gradients of the scale and the bias as it goes.
template <int Packs>
void backThroughDenseRows(Norm norm, NormGradients d) {
  const Index width = norm.width, rows = d.dy.size / width, run = runLength(rows), runs = partsOf(rows, run);
  Scratch scratch;
  float* partial = scratch.take<float>(runs * 2 * width);
  launch<kSumBlock>(runs, 1, [=] __device__() {
    Pack dScale[Packs] = {}, dBias[Packs] = {};
    const Index first = blockIdx.x * run;
    for (Index row = first + warpNumber(); row < first + run && row < rows; row += kSumWarps) {
      backThroughRow<Packs>(norm, d, row, [&](int p, const Pack& dy, const Pack& unit) {
        dScale[p] += dy * unit;
        dBias[p] += dy;
      });
    }
    GG_UNROLL
    for (int p = 0; p < Packs; p++) {
      float* own = partial + blockIdx.x * 2 * width + p * kSumBlock;
      storeSumOverWarps(dScale[p], own, width - p * kSumBlock);
      storeSumOverWarps(dBias[p], own + width, width - p * kSumBlock);
    }
  });
  addPartialSums(partial, runs, 2 * width, width, d.dScale.data, d.dBias.data);
}

void backThroughAnyRows(Norm norm, NormGradients d) {
  const Index width = norm.width, rows = d.dy.size / width;
  addColumnSums(rows, width, d.dScale.data, [=] __device__(Index row, Index column, int count) {
    return loadPack(d.dy, row * width + column, count) * loadPack(norm.normalized, row * width + column, count);
  });
  if (d.dBias) {
    addColumnSums(rows, width, d.dBias.data, [=] __device__(Index row, Index column, int count) {
      return loadPack(d.dy, row * width + column, count);
    });
  }
  eachRow(rows, [=] __device__(Index row) { backThroughRow<0>(norm, d, row, [](int, const Pack&, const Pack&) {}); });
}

}  // namespace

void addNorm(Values x, Values residual, Values scale, Values bias, Values y, Values normalized, Floats inverses,
             Index width, bool centered, float epsilon, float dropout, uint32_t seed) {
  const DropoutMask mask = dropoutMask(dropout, seed);
  if (!scale) {
    return eachPack(x.size, [=] __device__(Index at, int count) {
      const Pack dropped = mask.apply(loadPack(x, at, count), at);
      storePack(y, at, count, residual ? dropped + loadPack(residual, at, count) : dropped);
    });
  }
  const int packs = packsToHold(width, {x, residual, y, normalized});
  const auto normalize = packs == 2 ? normalizeRows<2> : packs == 4 ? normalizeRows<4> : normalizeRows<0>;
  normalize({scale, normalized, inverses, int(width), centered, mask}, epsilon, x, residual, bias, y);
}

void addNormBackward(Values dy, Values scale, Values normalized, Floats inverses, Values dx, Values dResidual,
                     Floats dScale, Floats dBias, Index width, bool centered, float dropout, uint32_t seed) {
  const DropoutMask mask = dropoutMask(dropout, seed);
  const NormGradients d{dy, dx, dResidual, dScale, dBias};
  if (!scale) {
    return eachPack(dy.size,
                    [=] __device__(Index at, int count) { d.passOn<false>(mask, at, count, loadPack(dy, at, count)); });
  }
  const int packs = packsToHold(width, {dy, normalized, dx, dResidual});
  const auto passBack = packs == 2   ? backThroughDenseRows<2>
                        : packs == 4 ? backThroughDenseRows<4>
                                     : backThroughAnyRows;
  passBack({scale, normalized, inverses, int(width), centered, mask}, d);
}

}  // namespace graphgroup
