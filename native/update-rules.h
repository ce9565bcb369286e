// The fused kernels of the rules in src/optimizers/rules/, written once for the CPU and for a GPU.
// Each element's result is independent of where a shard begins.
//
// optimizer.cc and cuda/optimizer.cu include this after they define what it is written in:
// - Vec and BitVec, the elements that are handled at once, with load, store, sqrt, larger, magnitude and randomBits;
// - bitsOf and fromBits, which reinterpret one as the other;
// - eachVecOf(n, body), which calls body(offset) for each Vec of n elements;
// - GG_DEVICE, which marks the code that runs there.
#pragma once

#include "kernels.h"
#include "newton-schulz.h"

namespace graphgroup {

// What all rules share, in one pass. direction(offset, gradient, weights) updates the rule's state.
template <typename Direction>
void stepAlong(GG_STEP_PARAMETERS, Direction direction) {
  eachVecOf(weights.size, [=] GG_DEVICE(Index i) {
    Vec w = load(weights.data + i);
    const Vec step = -rate * direction(i, load(gradient.data + i) * gradientScale, w);
    w += step;
    store(weights.data + i, w);
    store(gradient.data + i, Vec{});
    store(snapshot.data + i, w + lookahead * step);
    if (average) {
      const Vec old = load(average.data + i);
      store(average.data + i, old + smoothing * (w - old));
    }
  });
}

void sgdStep(GG_STEP_PARAMETERS) {
  stepAlong(GG_STEP_ARGUMENTS, [] GG_DEVICE(Index, Vec g, Vec) { return g; });
}

void adagradStep(GG_STEP_PARAMETERS, Floats squares, float epsilon) {
  stepAlong(GG_STEP_ARGUMENTS, [=] GG_DEVICE(Index i, Vec g, Vec) {
    const Vec sum = load(squares.data + i) + g * g;
    store(squares.data + i, sum);
    return g / (sqrt(sum) + epsilon);
  });
}

void adamStep(GG_STEP_PARAMETERS, Floats momentum, Floats squares, float beta1, float beta2, float epsilon,
              float weightDecay, float correction1, float correction2, uint32_t seed) {
  const float inverse1 = 1 / correction1;
  const float inverse2 = 1 / correction2;
  stepAlong(GG_STEP_ARGUMENTS, [=] GG_DEVICE(Index i, Vec g, Vec w) {
    // Without `squares` both moments are packed in `momentum`, as src/optimizers/packed-moments.ts describes.
    const BitVec word = bitsOf(load(momentum.data + i));
    const Vec oldMean = fromBits(squares ? word : word & 0xffff0000u);
    const Vec oldSquares = squares ? load(squares.data + i) : fromBits(word << 16);
    const Vec m = beta1 * oldMean + (1 - beta1) * g;
    const Vec v = beta2 * oldSquares + (1 - beta2) * g * g;
    if (squares) {
      store(momentum.data + i, m);
      store(squares.data + i, v);
    } else {
      const BitVec noise = randomBits(seed, i);
      const BitVec high = bitsOf(m) + (noise >> 16);
      const BitVec low = bitsOf(v) + (noise & 0xffffu);
      store(momentum.data + i, fromBits((high & 0xffff0000u) | low >> 16));
    }
    return m * inverse1 / (sqrt(v * inverse2) + epsilon) + weightDecay * w;
  });
}

void momentumStep(GG_STEP_PARAMETERS, Floats momentum, float beta, bool isNesterov) {
  stepAlong(GG_STEP_ARGUMENTS, [=] GG_DEVICE(Index i, Vec g, Vec) {
    const Vec m = beta * load(momentum.data + i) + g;
    store(momentum.data + i, m);
    return isNesterov ? g + beta * m : m;
  });
}

void rmspropStep(GG_STEP_PARAMETERS, Floats momentum, Floats squares, Floats mean, float rho, float beta, float epsilon,
                 float floor) {
  // The rate enters the momentum, which is then the whole step.
  const float innerRate = rate;
  rate = 1;
  stepAlong(GG_STEP_ARGUMENTS, [=] GG_DEVICE(Index i, Vec g, Vec) {
    const Vec v = rho * load(squares.data + i) + (1 - rho) * g * g;
    store(squares.data + i, v);
    Vec spread = v + epsilon;
    if (mean) {
      const Vec center = rho * load(mean.data + i) + (1 - rho) * g;
      store(mean.data + i, center);
      spread = larger(magnitude(v - (center * center + epsilon)), Vec{} + floor);
    }
    const Vec m = beta * load(momentum.data + i) + innerRate * g / sqrt(spread);
    store(momentum.data + i, m);
    return m;
  });
}

void adamaxStep(GG_STEP_PARAMETERS, Floats momentum, Floats peaks, float beta1, float beta2, float epsilon,
                float scale) {
  stepAlong(GG_STEP_ARGUMENTS, [=] GG_DEVICE(Index i, Vec g, Vec) {
    const Vec m = beta1 * load(momentum.data + i) + (1 - beta1) * g;
    const Vec peak = larger(beta2 * load(peaks.data + i), magnitude(g));
    store(momentum.data + i, m);
    store(peaks.data + i, peak);
    return scale * m / (peak + epsilon);
  });
}

void adadeltaStep(GG_STEP_PARAMETERS, Floats squares, Floats stepSquares, float rho, float epsilon) {
  stepAlong(GG_STEP_ARGUMENTS, [=] GG_DEVICE(Index i, Vec g, Vec) {
    const Vec ofGradients = load(squares.data + i);
    const Vec ofSteps = load(stepSquares.data + i);
    const Vec step = sqrt(ofSteps + epsilon) / sqrt(ofGradients + epsilon) * g;
    store(squares.data + i, rho * ofGradients + (1 - rho) * g * g);
    store(stepSquares.data + i, rho * ofSteps + (1 - rho) * step * step);
    return step;
  });
}

void muonStep(GG_STEP_PARAMETERS, Floats momentum, Index rows, Index columns, float beta, float scale,
              float weightDecay) {
  // The gradient is spent, so its array takes the direction.
  eachVecOf(weights.size, [=] GG_DEVICE(Index i) {
    const Vec fresh = (1 - beta) * gradientScale * load(gradient.data + i);
    const Vec m = beta * load(momentum.data + i) + fresh;
    store(momentum.data + i, m);
    store(gradient.data + i, beta * m + fresh);
  });
  newton_schulz::orthogonalize({gradient.data, rows * columns}, rows, columns);
  gradientScale = scale;
  stepAlong(GG_STEP_ARGUMENTS, [=] GG_DEVICE(Index, Vec direction, Vec w) { return direction + weightDecay * w; });
}

}  // namespace graphgroup
