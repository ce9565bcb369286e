#include "column-sums.cuh"
#include "elements.cuh"
#include "products.cuh"

namespace graphgroup {
namespace {

__device__ float normalCumulative(float x) { return 0.5f * (1 + erff(x * 0.70710678f)); }

__device__ Pack activate(Index activation, Pack x) {
  switch (activation) {
    case kRelu:
      return mapPack([&](int i) { return x[i] <= 0 ? 0.f : x[i]; });
    case kSwish:
      return mapPack([&](int i) { return x[i] * sigmoid(x[i]); });
    case kGelu:
      return mapPack([&](int i) { return x[i] * normalCumulative(x[i]); });
    default:
      return x;
  }
}

// Of swish or GELU.
__device__ Pack slope(Index activation, Pack x) {
  if (activation == kSwish) return mapPack([&](int i) { return sigmoid(x[i]) * (1 + x[i] * (1 - sigmoid(x[i]))); });
  return mapPack([&](int i) { return normalCumulative(x[i]) + x[i] * 0.39894228f * expf(-0.5f * x[i] * x[i]); });
}

// What follows a product.
struct Epilogue {
  Index outputs, activation;
  DropoutMask mask;

  bool changesValues() const { return activation != kNone || mask.threshold > 0; }
};

template <bool Dense>
void applyEpilogue(Epilogue epilogue, Values bias, Values y, Values preActivation) {
  const Index outputs = epilogue.outputs;
  eachPackOfRows(y.size / outputs, outputs, [=] __device__(Index row, Index column, int count) {
    const Index at = row * outputs + column;
    Pack sum = loadPack<Dense>(y, at, count);
    if (bias) sum += loadPack(bias, column, count);
    if (preActivation) storePack<Dense>(preActivation, at, count, sum);
    storePack<Dense>(y, at, count, epilogue.mask.apply(activate(epilogue.activation, sum), at));
  });
}

// One pass writes the product's gradient and sums the bias's. `seen` is the output for ReLU, and else the input.
template <bool Dense>
void undoEpilogue(Epilogue epilogue, Values dy, Values seen, Values dProduct, Floats dBias) {
  const Index outputs = epilogue.outputs, rows = dy.size / outputs;
  auto passBack = [=] __device__(Index row, Index column, int count) {
    const Index at = row * outputs + column;
    Pack gradient = loadPack<Dense>(dy, at, count);
    if (epilogue.activation == kRelu) {
      // An output that was dropped is 0 too, so the mask is not needed.
      const Pack output = loadPack<Dense>(seen, at, count);
      gradient = gradient * mapPack([&](int i) { return output[i] > 0 ? epilogue.mask.scale : 0.f; });
    } else {
      gradient = epilogue.mask.apply(gradient, at);
      if (epilogue.activation != kNone)
        gradient = gradient * slope(epilogue.activation, loadPack<Dense>(seen, at, count));
    }
    storePack<Dense>(dProduct, at, count, gradient);
    return gradient;
  };
  if (dBias) return addColumnSums(rows, outputs, dBias.data, passBack);
  eachPackOfRows(rows, outputs, passBack);
}

template <bool Dense>
void addBiasGradient(Values dy, Floats dBias) {
  addColumnSums(dy.size / dBias.size, dBias.size, dBias.data, [=] __device__(Index row, Index column, int count) {
    return loadPack<Dense>(dy, row * dBias.size + column, count);
  });
}

}  // namespace

void matMul(Values a, Values b, Floats c, Index m, Index n, Index k, bool transposeA, bool transposeB) {
  require(m > 0 && n > 0 && k > 0, "a matrix is empty");
  Scratch scratch;
  multiply(m, n, k, operandOf(scratch, a, transposeA ? m : k).t(transposeA),
           operandOf(scratch, b, transposeB ? k : n).t(transposeB), c, n);
}

void keepPositive(Values x, Values signs, Values y) {
  eachPack(y.size, [=] __device__(Index at, int count) {
    const Pack values = loadPack(x, at, count), tested = loadPack(signs, at, count);
    storePack(y, at, count, mapPack([&](int i) { return tested[i] <= 0 ? 0.f : values[i]; }));
  });
}

void linear(Values x, Values w, Values bias, Values y, Values preActivation, Index inputs, bool transposed,
            Index activation, float dropout, uint32_t seed) {
  const Index outputs = w.size / inputs;
  const Epilogue epilogue{outputs, activation, dropoutMask(dropout, seed)};
  Scratch scratch;
  multiply(x.size / inputs, outputs, inputs, operandOf(scratch, x, inputs),
           operandOf(scratch, w, transposed ? inputs : outputs).t(transposed), y, outputs);
  if (!bias && !epilogue.changesValues() && !preActivation) return;
  const auto apply = areDense(outputs, {y, preActivation}) ? applyEpilogue<true> : applyEpilogue<false>;
  apply(epilogue, bias, y, preActivation);
}

void linearBackward(Values dy, Values x, Values w, Values y, Values preActivation, Values dx, Floats dw, Floats dBias,
                    Index inputs, bool transposed, Index activation, float dropout, uint32_t seed, bool addsToDx) {
  const Index rows = x.size / inputs, outputs = w.size / inputs;
  const Epilogue epilogue{outputs, activation, dropoutMask(dropout, seed)};
  Scratch scratch;

  Values gradient = dy;
  if (epilogue.changesValues()) {
    const Values seen = activation > kRelu ? preActivation : y;
    gradient = scratch.takeValues(dy.size, Stream::current().bfloat16);
    const auto undo = areDense(outputs, {dy, seen, gradient}) ? undoEpilogue<true> : undoEpilogue<false>;
    undo(epilogue, dy, seen, gradient, dBias);
  } else if (dBias) {
    const auto add = areDense(outputs, {dy}) ? addBiasGradient<true> : addBiasGradient<false>;
    add(dy, dBias);
  }

  const Operand dProduct = operandOf(scratch, gradient, outputs), input = operandOf(scratch, x, inputs);
  const Operand weights = operandOf(scratch, w, transposed ? inputs : outputs).t(transposed);
  multiply(rows, inputs, outputs, dProduct, weights.t(), dx, inputs, addsToDx);
  if (transposed) {
    multiply(outputs, inputs, rows, dProduct.t(), input, dw, inputs, true);
  } else {
    multiply(inputs, outputs, rows, input.t(), dProduct, dw, outputs, true);
  }
}

}  // namespace graphgroup
