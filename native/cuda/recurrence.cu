// A thread takes one column of one sentence.
#include <numeric>

#include "elements.cuh"
#include "launch.cuh"

namespace graphgroup {
namespace {

// body(index of the state, index in the first row, index one row past the last)
template <typename Body>
void eachColumn(Ints lengths, Index width, Body body) {
  std::vector<int32_t> bounds(lengths.size + 1);
  std::partial_sum(lengths.data, lengths.data + lengths.size, bounds.begin() + 1);
  Scratch scratch;
  const int32_t* starts = scratch.upload(bounds);
  eachElement(lengths.size * width, [=] __device__(Index i) {
    const Index sentence = i / width, column = i % width;
    body(i, starts[sentence] * width + column, starts[sentence + 1] * width + column);
  });
}

}  // namespace

void gatedScan(Values x, Values gates, Values initial, Values y, Ints lengths, Index width) {
  eachColumn(lengths, width, [=] __device__(Index own, Index first, Index end) {
    float state = initial ? valueAt(initial, own) : 0.f;
    for (Index i = first; i < end; i += width) {
      const float input = valueAt(x, i);
      state = input + sigmoid(valueAt(gates, i)) * (state - input);
      setValue(y, i, state);
    }
  });
}

void gatedScanBackward(Values dy, Values x, Values gates, Values initial, Values y, Values dx, Values dGates,
                       Values dInitial, Ints lengths, Index width) {
  eachColumn(lengths, width, [=] __device__(Index own, Index first, Index end) {
    float dState = 0;
    for (Index i = end - width; i >= first; i -= width) {
      const float gate = sigmoid(valueAt(gates, i));
      const float before = i > first ? valueAt(y, i - width) : initial ? valueAt(initial, own) : 0.f;
      dState += valueAt(dy, i);
      setValue(dx, i, dState * (1 - gate));
      setValue(dGates, i, dState * (before - valueAt(x, i)) * gate * (1 - gate));
      dState *= gate;
    }
    if (initial) setValue(dInitial, own, dState);
  });
}

}  // namespace graphgroup
