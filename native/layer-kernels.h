// The general kernels behind tfjs's stock ops, which its layers are made of. Only the CPU has them.
// src/backends/native/layers/kernels.ts has their types.
//
// A kernel takes for granted what layer-checks.h tests, and overwrites its result.
#pragma once

#include <cstring>

#include "span.h"

namespace graphgroup {

// Each in the order of its list in src/backends/native/layers/kernels.ts.
// clang-format off
enum class Unary {
  kRelu, kStep, kClip, kNegate, kAbs, kFloor, kSquare, kSqrt, kRsqrt, kExp, kLog, kLog1p, kSigmoid, kTanh,
  kLeakyRelu, kElu, kEluSlope, kSoftplus, kCount
};
enum class Binary {
  kAdd, kSubtract, kMultiply, kDivide, kMaximum, kMinimum, kEqual, kNotEqual, kGreater, kGreaterEqual, kCount
};
// clang-format on
enum class Reduction { kSum, kMean, kMax, kMin, kCount };

// How a window slides over images of [height, width, channels]. It arrives as an Int32Array in this order.
struct Window {
  int32_t inHeight, inWidth, channels, outHeight, outWidth;
  int32_t height, width, strideDown, strideAcross, dilationDown, dilationAcross;
  int32_t padTop, padLeft;

  static Window from(Ints packed) {
    Window window;
    std::memcpy(&window, packed.data, sizeof window);
    return window;
  }
};

// y = op(x). A step is `low` where x is not positive, and clipping keeps x between `low` and `high`.
// Where x is negative, a leaky ReLU is `low` x and an ELU is `low` (e^x - 1). Elsewhere an ELU is `high` x.
// The slope of the ELU whose factors are both 1 is found from its result.
void mapUnary(Index op, Floats x, Floats y, float low, float high);

// y, of shape `sizes`, = op(a, b), where a comparison gives 1 or 0. An operand's steps are the floats from
// one element to the next along each axis: 0 broadcasts it, and the last is 0 or 1.
void mapBinary(Index op, Floats a, Floats b, Floats y, Ints sizes, Ints aSteps, Ints bSteps);

// y = a where the condition is not 0, and b elsewhere.
void choose(Floats condition, Floats a, Floats b, Floats y);

// y, of shape `sizes`, is x read with those steps: transposed, or with steps of 0 tiled.
void copyStrided(Floats x, Floats y, Ints sizes, Ints steps);

// Reduces x[outer, count, inner] to y[outer, inner].
void reduceAxis(Index op, Floats x, Floats y, Index count, Index inner);

void softmaxRows(Floats x, Floats y, Index width);
void softmaxRowsBackward(Floats dy, Floats y, Floats dx, Index width);

// The cross-entropy of each row of x, once that is scaled to a sum of 1 and kept `margin` away from 0 and 1.
// `slopes` is optional, and gets the gradient of each row's loss.
void crossEntropyRows(Floats x, Floats targets, Floats losses, Floats slopes, Index width, float margin);

// The place of the first maximum along the middle axis of x[outer, count, inner]. Nothing is larger than a NaN.
void argMax(Floats x, Ints places, Index count, Index inner);

// Copies a block of shape `sizes` from the start of x to the start of y.
void copyBlock(Floats x, Floats y, Ints sizes, Ints xSteps, Ints ySteps);

// Zeroes the elements that dropout.h picks, and scales the others up.
void dropOut(Floats x, Floats y, float rate, uint32_t seed);

// The filter is [height, width, channels, outputs]. The bias is optional, and with `rectifies` a ReLU follows.
void convolve(Floats x, Floats filter, Floats bias, Floats y, Ints window, bool rectifies);
// Overwrites dx, and adds to dFilter and dBias. Each is optional, but dx needs the filter, dFilter needs x, and one of
// those two must be given. `rectified` is y, if a ReLU made it.
void convolveBackward(Floats dy, Floats x, Floats filter, Floats rectified, Floats dx, Floats dFilter, Floats dBias,
                      Ints window);

// Each channel has a filter of its own, in [height, width, channels].
void convolveDepthwise(Floats x, Floats filter, Floats y, Ints window);
void convolveDepthwiseBackwardInput(Floats dx, Floats filter, Floats dy, Ints window);
void convolveDepthwiseBackwardFilter(Floats x, Floats dFilter, Floats dy, Ints window);

// Batch normalisation of x[rows, channels] in training. `moments` gets each channel's mean, and then each variance.
void columnMoments(Floats x, Floats moments);
// y = (x - mean) / sqrt(variance + epsilon) * scale + offset, where the last two are optional.
void normalizeColumns(Floats x, Floats moments, Floats scale, Floats offset, Floats y, float epsilon);
// Overwrites dx, which allows for the moments' being those of x, and adds to dScale and dOffset.
void normalizeColumnsBackward(Floats dy, Floats x, Floats moments, Floats scale, Floats dx, Floats dScale,
                              Floats dOffset, float epsilon);

// The maximum or the mean of the part of each window that is inside the image. Dilation is ignored.
// Of equal maxima, the first gets the gradient.
void pool(Floats x, Floats y, Ints window, bool isMax);
void poolBackward(Floats dy, Floats x, Floats dx, Ints window, bool isMax);

// clang-format off
#define GG_EACH_LAYER_KERNEL(DO) \
  DO(mapUnary) DO(mapBinary) DO(choose) DO(copyStrided) DO(reduceAxis) DO(softmaxRows) \
  DO(softmaxRowsBackward) DO(crossEntropyRows) \
  DO(argMax) DO(copyBlock) DO(dropOut) DO(columnMoments) DO(normalizeColumns) DO(normalizeColumnsBackward) \
  DO(convolveDepthwise) DO(convolveDepthwiseBackwardInput) DO(convolveDepthwiseBackwardFilter) \
  DO(convolve) DO(convolveBackward) DO(pool) DO(poolBackward)
// clang-format on

}  // namespace graphgroup
