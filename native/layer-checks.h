// As checks.h, for the kernels of layer-kernels.h.
#pragma once

#include "layer-kernels.h"

namespace graphgroup::checks {

// The axes are walked by recursion. tfjs has at most six, and tiling doubles them.
constexpr Index kMostAxes = 12;

// How many blocks of that shape the array holds: at least one. It divides, since a product could overflow.
inline Index blocksOf(Floats array, const int32_t* shape, Index rank) {
  require(array.size > 0, "an array is empty");
  for (Index axis = 0; axis < rank; axis++) array.size = rowsOf(array, shape[axis]);
  return array.size;
}

inline Index blocksOf(Floats array, std::initializer_list<int32_t> shape) {
  return blocksOf(array, shape.begin(), shape.size());
}

inline void requireWalkWithin(Floats x, Ints sizes, Ints steps) {
  require(sizes.size > 0 && sizes.size <= kMostAxes && steps.size == sizes.size, "each axis needs a size and a step");
  Index last = 0;
  for (Index axis = 0; axis < sizes.size; axis++) {
    require(sizes[axis] > 0, "an axis is empty");
    last += Index(sizes[axis] - 1) * steps[axis];
    require(steps[axis] >= 0 && last < x.size, "a step leads outside the array");
  }
}

inline void copyStrided(Floats x, Floats y, Ints sizes, Ints steps) {
  requireWalkWithin(x, sizes, steps);
  require(blocksOf(y, sizes.data, sizes.size) == 1, "an array has the wrong size");
}

inline void copyBlock(Floats x, Floats y, Ints sizes, Ints xSteps, Ints ySteps) {
  requireWalkWithin(x, sizes, xSteps);
  requireWalkWithin(y, sizes, ySteps);
}

inline void dropOut(Floats x, Floats y, float rate, uint32_t) {
  require(rate >= 0 && rate <= 1, "the rate must be from 0 to 1");
  requireSize(y.size, {x});
}

inline void argMax(Floats x, Ints places, Index count, Index inner) {
  require(blocksOf(x, {int32_t(count), int32_t(inner)}) * inner == places.size, "an array has the wrong size");
}

inline void mapUnary(Index op, Floats x, Floats y, float, float) {
  require(op < Index(Unary::kCount), "unknown operation");
  requireSize(y.size, {x});
}

inline void mapBinary(Index op, Floats a, Floats b, Floats y, Ints sizes, Ints aSteps, Ints bSteps) {
  require(op < Index(Binary::kCount), "unknown operation");
  checks::copyStrided(a, y, sizes, aSteps);
  checks::copyStrided(b, y, sizes, bSteps);
  require(aSteps[sizes.size - 1] <= 1 && bSteps[sizes.size - 1] <= 1, "the last step must be 0 or 1");
}

inline void choose(Floats condition, Floats a, Floats b, Floats y) { requireSize(y.size, {condition, a, b}); }

inline void reduceAxis(Index op, Floats x, Floats y, Index count, Index inner) {
  require(op < Index(Reduction::kCount), "unknown operation");
  requireSize(blocksOf(x, {int32_t(count), int32_t(inner)}) * inner, {y});
}

inline void softmaxRows(Floats x, Floats y, Index width) { requireSize(rowsOf(x, width) * width, {y}); }

inline void softmaxRowsBackward(Floats dy, Floats y, Floats dx, Index width) {
  requireSize(rowsOf(y, width) * width, {dy, dx});
}

inline void crossEntropyRows(Floats x, Floats targets, Floats losses, Floats slopes, Index width, float) {
  requireSize(rowsOf(x, width), {losses});
  requireSize(x.size, {targets});
  requireSizeIfGiven(x.size, {slopes});
}

inline Window windowOf(Ints packed) {
  require(packed.size * sizeof(int32_t) == sizeof(Window), "the window has the wrong number of fields");
  const Window w = Window::from(packed);
  for (int32_t field : {w.height, w.width, w.strideDown, w.strideAcross, w.dilationDown, w.dilationAcross}) {
    require(field > 0, "a window's sizes, strides and dilations must be positive");
  }
  return w;
}

inline void imagesOf(Floats x, Floats y, const Window& w, Index outputs) {
  const Index images = blocksOf(x, {w.inHeight, w.inWidth, w.channels});
  require(blocksOf(y, {w.outHeight, w.outWidth}) == images * outputs, "the result has the wrong size");
}

inline void convolve(Floats x, Floats filter, Floats bias, Floats y, Ints window, bool) {
  const Window w = windowOf(window);
  const Index outputs = blocksOf(filter, {w.height, w.width, w.channels});
  imagesOf(x, y, w, outputs);
  requireSizeIfGiven(outputs, {bias});
}

inline void convolveBackward(Floats dy, Floats x, Floats filter, Floats rectified, Floats dx, Floats dFilter,
                             Floats dBias, Ints window) {
  require(dx || dFilter, "no gradient is asked for");
  if (dx) checks::convolve(dx, filter, dBias, dy, window, false);
  if (dFilter) checks::convolve(x, dFilter, dBias, dy, window, false);
  requireSizeIfGiven(dx ? dx.size : x.size, {x});
  requireSizeIfGiven(dx ? filter.size : dFilter.size, {filter, dFilter});
  requireSizeIfGiven(dy.size, {rectified});
}

inline void convolveDepthwise(Floats x, Floats filter, Floats y, Ints window) {
  const Window w = windowOf(window);
  require(blocksOf(filter, {w.height, w.width, w.channels}) == 1, "the filter has the wrong size");
  imagesOf(x, y, w, w.channels);
}

constexpr auto convolveDepthwiseBackwardInput = convolveDepthwise, convolveDepthwiseBackwardFilter = convolveDepthwise;

inline void columnMoments(Floats x, Floats moments) { blocksOf(x, {int32_t(rowsOf(moments, 2))}); }

inline void normalizeColumns(Floats x, Floats moments, Floats scale, Floats offset, Floats y, float) {
  checks::columnMoments(x, moments);
  requireSize(x.size, {y});
  requireSizeIfGiven(moments.size / 2, {scale, offset});
}

inline void normalizeColumnsBackward(Floats dy, Floats x, Floats moments, Floats scale, Floats dx, Floats dScale,
                                     Floats dOffset, float epsilon) {
  checks::normalizeColumns(x, moments, dScale, dOffset, dx, epsilon);
  checks::normalizeColumns(x, moments, scale, {}, dy, epsilon);
}

inline void pool(Floats x, Floats y, Ints window, bool) {
  const Window w = windowOf(window);
  imagesOf(x, y, w, w.channels);
}

inline void poolBackward(Floats dy, Floats x, Floats dx, Ints window, bool isMax) {
  checks::pool(x, dy, window, isMax);
  requireSize(x.size, {dx});
}

}  // namespace graphgroup::checks
