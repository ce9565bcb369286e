// Kernels that move and add rows and picked elements.
#include <numeric>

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

// The places of the indices that are not negative, in the order of their values. A radix sort, since sorting a job's
// words by comparison would take the host longer than queueing all of its kernels.
std::vector<int32_t> sortedPlaces(Ints indices) {
  constexpr int kDigitBits = 8, kDigits = 1 << kDigitBits;
  std::vector<int32_t> places;
  places.reserve(indices.size);
  Index largest = 0;
  for (Index i = 0; i < indices.size; i++) {
    if (indices[i] >= 0) places.push_back(int32_t(i));
    largest = std::max<Index>(largest, indices[i]);
  }
  std::vector<int32_t> sorted(places.size());
  for (int shift = 0; largest >> shift > 0; shift += kDigitBits) {
    auto digitAt = [&](int32_t place) { return indices[place] >> shift & (kDigits - 1); };
    int32_t next[kDigits + 1] = {};
    for (int32_t place : places) next[digitAt(place) + 1]++;
    std::partial_sum(next, next + kDigits, next);
    for (int32_t place : places) sorted[next[digitAt(place)]++] = place;
    places.swap(sorted);
  }
  return places;
}

// Negative indices are left out.
Groups groupsOf(Scratch& scratch, Ints indices) {
  const std::vector<int32_t> places = sortedPlaces(indices);
  std::vector<int32_t> values, starts;
  for (size_t i = 0; i < places.size(); i++) {
    if (!values.empty() && values.back() == indices[places[i]]) continue;
    values.push_back(indices[places[i]]);
    starts.push_back(int32_t(i));
  }
  starts.push_back(int32_t(places.size()));
  return {scratch.upload(values), scratch.upload(starts), scratch.upload(places), Index(values.size())};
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
