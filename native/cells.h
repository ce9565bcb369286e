// The arithmetic between a recurrent cell's matrix products, for one step of one sequence.
//
// `gates` has `units` floats for each gate. It arrives with the product of the state and the weights, to which the
// step's input `x` is added, and leaves with what the backward pass needs. `dGates` is the gradient of that sum.
#pragma once

#include "functions.h"
#include "recurrent-kernels.h"

namespace graphgroup::cells {

// An activation in two halves. What lies between them is saved, since both the value and the slope follow from it
// cheaply: the output, but a hard sigmoid's input, because tfjs gives that a slope at its corners.
struct Activation {
  CellActivation kind;

  GG_INLINE Vec toSaved(Vec x) const {
    if (kind == CellActivation::kTanh) return tanhOf(x);
    if (kind == CellActivation::kSigmoid) return sigmoid(x);
    return kind == CellActivation::kRelu ? max(Vec{}, x) : x;
  }

  GG_INLINE Vec value(Vec saved) const {
    if (kind != CellActivation::kHardSigmoid) return saved;
    const Vec line = max(Vec{}, 0.2f * saved + 0.5f);
    return line > 1 ? splat(1) : line;
  }

  GG_INLINE Vec slope(Vec saved) const {
    if (kind == CellActivation::kHardSigmoid) return magnitude(saved) <= 2.5f ? splat(0.2f) : Vec{};
    if (kind == CellActivation::kTanh) return 1 - saved * saved;
    if (kind == CellActivation::kSigmoid) return saved * (1 - saved);
    return kind == CellActivation::kRelu ? (saved > 0 ? splat(1) : Vec{}) : splat(1);
  }

  // Adds the input to the gate at `at`, saves it there, and returns its value.
  template <typename Lanes>
  GG_INLINE Vec apply(float* gates, const float* x, Index at, Lanes lanes) const {
    const Vec saved = toSaved(lanes.load(gates + at) + lanes.load(x + at));
    lanes.store(gates + at, saved);
    return value(saved);
  }
};

inline void simple(const Cell& cell, float* gates, const float* x, float* h) {
  const Activation activation{cell.activation};
  eachVec(cell.units, [&](Index i, auto lanes) { lanes.store(h + i, activation.apply(gates, x, i, lanes)); });
}

inline void simpleBackward(const Cell& cell, const float* gates, const float* dh, float* dGates) {
  const Activation activation{cell.activation};
  eachVec(cell.units, [&](Index i, auto lanes) {
    lanes.store(dGates + i, lanes.load(dh + i) * activation.slope(lanes.load(gates + i)));
  });
}

// A GRU's gates are update, reset and candidate. The candidate's product is of `reset`: the state times that gate.
inline void gruGates(const Cell& cell, float* gates, const float* x, const float* previous, float* reset) {
  const Activation gate{cell.gateActivation};
  const Index units = cell.units;
  eachVec(units, [&](Index i, auto lanes) {
    gate.apply(gates, x, i, lanes);
    lanes.store(reset + i, gate.apply(gates, x, units + i, lanes) * lanes.load(previous + i));
  });
}

inline void gruOutput(const Cell& cell, float* gates, const float* x, const float* previous, float* h) {
  const Activation activation{cell.activation}, gate{cell.gateActivation};
  const Index units = cell.units;
  eachVec(units, [&](Index i, auto lanes) {
    const Vec update = gate.value(lanes.load(gates + i));
    const Vec candidate = activation.apply(gates, x, 2 * units + i, lanes);
    lanes.store(h + i, update * lanes.load(previous + i) + (1 - update) * candidate);
  });
}

inline void gruOutputBackward(const Cell& cell, const float* gates, const float* previous, const float* dh,
                              float* dGates) {
  const Activation activation{cell.activation}, gate{cell.gateActivation};
  const Index units = cell.units;
  eachVec(units, [&](Index i, auto lanes) {
    const Vec update = lanes.load(gates + i), candidate = lanes.load(gates + 2 * units + i), d = lanes.load(dh + i);
    lanes.store(dGates + i, d * (lanes.load(previous + i) - activation.value(candidate)) * gate.slope(update));
    lanes.store(dGates + 2 * units + i, d * (1 - gate.value(update)) * activation.slope(candidate));
  });
}

// `dPrevious` arrives with the gradient of `reset`, which is computed again here. It leaves with all of the previous
// state's gradient that does not pass through the two gates' product.
inline void gruGatesBackward(const Cell& cell, const float* gates, const float* previous, const float* dh,
                             float* dGates, float* reset, float* dPrevious) {
  const Activation gate{cell.gateActivation};
  const Index units = cell.units;
  eachVec(units, [&](Index i, auto lanes) {
    const Vec update = gate.value(lanes.load(gates + i)), saved = lanes.load(gates + units + i);
    const Vec state = lanes.load(previous + i), dReset = lanes.load(dPrevious + i);
    lanes.store(reset + i, gate.value(saved) * state);
    lanes.store(dGates + units + i, dReset * state * gate.slope(saved));
    lanes.store(dPrevious + i, dReset * gate.value(saved) + lanes.load(dh + i) * update);
  });
}

// An LSTM's gates are input, forget, candidate and output. The previous carry is saved after them.
inline void lstm(const Cell& cell, float* gates, const float* x, float* c, float* h) {
  const Activation activation{cell.activation}, gate{cell.gateActivation};
  const Index units = cell.units;
  // In two loops, since one tanh waits for the other, and the processor overlaps only short iterations.
  eachVec(units, [&](Index i, auto lanes) __attribute__((always_inline)) {
    const Vec previous = lanes.load(c + i);
    const Vec added = gate.apply(gates, x, i, lanes) * activation.apply(gates, x, 2 * units + i, lanes);
    lanes.store(gates + 4 * units + i, previous);
    lanes.store(c + i, gate.apply(gates, x, units + i, lanes) * previous + added);
  });
  eachVec(units, [&](Index i, auto lanes) __attribute__((always_inline)) {
    const Vec shown = activation.value(activation.toSaved(lanes.load(c + i)));
    lanes.store(h + i, gate.apply(gates, x, 3 * units + i, lanes) * shown);
  });
}

// Turns `dc` into the gradient of the previous carry.
inline void lstmBackward(const Cell& cell, const float* gates, const float* dh, float* dc, float* dGates) {
  const Activation activation{cell.activation}, gate{cell.gateActivation};
  const Index units = cell.units;
  eachVec(units, [&](Index i, auto lanes) __attribute__((always_inline)) {
    const Vec input = lanes.load(gates + i), forget = lanes.load(gates + units + i);
    const Vec candidate = lanes.load(gates + 2 * units + i), output = lanes.load(gates + 3 * units + i);
    const Vec previous = lanes.load(gates + 4 * units + i), d = lanes.load(dh + i);
    const Vec shown =
        activation.toSaved(gate.value(forget) * previous + gate.value(input) * activation.value(candidate));
    const Vec dCarry = lanes.load(dc + i) + d * gate.value(output) * activation.slope(shown);
    lanes.store(dGates + i, dCarry * activation.value(candidate) * gate.slope(input));
    lanes.store(dGates + units + i, dCarry * previous * gate.slope(forget));
    lanes.store(dGates + 2 * units + i, dCarry * gate.value(input) * activation.slope(candidate));
    lanes.store(dGates + 3 * units + i, d * activation.value(shown) * gate.slope(output));
    lanes.store(dc + i, dCarry * gate.value(forget));
  });
}

}  // namespace graphgroup::cells
