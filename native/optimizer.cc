// Passes over the flat arrays of the shards. Each element's result is independent of where a shard begins.
#include "kernels.h"
#include "simd.h"

namespace graphgroup {
namespace {

// In the order of RULES in src/optimizers/kernels.ts.
enum Rule { kSgd, kAdagrad, kAdam, kRules };

}  // namespace

void copy(Floats to, Floats from) {
  requireSize(to.size, {from});
  std::copy_n(from.data, from.size, to.data);
}

void addAndClear(Floats accumulator, Floats gradient) {
  requireSize(accumulator.size, {gradient});
  eachVec(gradient.size, [&](Index i, auto lanes) {
    lanes.store(accumulator.data + i, lanes.load(accumulator.data + i) + lanes.load(gradient.data + i));
    lanes.store(gradient.data + i, Vec{});
  });
}

double sumOfSquares(Floats x) {
  // Short sums in floats keep their precision, and their chains are independent of each other.
  constexpr Index kRun = 32 * kLanes;
  double total = 0;
  for (Index first = 0; first < x.size; first += kRun) {
    Vec squares{};
    eachVec(std::min(kRun, x.size - first), [&](Index i, auto lanes) {
      Vec v = lanes.load(x.data + first + i);
      squares += v * v;
    });
    total += sumOf(squares);
  }
  return total;
}

void applyStep(Index rule, Floats weights, Floats gradient, Floats momentum, Floats squares, Floats average,
               Floats snapshot, float gradientScale, float rate, float beta1, float beta2, float epsilon,
               float weightDecay, float correction1, float correction2, float smoothing, float lookahead) {
  require(rule < kRules, "unknown optimizer");
  require(weights.size % 16 == 0, "a shard must be a whole number of cache lines");
  requireSize(weights.size, {gradient, snapshot});
  requireSizeIfGiven(weights.size, {average});
  if (rule != kSgd) requireSize(weights.size, {squares});
  if (rule == kAdam) requireSize(weights.size, {momentum});

  const float inverse1 = 1 / correction1, inverse2 = 1 / correction2;
  for (Index i = 0; i < weights.size; i += kLanes) {
    Vec w = load(weights.data + i), direction = load(gradient.data + i) * gradientScale;
    if (rule == kAdagrad) {
      Vec sum = load(squares.data + i) + direction * direction;
      store(squares.data + i, sum);
      direction /= sqrt(sum) + epsilon;
    } else if (rule == kAdam) {
      Vec m = beta1 * load(momentum.data + i) + (1 - beta1) * direction;
      Vec v = beta2 * load(squares.data + i) + (1 - beta2) * direction * direction;
      store(momentum.data + i, m);
      store(squares.data + i, v);
      direction = m * inverse1 / (sqrt(v * inverse2) + epsilon) + weightDecay * w;
    }
    const Vec step = -rate * direction;
    w += step;
    store(weights.data + i, w);
    store(gradient.data + i, Vec{});
    store(snapshot.data + i, w + lookahead * step);
    if (average) {
      Vec old = load(average.data + i);
      store(average.data + i, old + smoothing * (w - old));
    }
  }
}

}  // namespace graphgroup
