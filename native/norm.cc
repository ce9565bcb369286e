#include "dropout.h"
#include "kernels.h"

namespace graphgroup {

void addNorm(Floats x, Floats residual, Floats scale, Floats bias, Floats y, Floats normalized, Floats inverses,
             Index width, bool centered, float epsilon, float dropout, uint32_t seed) {
  const Index rows = rowsOf(x, width);
  const DropoutMask mask(dropout, seed);

  for (Index r = 0; r < rows; r++) {
    const Index first = r * width;
    float* out = y.data + first;
    Vec total{};
    eachVec(width, [&](Index i, auto lanes) {
      Vec sum = mask.apply(lanes.load(x.data + first + i), first + i);
      if (residual) sum += lanes.load(residual.data + first + i);
      lanes.store(out + i, sum);
      total += sum;
    });
    if (!scale) continue;

    const float mean = centered ? sumOf(total) / width : 0.f;
    Vec squares{};
    eachVec(width, [&](Index i, auto lanes) {
      Vec deviation = lanes.keep(lanes.load(out + i) - mean);
      squares += deviation * deviation;
    });
    const float inverse = 1 / std::sqrt(sumOf(squares) / width + epsilon);
    if (normalized) inverses[r] = inverse;
    eachVec(width, [&](Index i, auto lanes) {
      Vec unit = (lanes.load(out + i) - mean) * inverse;
      if (normalized) lanes.store(normalized.data + first + i, unit);
      lanes.store(out + i, unit * lanes.load(scale.data + i) + (bias ? lanes.load(bias.data + i) : Vec{}));
    });
  }
}

void addNormBackward(Floats dy, Floats scale, Floats normalized, Floats inverses, Floats dx, Floats dResidual,
                     Floats dScale, Floats dBias, Index width, bool centered, float dropout, uint32_t seed) {
  const Index rows = rowsOf(dy, width);
  const DropoutMask mask(dropout, seed);

  auto passOn = [&](Index at, auto lanes, Vec dSum) {
    if (dResidual) lanes.store(dResidual.data + at, dSum);
    lanes.store(dx.data + at, mask.apply(dSum, at));
  };
  if (!scale) {
    eachVec(dy.size, [&](Index at, auto lanes) { passOn(at, lanes, lanes.load(dy.data + at)); });
    return;
  }

  for (Index r = 0; r < rows; r++) {
    const float *dOut = dy.data + r * width, *units = normalized.data + r * width;
    Vec total{}, along{};
    eachVec(width, [&](Index i, auto lanes) {
      Vec d = lanes.load(dOut + i), unit = lanes.load(units + i);
      lanes.store(dScale.data + i, lanes.load(dScale.data + i) + d * unit);
      if (dBias) lanes.store(dBias.data + i, lanes.load(dBias.data + i) + d);
      Vec dUnit = d * lanes.load(scale.data + i);
      total += dUnit;
      along += dUnit * unit;
    });
    const float mean = centered ? sumOf(total) / width : 0.f, projection = sumOf(along) / width;
    const float inverse = inverses[r];
    eachVec(width, [&](Index i, auto lanes) {
      Vec dUnit = lanes.load(dOut + i) * lanes.load(scale.data + i);
      passOn(r * width + i, lanes, (dUnit - mean - lanes.load(units + i) * projection) * inverse);
    });
  }
}

}  // namespace graphgroup
