// The activations of a linear layer.
#pragma once

#include "kernels.h"
#include "simd.h"

namespace graphgroup {

// The standard normal distribution at x, by Abramowitz and Stegun's 7.1.26 (error below 2e-7).
struct Normal {
  Vec cumulative, density;
};

GG_INLINE Normal normalAt(Vec x) {
  Vec t = 1.f / (1.f + 0.3275911f * 0.70710678f * max(x, -x));
  Vec series = ((((1.061405429f * t - 1.453152027f) * t + 1.421413741f) * t - 0.284496736f) * t + 0.254829592f) * t;
  Vec bell = exp(-0.5f * x * x);
  Vec tail = 0.5f * series * bell;
  return {x < 0 ? tail : 1.f - tail, 0.39894228f * bell};
}

GG_INLINE Vec activate(Index activation, Vec x) {
  switch (activation) {
    case kRelu:
      return max(Vec{}, x);
    case kSwish:
      return x * sigmoid(x);
    case kGelu:
      return x * normalAt(x).cumulative;
    default:
      return x;
  }
}

}  // namespace graphgroup
