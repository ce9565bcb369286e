// The output layer, and other work on rows of logits. A block takes a row.
#include "column-sums.cuh"
#include "elements.cuh"
#include "fill.h"
#include "products.cuh"

namespace graphgroup {
namespace {

// The logits that are stored at a time: enough tokens for a product to fill the GPU, and twice that in bfloat16.
constexpr Index kBlockTokens = 4096;
constexpr Index kShortRow = 4096;

// body(row), on all threads of a block.
template <typename Body>
void eachLongRow(Index rows, Index length, Body body) {
  auto kernel = [=] __device__() { body(Index(blockIdx.x)); };
  if (length > kShortRow) return launch<512>(rows, 1, kernel);
  launch<64>(rows, 1, kernel);
}

// Rows of logits, whose bias is added as they are read.
struct Logits {
  Values values;
  int words;
  Index stride;
  const float* bias;  // aligned, and padded to whole packs

  __device__ float at(Index row, Index word) const {
    return valueAt(values, row * stride + word) + (bias ? bias[word] : 0.f);
  }

  // Past the last word it has any values.
  template <bool Dense>
  __device__ Pack packAt(Index row, int word, int count) const {
    const Pack products = loadPack<Dense>(values, row * stride + word, count);
    return bias ? products + loadFloats(bias + word) : products;
  }
};

__device__ float fastExp(float x) { return exp2f(x * kLog2E); }

// The logarithm of a softmax's denominator, in two parts, since their sum would lose the smaller's digits.
struct Softmax {
  float largest, logTotal;
  float logitSum;

  __device__ float logOf(float logit) const { return (logit - largest) - logTotal; }
};

template <bool Dense = false>
__device__ Softmax softmaxOf(const Logits& logits, Index row) {
  // The least finite float, so that a logit of minus infinity gives a term of 0.
  float largest = -3.4028234e38f, total = 0, logitSum = 0;
  eachOwnPack<0>(threadIdx.x, blockDim.x, logits.words, [&](int, int word, int count) {
    Pack pack = logits.packAt<Dense>(row, word, count);
    logitSum += sumOf(padded(pack, count, 0));
    pack = padded(pack, count, -INFINITY);
    const float before = largest;
    GG_UNROLL
    for (int i = 0; i < kPack; i++) largest = fmaxf(largest, pack[i]);
    total = total * fastExp(before - largest) + sumOf(mapPack([&](int i) { return fastExp(pack[i] - largest); }));
  });
  const float top = overBlock(largest, Larger());
  const float logTotal = logf(overBlock(total * fastExp(largest - top)));
  return {top, logTotal, overBlock(logitSum)};
}

// What a block of tokens should have predicted.
struct Targets {
  const int32_t* labels;
  const float* weights;
  float smoothing;
  float* costs;
  float divergence;

  __device__ float weightOf(Index row) const { return weights ? weights[row] : 1.f; }

  // Writes the row's cost. No thread returns before the label's logit has been read.
  template <bool Dense>
  __device__ Softmax score(const Logits& logits, Index row) const {
    const float right = threadIdx.x == 0 ? logits.at(row, labels[row]) : 0.f;
    const Softmax softmax = softmaxOf<Dense>(logits, row);
    if (threadIdx.x == 0) {
      costs[row] = -softmax.logOf((1 - smoothing) * right + smoothing * softmax.logitSum / logits.words);
    }
    return softmax;
  }

  // Also overwrites the row's logits with their gradient, and calls seen(p, pack) with the thread's p-th pack of that.
  // The second pass finds the row in the cache.
  template <bool Dense, int Packs, typename Seen>
  __device__ void differentiate(const Logits& logits, Index row, Seen seen) const {
    const Softmax softmax = score<Dense>(logits, row);
    const float weight = weightOf(row), spread = smoothing / logits.words;
    const int label = labels[row];
    eachOwnPack<Packs>(threadIdx.x, blockDim.x, logits.words, [&](int p, int word, int count) {
      const Pack pack = logits.packAt<Dense>(row, word, count);
      const Pack gradient = mapPack([&](int i) {
        return weight * (fastExp(softmax.logOf(pack[i])) - (i == label - word ? spread + 1 - smoothing : spread));
      });
      storePack<Dense>(logits.values, row * logits.stride + word, count, gradient);
      seen(p, gradient);
    });
  }

  // The costs of the twins `row` and `row + 1`, and if asked their gradients, by the formula in ../output.cc.
  template <bool Dense>
  __device__ void scoreTwins(const Logits& logits, Index row, bool differentiates) const {
    const Softmax softmax[2] = {score<Dense>(logits, row), score<Dense>(logits, row + 1)};
    // Calls body(word, count, logs) with a pack of each twin's log-probabilities.
    auto eachPair = [&](auto body) {
      eachOwnPack<0>(threadIdx.x, blockDim.x, logits.words, [&](int, int word, int count) {
        const Pack first = logits.packAt<Dense>(row, word, count), second = logits.packAt<Dense>(row + 1, word, count);
        const Pack logs[2] = {mapPack([&](int i) { return softmax[0].logOf(first[i]); }),
                              mapPack([&](int i) { return softmax[1].logOf(second[i]); })};
        body(word, count, logs);
      });
    };
    float apart[2] = {};
    eachPair([&](int, int count, const Pack(&logs)[2]) {
      GG_UNROLL
      for (int t = 0; t < 2; t++) {
        const Pack terms = mapPack([&](int i) { return fastExp(logs[t][i]) * (logs[t][i] - logs[1 - t][i]); });
        apart[t] += sumOf(padded(terms, count, 0));
      }
    });
    GG_UNROLL
    for (int t = 0; t < 2; t++) {
      apart[t] = overBlock(apart[t]);
      if (threadIdx.x == 0) costs[row + t] += divergence * apart[t];
    }
    if (!differentiates) return;
    const float spread = smoothing / logits.words;
    eachPair([&](int word, int count, const Pack(&logs)[2]) {
      GG_UNROLL
      for (int t = 0; t < 2; t++) {
        const float weight = weightOf(row + t), twinWeight = weightOf(row + 1 - t);
        const int label = labels[row + t];
        const Pack gradient = mapPack([&](int i) {
          const float p = fastExp(logs[t][i]), q = fastExp(logs[1 - t][i]);
          const float wanted = i == label - word ? spread + 1 - smoothing : spread;
          return weight * (p - wanted + divergence * p * (logs[t][i] - logs[1 - t][i] - apart[t])) +
                 twinWeight * divergence * (p - q);
        });
        storePack<Dense>(logits.values, (row + t) * logits.stride + word, count, gradient);
      }
    });
  }
};

// Turns logits into their gradient, whose columns a second pass then adds to dBias.
template <bool Dense>
void differentiateThenSum(Logits logits, Index tokens, Targets targets, Floats dBias) {
  if (targets.divergence > 0) {
    eachLongRow(tokens / 2, logits.words,
                [=] __device__(Index pair) { targets.scoreTwins<Dense>(logits, 2 * pair, true); });
  } else {
    eachLongRow(tokens, logits.words,
                [=] __device__(Index row) { targets.differentiate<Dense, 0>(logits, row, [](int, const Pack&) {}); });
  }
  if (!logits.bias) return;
  addColumnSums(tokens, logits.words, dBias.data, [=] __device__(Index row, Index word, int count) {
    return loadPack<Dense>(logits.values, row * logits.stride + word, count);
  });
}

// The same in one pass, for bfloat16 and as many words as a block can keep sums for in its registers.
constexpr int kSummingThreads = 512, kSummedPacks = 8;
constexpr Index kMostSummedWords = kSummingThreads * kSummedPacks * kPack;

void differentiateAndSum(Logits logits, Index tokens, Targets targets, Floats dBias) {
  constexpr Index kMostRuns = 256;
  const Index runs = std::min(tokens, kMostRuns);
  Scratch scratch;
  // The same size for any batch, or mini-batch-fit would take it for a cost of each token.
  const Floats partial{scratch.take<float>(kMostRuns * logits.stride), runs * logits.stride};
  launch<kSummingThreads>(runs, 1, [=] __device__() {
    Pack sums[kSummedPacks] = {};
    for (int row = blockIdx.x; row < tokens; row += gridDim.x) {
      targets.differentiate<true, kSummedPacks>(logits, row, [&](int p, const Pack& pack) { sums[p] += pack; });
    }
    eachOwnPack<kSummedPacks>(threadIdx.x, kSummingThreads, logits.words, [&](int p, int word, int) {
      storePack(partial, blockIdx.x * logits.stride + word, kPack, sums[p]);
    });
  });
  addPartialSums(partial.data, runs, logits.stride, logits.words, dBias.data);
}

// A value's place in a total order: larger first, and of equal ones the earlier. A NaN has a place too.
struct Rank {
  int height, index;

  __device__ bool isBefore(Rank other) const {
    return height != other.height ? height > other.height : index < other.index;
  }
};

__device__ Rank rankOf(float value, Index index) {
  const uint32_t bits = __float_as_uint(value);
  const int magnitude = int(bits & 0x7fffffffu);
  return {bits >> 31 ? -magnitude : magnitude, int(index)};
}

__device__ Rank exchange(Rank rank, int distance) {
  return {graphgroup::exchange(rank.height, distance), graphgroup::exchange(rank.index, distance)};
}

struct Earlier {
  __device__ Rank operator()(Rank a, Rank b) const { return a.isBefore(b) ? a : b; }
};

// The k best of each row, a pass for each: their logits, or with `normalizes` their log-probabilities.
void findBest(Logits logits, Index rows, Index k, bool normalizes, float* values, int32_t* indices) {
  Scratch scratch;
  int32_t* found = scratch.take<int32_t>(rows * k);
  eachLongRow(rows, logits.words, [=] __device__(Index row) {
    const Softmax softmax = normalizes ? softmaxOf(logits, row) : Softmax{};
    Rank last{INT32_MAX, -1};
    for (Index i = 0; i < k; i++) {
      Rank best{INT32_MIN, 0};
      eachOwnPack<0>(threadIdx.x, blockDim.x, logits.words, [&](int, int word, int count) {
        const Pack pack = logits.packAt<false>(row, word, count);
        GG_UNROLL
        for (int j = 0; j < kPack; j++) {
          const Rank rank = rankOf(pack[j], word + j);
          if (j < count && last.isBefore(rank) && rank.isBefore(best)) best = rank;
        }
      });
      last = overBlock(best, Earlier());
      if (threadIdx.x > 0) continue;
      found[row * k + i] = last.index;
      values[row * k + i] = softmax.logOf(logits.at(row, last.index));
    }
  });
  Stream::current().download(indices, found, rows * k * sizeof(int32_t));
}

class OutputLayer {
 public:
  OutputLayer(Scratch& scratch, Values x, Values w, Values bias, Index width, bool hasBfloat16Logits)
      : states(operandOf(scratch, x, width)), weights(operandOf(scratch, w, width)), width_(width) {
    const Index rows = x.size / width, most = kBlockTokens * (hasBfloat16Logits ? 2 : 1);
    // Blocks of about equal size, so that the last is not too small for the GPU.
    blockTokens = std::min(rows, roundUp(partsOf(rows, std::max<Index>(1, partsOf(rows, most))), 128));
    // Tensor cores are fastest on rows that start at a multiple of 128 bytes.
    const Index words = w.size / width, stride = roundUp(words, 64);
    logits = {scratch.takeValues(blockTokens * stride, hasBfloat16Logits), int(words), stride, nullptr};
    if (!bias) return;
    logits.bias = static_cast<const float*>(bias.data);
    if (!bias.isBfloat16 && isAligned(bias) && words % kPack == 0) return;
    const Floats copy{scratch.take<float>(stride), words};
    combine(bias, 1, {}, 0, copy);
    logits.bias = copy.data;
  }

  // Fills `logits` for so many rows of x from `first` on, and returns those rows.
  Operand compute(Index first, Index tokens) const {
    const Operand block{states.values.from(first * width_), width_};
    multiply(tokens, logits.words, width_, block, weights.t(), logits.values, logits.stride);
    return block;
  }

  const Operand states, weights;
  Index blockTokens;
  Logits logits;

 private:
  Index width_;
};

}  // namespace

// Only training rounds its logits. Scores and searches compare them, and bfloat16 would make many of them equal.
void outputLoss(Values x, Values w, Values bias, Ints labels, HostFloats labelWeights, Floats costs, Values dx,
                Floats dw, Floats dBias, Index width, float smoothing, float divergence) {
  Scratch scratch;
  const bool isRounded = dx && Stream::current().bfloat16;
  const OutputLayer layer(scratch, x, w, bias, width, isRounded);
  const Logits logits = layer.logits;
  const Index words = logits.words;
  const int32_t* wanted = scratch.upload(labels);
  const float* shares = scratch.upload(labelWeights);
  auto differentiate = isRounded ? differentiateThenSum<true> : differentiateThenSum<false>;
  const bool hasTwins = divergence > 0;
  if (isRounded && bias && !hasTwins && words > kShortRow && words <= kMostSummedWords)
    differentiate = differentiateAndSum;
  if (dx) clear(dBias);

  for (Index first = 0; first < labels.size; first += layer.blockTokens) {
    const Index tokens = std::min(layer.blockTokens, labels.size - first);
    const Operand states = layer.compute(first, tokens);
    const Targets targets{wanted + first, shares ? shares + first : nullptr, smoothing, costs.data + first, divergence};
    if (!dx) {
      if (hasTwins) {
        eachLongRow(tokens / 2, words,
                    [=] __device__(Index pair) { targets.scoreTwins<false>(logits, 2 * pair, false); });
      } else {
        eachLongRow(tokens, words, [=] __device__(Index row) { targets.score<false>(logits, row); });
      }
      continue;
    }
    differentiate(logits, tokens, targets, dBias);
    const Operand dLogits{logits.values, logits.stride};
    multiply(words, width, tokens, dLogits.t(), states, dw, width, first > 0);
    multiply(tokens, width, words, dLogits, layer.weights, dx.from(first * width), width);
  }
}

void bestWords(Values x, Values w, Values bias, Floats logProbabilities, Ints words, Index width, Index k) {
  const Index rows = x.size / width;
  Scratch scratch;
  const OutputLayer layer(scratch, x, w, bias, width, false);
  for (Index first = 0; first < rows; first += layer.blockTokens) {
    const Index tokens = std::min(layer.blockTokens, rows - first);
    layer.compute(first, tokens);
    findBest(layer.logits, tokens, k, true, logProbabilities.data + first * k, words.data + first * k);
  }
}

void topK(Values x, Floats values, Ints indices, Index width, Index k) {
  findBest({x, int(width), width, nullptr}, x.size / width, k, false, values.data, indices.data);
}

void logSumExp(Values x, Floats y, Index width) {
  const Logits logits{x, int(width), width, nullptr};
  eachLongRow(y.size, width, [=] __device__(Index row) {
    const Softmax softmax = softmaxOf(logits, row);
    if (threadIdx.x == 0) y[row] = softmax.largest + softmax.logTotal;
  });
}

}  // namespace graphgroup
