#include "activations.h"
#include "bfloat16-gemm.h"
#include "dropout.h"
#include "kernels.h"

namespace graphgroup {
namespace {

// Floats that may be fetched ahead without pushing each other out of the caches.
constexpr Index kMostPrefetched = 256 * 1024;

// ReLU's slope shows in its output as well as in its input, so for it x may be either.
GG_INLINE Vec slope(Index activation, Vec x) {
  switch (activation) {
    case kRelu:
      return x > 0 ? splat(1) : Vec{};
    case kSwish: {
      Vec gate = sigmoid(x);
      return gate * (1.f + x * (1.f - gate));
    }
    case kGelu: {
      Normal normal = normalAt(x);
      return normal.cumulative + x * normal.density;
    }
    default:
      return splat(1);
  }
}

void addColumnSums(const float* x, Index rows, Index width, float* sums) {
  Index r = 0;
  for (; r + 4 <= rows; r += 4) {
    eachVec(width, [&](Index i, auto lanes) {
      const float* at = x + r * width + i;
      Vec sum = (lanes.load(at) + lanes.load(at + width)) + (lanes.load(at + 2 * width) + lanes.load(at + 3 * width));
      lanes.store(sums + i, lanes.load(sums + i) + sum);
    });
  }
  for (; r < rows; r++) addScaled(sums, x + r * width, 1, width);
}

}  // namespace

void matMul(Floats a, Floats b, Floats c, Index m, Index n, Index k, bool transposeA, bool transposeB) {
  multiplyInLayer(m, n, k, {a.data, transposeA ? m : k, transposeA}, {b.data, transposeB ? k : n, transposeB},
                  {c.data, n});
}

void keepPositive(Floats x, Floats signs, Floats y) {
  eachVec(y.size, [&](Index i, auto lanes) {
    lanes.store(y.data + i, lanes.load(signs.data + i) <= 0 ? Vec{} : lanes.load(x.data + i));
  });
}

void linear(Floats x, Floats w, Floats bias, Floats y, Floats preActivation, Index inputs, bool transposed,
            Index activation, float dropout, uint32_t seed) {
  const Index rows = rowsOf(x, inputs), outputs = rowsOf(w, inputs);
  const DropoutMask mask(dropout, seed);

  float* product = preActivation ? preActivation.data : y.data;
  multiplyInLayer(rows, outputs, inputs, {x.data, inputs}, {w.data, transposed ? inputs : outputs, transposed},
                  {product, outputs, false, bias.data});
  if (activation == kNone && !mask.active() && !preActivation) return;
  eachVec(y.size, [&](Index i, auto lanes) {
    lanes.store(y.data + i, mask.apply(activate(activation, lanes.load(product + i)), i));
  });
}

void linearBackward(Floats dy, Floats x, Floats w, Floats y, Floats preActivation, Floats dx, Floats dw, Floats dBias,
                    Index inputs, bool transposed, Index activation, float dropout, uint32_t seed, bool addsToDx) {
  const Index rows = rowsOf(x, inputs), outputs = rowsOf(w, inputs);
  const Floats seen = activation > kRelu ? preActivation : y;
  const DropoutMask mask(dropout, seed);

  Operand dProduct{dy.data, outputs};
  if (activation != kNone || mask.active()) {
    thread_local Scratch home;
    float* out = home.reserve(dy.size);
    eachVec(dy.size, [&](Index i, auto lanes) {
      lanes.store(out + i, mask.apply(lanes.load(dy.data + i), i) * slope(activation, lanes.load(seen.data + i)));
    });
    dProduct.data = out;
  }

  const Operand input{x.data, inputs}, weights{w.data, transposed ? inputs : outputs, transposed};
  if (dBias) addColumnSums(dProduct.data, rows, outputs, dBias.data);
  // x has long left the cache, so the product that does not need it goes first.
  Upcoming upcoming;
  if (x.size + dw.size <= kMostPrefetched) {
    upcoming.add(x.data, x.size);
    upcoming.add(dw.data, dw.size);
  }
  multiplyInLayer(rows, inputs, outputs, dProduct, weights.t(), {dx.data, inputs, addsToDx, nullptr, &upcoming});
  if (transposed) {
    multiplyInLayer(outputs, inputs, rows, dProduct.t(), input, {dw.data, inputs, true});
  } else {
    multiplyInLayer(inputs, outputs, rows, input.t(), dProduct, {dw.data, outputs, true});
  }
}

}  // namespace graphgroup
