// Stock ops that make each element of their result from one element of each operand.
#include "dropout.h"
#include "functions.h"
#include "layer-kernels.h"

namespace graphgroup {
namespace {

// For negative x. Near 0 the difference would cancel, and Taylor's series is good to 1e-7.
GG_INLINE Vec expMinusOne(Vec x) {
  return x > -0.1f ? x * ((((x / 120 + 1.f / 24) * x + 1.f / 6) * x + 0.5f) * x + 1) : exp(x) - 1;
}

// The operation is chosen inside the loops. That branch is always predicted, and a loop for each
// operation would take several times as long to compile.
GG_INLINE Vec applyUnary(Unary op, Vec x, float low, float high) {
  switch (op) {
    case Unary::kRelu:
      return max(Vec{}, x);
    case Unary::kStep:
      return x > 0 ? splat(1) : x <= 0 ? splat(low) : x;
    case Unary::kClip:
      return x > high ? splat(high) : max(splat(low), x);
    case Unary::kNegate:
      return -x;
    case Unary::kAbs:
      return magnitude(x);
    case Unary::kFloor:
      return floorOf(x);
    case Unary::kSquare:
      return x * x;
    case Unary::kSqrt:
      return sqrt(x);
    case Unary::kRsqrt:
      return 1 / sqrt(x);
    case Unary::kExp:
      return expOfAny(x);
    case Unary::kSigmoid:
      return sigmoid(x);
    case Unary::kLeakyRelu:
      return x < 0 ? low * x : x;
    case Unary::kElu:
      return x < 0 ? low * expMinusOne(x) : high * x;
    case Unary::kEluSlope:
      return x >= 0 ? splat(1) : x + 1;
    default:
      return tanhOf(x);
  }
}

GG_INLINE Vec applyBinary(Binary op, Vec a, Vec b) {
  switch (op) {
    case Binary::kAdd:
      return a + b;
    case Binary::kSubtract:
      return a - b;
    case Binary::kMultiply:
      return a * b;
    case Binary::kDivide:
      return a / b;
    case Binary::kMaximum:
      return larger(a, b);
    case Binary::kMinimum:
      return smaller(a, b);
    case Binary::kEqual:
      return a == b ? splat(1) : Vec{};
    case Binary::kNotEqual:
      return a != b ? splat(1) : Vec{};
    case Binary::kGreater:
      return a > b ? splat(1) : Vec{};
    default:
      return a >= b ? splat(1) : Vec{};
  }
}

// An operand from some axis on.
struct Strided {
  const float* data;
  const int32_t* steps;

  Strided operator[](Index i) const { return {data + i * steps[0], steps + 1}; }
};

Ints innerAxes(Ints sizes) { return {sizes.data + 1, sizes.size - 1}; }

// This and the next return the end of what they have written.
__attribute__((noinline)) float* mapAxes(Binary op, Strided a, Strided b, float* y, Ints sizes) {
  if (sizes.size > 1) {
    for (Index i = 0; i < sizes[0]; i++) y = mapAxes(op, a[i], b[i], y, innerAxes(sizes));
    return y;
  }
  const bool aMoves = a.steps[0], bMoves = b.steps[0];
  const Vec aFirst = splat(*a.data), bFirst = splat(*b.data);
  eachVec(sizes[0], [&](Index i, auto lanes) {
    const Vec left = aMoves ? lanes.load(a.data + i) : aFirst, right = bMoves ? lanes.load(b.data + i) : bFirst;
    lanes.store(y + i, applyBinary(op, left, right));
  });
  return y + sizes[0];
}

__attribute__((noinline)) float* copyAxes(Strided x, float* y, Ints sizes) {
  const Index count = sizes[0], step = x.steps[0];
  if (sizes.size > 1) {
    for (Index i = 0; i < count; i++) y = copyAxes(x[i], y, innerAxes(sizes));
    return y;
  }
  if (step == 1) return std::copy_n(x.data, count, y);
  for (Index i = 0; i < count; i++) y[i] = x.data[i * step];
  return y + count;
}

void copyRuns(Strided x, float* y, const int32_t* ySteps, Ints sizes) {
  if (sizes.size == 0) return void(*y = *x.data);
  if (sizes.size == 1 && x.steps[0] == 1 && ySteps[0] == 1) return void(std::copy_n(x.data, sizes[0], y));
  for (Index i = 0; i < sizes[0]; i++) copyRuns(x[i], y + i * ySteps[0], ySteps + 1, innerAxes(sizes));
}

}  // namespace

void mapUnary(Index op, Floats x, Floats y, float low, float high) {
  if (Unary(op) == Unary::kLog || Unary(op) == Unary::kLog1p) {
    for (Index i = 0; i < y.size; i++) y[i] = Unary(op) == Unary::kLog ? std::log(x[i]) : std::log1p(x[i]);
    return;
  }
  if (Unary(op) == Unary::kSoftplus) {
    for (Index i = 0; i < y.size; i++) y[i] = std::max(x[i], 0.f) + std::log1p(std::exp(-std::abs(x[i])));
    return;
  }
  eachVec(y.size, [&](Index i, auto lanes) {
    lanes.store(y.data + i, applyUnary(Unary(op), lanes.load(x.data + i), low, high));
  });
}

void mapBinary(Index op, Floats a, Floats b, Floats y, Ints sizes, Ints aSteps, Ints bSteps) {
  mapAxes(Binary(op), {a.data, aSteps.data}, {b.data, bSteps.data}, y.data, sizes);
}

void choose(Floats condition, Floats a, Floats b, Floats y) {
  eachVec(y.size, [&](Index i, auto lanes) {
    lanes.store(y.data + i, lanes.load(condition.data + i) != 0 ? lanes.load(a.data + i) : lanes.load(b.data + i));
  });
}

void copyStrided(Floats x, Floats y, Ints sizes, Ints steps) { copyAxes({x.data, steps.data}, y.data, sizes); }

void copyBlock(Floats x, Floats y, Ints sizes, Ints xSteps, Ints ySteps) {
  copyRuns({x.data, xSteps.data}, y.data, ySteps.data, sizes);
}

void dropOut(Floats x, Floats y, float rate, uint32_t seed) {
  const DropoutMask mask(rate, seed);
  eachVec(y.size, [&](Index i, auto lanes) { lanes.store(y.data + i, mask.apply(lanes.load(x.data + i), i)); });
}

}  // namespace graphgroup
