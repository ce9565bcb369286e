// Kernels that move and add rows and picked elements.
#include <utility>

#include "fill.h"
#include "gpu-kernels.h"
#include "packs.cuh"

namespace graphgroup {
namespace {

// The places in a list of indices, by their value. One thread then adds all that go to one element.
struct Groups {
  const int32_t *values, *starts, *places;  // group g has places[starts[g]] up to places[starts[g + 1]]
  Index count;
};

// Negative indices are left out. It sorts by counting, since comparing a job's words would take the host longer than
// queueing all of its kernels.
Groups groupsOf(Scratch& scratch, Ints indices) {
  int32_t largest = -1;
  for (Index i = 0; i < indices.size; i++) largest = std::max(largest, indices[i]);
  // First how often each value occurs, and then where its next place goes.
  std::vector<int32_t> next(Index(largest) + 1);
  for (Index i = 0; i < indices.size; i++) {
    if (indices[i] >= 0) next[indices[i]]++;
  }
  std::vector<int32_t> values(indices.size + 1), starts(indices.size + 1), places(indices.size);
  int32_t groups = 0, end = 0;
  for (Index value = 0; value <= largest; value++) {
    // A value that does not occur is overwritten by the next, which spares a branch that cannot be predicted.
    values[groups] = int32_t(value);
    starts[groups] = end;
    const int32_t count = std::exchange(next[value], end);
    groups += count > 0;
    end += count;
  }
  starts[groups] = end;
  for (Index i = 0; i < indices.size; i++) {
    if (indices[i] >= 0) places[next[indices[i]]++] = int32_t(i);
  }
  return {scratch.upload(values.data(), groups), scratch.upload(starts.data(), groups + 1), scratch.upload(places),
          groups};
}

template <bool Dense>
void addRowsByGroup(Values dy, Groups groups, Floats dTable, Index width, float scale) {
  eachPackOfRows(groups.count, width, [=] __device__(Index g, Index column, int count) {
    // A frequent word has thousands of rows, so several are on their way at once.
    constexpr int kTogether = 8;
    const int end = groups.starts[g + 1];
    Pack sum{};
    int i = groups.starts[g];
    for (; i + kTogether <= end; i += kTogether) {
      GG_UNROLL
      for (int j = 0; j < kTogether; j++) sum += loadPack<Dense>(dy, groups.places[i + j] * width + column, count);
    }
    for (; i < end; i++) sum += loadPack<Dense>(dy, groups.places[i] * width + column, count);
    const Index at = groups.values[g] * width + column;
    storePack(dTable, at, count, loadPack(dTable, at, count) + sum * scale);
  });
}

// total = the sum of term(i) below n, which is about the tokens of a job.
template <typename Term>
void sumInto(Floats total, Index n, Term term) {
  launch<256>(1, 1, [=] __device__() {
    double sum = 0;
    for (Index i = threadIdx.x; i < n; i += blockDim.x) sum += term(i);
    sum = overBlock(sum);
    if (threadIdx.x == 0) total[0] = float(sum);
  });
}

}  // namespace

void embed(Values table, Ints ids, HostFloats signal, Ints positions, Values y, Index width, float scale) {
  if (ids.size == 0) return;
  const auto [lowest, highest] = std::minmax_element(positions.data, positions.data + positions.size);
  const Index first = *lowest;
  Scratch scratch;
  const Index size = (*highest + 1 - first) * width;
  const Floats signals{scratch.take<float>(size), size};
  Stream::current().upload(signals.data, signal.data + first * width, size * sizeof(float));
  const int32_t *words = scratch.upload(ids), *places = scratch.upload(positions);
  eachPackOfRows(ids.size, width, [=] __device__(Index row, Index column, int count) {
    const Pack word = words[row] < 0 ? Pack{} : loadPack(table, words[row] * width + column, count) * scale;
    storePack(y, row * width + column, count, word + loadPack(signals, (places[row] - first) * width + column, count));
  });
}

void embedBackward(Values dy, Ints ids, Floats dTable, Index width, float scale) {
  Scratch scratch;
  const auto add = areDense(width, {dy}) ? addRowsByGroup<true> : addRowsByGroup<false>;
  add(dy, groupsOf(scratch, ids), dTable, width, scale);
}

void pickedLogLoss(Values x, Ints indices, HostFloats weights, Floats loss, float epsilon) {
  Scratch scratch;
  const int32_t* picked = scratch.upload(indices);
  const float* shares = scratch.upload(weights);
  sumInto(loss, indices.size, [=] __device__(Index i) { return -shares[i] * logf(valueAt(x, picked[i]) + epsilon); });
}

void pickedLogLossBackward(float dy, Values x, Ints indices, HostFloats weights, Values dx, float epsilon) {
  Scratch scratch;
  const Groups groups = groupsOf(scratch, indices);
  const float* shares = scratch.upload(weights);
  clear(dx);
  eachElement(groups.count, [=] __device__(Index g) {
    float share = 0;
    for (Index i = groups.starts[g]; i < groups.starts[g + 1]; i++) share += shares[groups.places[i]];
    setValue(dx, groups.values[g], -dy * share / (valueAt(x, groups.values[g]) + epsilon));
  });
}

void weightedSum(Floats x, HostFloats weights, Floats total) {
  Scratch scratch;
  const float* shares = scratch.upload(weights);
  sumInto(total, x.size, [=] __device__(Index i) { return shares ? shares[i] * x[i] : x[i]; });
}

void combine(Values a, float aScale, Values b, float bScale, Values y) {
  eachPack(y.size, [=] __device__(Index at, int count) {
    const Pack scaled = loadPack(a, at, count) * aScale;
    storePack(y, at, count, b ? scaled + loadPack(b, at, count) * bScale : scaled);
  });
}

void copyRows(Values x, Ints rows, Values y, Index xWidth, Index yWidth, Index offset) {
  Scratch scratch;
  const int32_t* picked = scratch.upload(rows);
  eachPackOfRows(y.size / yWidth, xWidth, [=] __device__(Index row, Index column, int count) {
    const Pack pack = loadPack(x, (picked ? picked[row] : row) * xWidth + column, count);
    storePack(y, row * yWidth + offset + column, count, pack);
  });
}

void joinColumns(Values first, Values second, Values third, Values joined, Index width) {
  const Index parts = joined.size / first.size;
  eachPackOfRows(joined.size / width, width, [=] __device__(Index run, Index column, int count) {
    const Values part = run % parts == 0 ? first : run % parts == 1 ? second : third;
    storePack(joined, run * width + column, count, loadPack(part, run / parts * width + column, count));
  });
}

void addSplitColumns(Floats first, Floats second, Floats third, Floats joined, Index width) {
  const Index parts = joined.size / first.size;
  eachPackOfRows(joined.size / width, width, [=] __device__(Index run, Index column, int count) {
    const Floats part = run % parts == 0 ? first : run % parts == 1 ? second : third;
    const Index at = run / parts * width + column;
    storePack(part, at, count, loadPack(part, at, count) + loadPack(joined, run * width + column, count));
  });
}

}  // namespace graphgroup
