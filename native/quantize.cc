// Rounds weights to evenly spaced values, for quantize-bits. src/optimizers/quantize.ts has the definitions.
#include "kernels.h"
#include "simd.h"

namespace graphgroup {

double largestMagnitude(Floats x) {
  Vec tops{};
  eachVec(x.size, [&](Index i, auto lanes) {
    const Vec v = lanes.load(x.data + i);
    tops = max(max(v, -v), tops);
  });
  return maxOf(tops);
}

void roundToLevels(Floats from, Floats to, float scale, float levels) {
  // Adding 2^23 rounds a smaller magnitude to a whole number, and a larger one is whole already.
  constexpr float kWhole = 0x1p23f;
  const float multiplier = levels / scale;
  eachVec(from.size, [&](Index i, auto lanes) {
    const Vec v = lanes.load(from.data + i), magnitude = max(v, -v);
    const Vec level = (magnitude > scale ? splat(scale) : magnitude) * multiplier;
    const Vec rounded = (level < kWhole ? (level + kWhole) - kWhole : level) / multiplier;
    lanes.store(to.data + i, v < 0 ? -rounded : rounded);
  });
}

}  // namespace graphgroup
