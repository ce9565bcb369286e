// The output layer: its loss in training, and its best words in search.
//
// Logits are made for a block of tokens and a chunk of words at a time, with a row for each word. So
// the large matrix of weights is read as it lies, each chunk is used while it is in the cache, and a
// vector holds the same word for several tokens, which needs no sums across lanes.
#include "bfloat16-gemm.h"
#include "kernels.h"
#include "top-k.h"

namespace graphgroup {
namespace {

constexpr Index kChunkWords = 120;
constexpr Index kMostBlockTokens = 272;
// Vectors in a cache line.
constexpr int kLineVecs = 16 / kLanes;

// Twins are neighbouring tokens, and so neighbouring lanes.
GG_INLINE Vec twinOf(Vec v) { return swapLanes<1>(v, std::make_index_sequence<kLanes>{}); }

struct OutputLayer {
  Floats w, bias;
  Index width, words;

  OutputLayer(Floats weights, Floats biases, Index inputs)
      : w(weights), bias(biases), width(inputs), words(rowsOf(w, width)) {}
  Index chunks() const { return (words + kChunkWords - 1) / kChunkWords; }
  Index wordsFrom(Index first) const { return std::clamp<Index>(words - first, 0, kChunkWords); }
  Operand chunkAt(Index first) const { return {w.data + first * width, width}; }
};

// The softmax of a block of tokens, built up chunk by chunk. Its arrays have an entry for each token.
class RunningSoftmax {
 public:
  const Index tokens;
  const Index padded;                 // the tokens, up to a whole cache line
  const Index stride;                 // of a row of logits: an odd number of lines, so that rows share no cache sets
  float *largest, *total, *logitSum;  // `total` is the sum of e^(logit - largest)
  float* lead;                        // for twins: the same sum, with each term times (logit - twin's logit)

  RunningSoftmax(const OutputLayer& layer, const float* x, Index count)
      : tokens(count), padded(roundUp(count, 16)), stride(padded | 16), layer_(layer) {
    thread_local Scratch statesHome, sumsHome;
    states_ = packForLayer(layer.width, tokens, {x, layer.width, true}, statesHome);
    states_.n = padded;
    largest = sumsHome.reserve(4 * padded);
    total = largest + padded;
    logitSum = total + padded;
    lead = logitSum + padded;
    std::fill_n(largest, padded, -INFINITY);
    std::fill_n(total, 3 * padded, 0.f);
  }

  // Puts e^(logit - largest) of the chunk from word `first` on into `tile`. Before that, for each
  // line of tokens, it calls inspect(first token, the chunk's largest logits) with the logits there.
  // For twins it leaves the logits in `tile`.
  template <bool Twins = false, typename Inspect>
  void add(Index first, float* tile, Inspect inspect) {
    const Index words = layer_.wordsFrom(first);
    Upcoming upcoming;
    upcoming.add(layer_.chunkAt(first + words).data, layer_.wordsFrom(first + words) * layer_.width);
    multiply(words, layer_.chunkAt(first), states_, {tile, stride, false, nullptr, &upcoming});
    const float* bias = layer_.bias ? layer_.bias.data + first : nullptr;
    const Index step = stride;

    for (Index t = 0; t < padded; t += 16) {
      float* const column = tile + t;
      Vec tops[kLineVecs], sums[kLineVecs] = {};
      for (Vec& top : tops) top = splat(-INFINITY);
      for (Index i = 0; i < words; i++) {
        for (int v = 0; v < kLineVecs; v++) {
          const Vec logit = load(column + i * step + v * kLanes) + (bias ? bias[i] : 0.f);
          store(column + i * step + v * kLanes, logit);
          tops[v] = max(tops[v], logit);
          sums[v] += logit;
        }
      }
      float chunkLargest[16];
      for (int v = 0; v < kLineVecs; v++) store(chunkLargest + v * kLanes, tops[v]);
      inspect(t, chunkLargest);

      for (int v = 0; v < kLineVecs; v++) {
        const Index at = t + v * kLanes;
        const Vec top = max(load(largest + at), tops[v]);
        Vec terms{}, leads{};
        for (Index i = 0; i < words; i++) {
          const Vec logit = load(tile + i * step + at), term = exp(logit - top);
          terms += term;
          if (Twins) {
            leads += term * (logit - twinOf(logit));
          } else {
            store(tile + i * step + at, term);
          }
        }
        const Vec kept = exp(load(largest + at) - top);
        store(total + at, load(total + at) * kept + terms);
        if (Twins) store(lead + at, load(lead + at) * kept + leads);
        store(largest + at, top);
        store(logitSum + at, load(logitSum + at) + sums[v]);
      }
    }
  }

  float divergenceFromTwin(Index t) const {
    return lead[t] / total[t] - (largest[t] - largest[t ^ 1]) - std::log(total[t] / total[t ^ 1]);
  }

 private:
  const OutputLayer& layer_;
  Packed states_;
};

// Calls body(first, count) for blocks of about equal size, all but the last of whole cache lines.
template <typename Body>
void eachBlock(Index tokens, Body body) {
  const Index blocks = (tokens + kMostBlockTokens - 1) / kMostBlockTokens;
  const Index size = blocks > 0 ? roundUp((tokens + blocks - 1) / blocks, 16) : 1;
  for (Index first = 0; first < tokens; first += size) body(first, std::min(size, tokens - first));
}

// One block's part of the arguments of outputLoss.
struct LossBlock {
  const float* x;
  const int32_t* labels;
  const float* labelWeights;
  float smoothing, divergence;

  float weight(Index t) const { return labelWeights ? labelWeights[t] : 1.f; }
};

// From the terms of the softmax, and the `largest` that each chunk's were taken from, to the gradients.
// For twins, `terms` has the logits.
template <bool Twins>
void addGradients(const OutputLayer& layer, const RunningSoftmax& softmax, const LossBlock& block, float* terms,
                  const float* shifts, float* dx, Result dw, float* dBias) {
  const Index tokens = softmax.tokens, padded = softmax.padded, stride = softmax.stride, width = layer.width;
  thread_local Scratch statesHome, factorsHome;
  const Packed states = packForLayer(tokens, width, {block.x, width}, statesHome);
  // The padding gets no gradient.
  float *share = factorsHome.reserve(5 * padded), *spread = share + padded, *scale = spread + padded;
  float *pull = scale + padded, *meanLead = pull + padded;
  for (Index t = 0; t < padded; t++) {
    share[t] = t < tokens ? block.weight(t) / softmax.total[t] : 0.f;
    spread[t] = t < tokens ? block.weight(t) * block.smoothing / layer.words : 0.f;
    pull[t] = t < tokens ? block.weight(t) * block.divergence : 0.f;
    meanLead[t] = softmax.lead[t] / softmax.total[t];
    scale[t] = 1 / softmax.total[t];
  }
  // With p and q the two distributions, and d = logit - twin's logit, the gradient of KL(p || q) by a token's own
  // logits is p (d - mean of d under p), and that of its twin's KL(q || p) is p - q.
  auto gradientAt = [&](const float* row, Index t) __attribute__((always_inline)) {
    const Vec stored = load(row + t);
    if (!Twins) return stored * load(scale + t) - load(spread + t);
    const Vec term = exp(stored - load(softmax.largest + t)), p = term * load(scale + t), own = load(pull + t);
    return term * load(share + t) - load(spread + t) + own * p * (stored - twinOf(stored) - load(meanLead + t)) +
           twinOf(own) * (p - twinOf(p));
  };

  for (Index first = 0; first < layer.words; first += kChunkWords, shifts += padded) {
    const Index words = layer.wordsFrom(first), nextWords = layer.wordsFrom(first + words);
    float* tile = terms + first * stride;
    for (Index t = 0; !Twins && t < padded; t += kLanes)
      store(scale + t, load(share + t) * exp(load(shifts + t) - load(softmax.largest + t)));
    for (Index i = 0; i < words; i++) {
      Vec sums[kLineVecs] = {};
      for (Index line = 0; line < padded; line += 16) {
        for (int v = 0; v < kLineVecs; v++) {
          const Index t = line + v * kLanes;
          const Vec dLogit = gradientAt(tile + i * stride, t);
          store(tile + i * stride + t, dLogit);
          sums[v] += dLogit;
        }
      }
      for (int v = 1; v < kLineVecs; v++) sums[0] += sums[v];
      dBias[first + i] += sumOf(sums[0]);
    }
    for (Index t = 0; t < tokens; t++) {
      const Index i = block.labels[t] - first;
      if (i < 0 || i >= words) continue;
      tile[i * stride + t] -= block.weight(t) * (1 - block.smoothing);
      dBias[first + i] -= block.weight(t) * (1 - block.smoothing);
    }

    Upcoming weights, next;
    weights.add(layer.chunkAt(first).data, words * width);
    next.add(tile + words * stride, nextWords * stride);
    multiply(words, {tile, stride}, states, {dw.data + first * width, width, dw.accumulate, nullptr, &weights});
    multiplyInLayer(tokens, width, words, {tile, stride, true}, layer.chunkAt(first),
                    {dx, width, first > 0, nullptr, &next});
  }
}

}  // namespace

void outputLoss(Floats x, Floats w, Floats bias, Ints labels, Floats labelWeights, Floats costs, Floats dx, Floats dw,
                Floats dBias, Index width, float smoothing, float divergence) {
  const OutputLayer layer(w, bias, width);
  const Index rows = rowsOf(x, width);
  const bool hasTwins = divergence > 0;
  if (dx) std::fill_n(dBias.data, layer.words, 0.f);

  thread_local Scratch termsHome, shiftsHome;
  eachBlock(rows, [&](Index start, Index tokens) {
    const LossBlock block{x.data + start * width, labels.data + start,
                          labelWeights ? labelWeights.data + start : nullptr, smoothing, divergence};
    RunningSoftmax softmax(layer, block.x, tokens);
    const Index stride = softmax.stride;
    // Only the gradient needs the terms of more than one chunk.
    float* terms = termsHome.reserve((dx ? layer.words : kChunkWords) * (kMostBlockTokens | 16));
    float* shifts = shiftsHome.reserve(layer.chunks() * kMostBlockTokens);
    float* labelLogits = costs.data + start;

    for (Index first = 0; first < layer.words; first += kChunkWords) {
      float* tile = dx ? terms + first * stride : terms;
      auto readLabels = [&](Index line, const float*) {
        for (Index t = line; t < std::min(line + 16, tokens); t++) {
          const Index i = block.labels[t] - first;
          if (i >= 0 && i < kChunkWords) labelLogits[t] = tile[i * stride + t];
        }
      };
      hasTwins ? softmax.add<true>(first, tile, readLabels) : softmax.add(first, tile, readLabels);
      std::copy_n(softmax.largest, softmax.padded, shifts + first / kChunkWords * softmax.padded);
    }
    for (Index t = 0; t < tokens; t++) {
      const float expected = (1 - smoothing) * labelLogits[t] + smoothing * softmax.logitSum[t] / layer.words;
      costs[start + t] = (softmax.largest[t] - expected) + std::log(softmax.total[t]);
      if (hasTwins) costs[start + t] += divergence * softmax.divergenceFromTwin(t);
    }
    if (dx)
      (hasTwins ? addGradients<true> : addGradients<false>)(layer, softmax, block, terms, shifts,
                                                            dx.data + start * width, {dw.data, width, start > 0},
                                                            dBias.data);
  });
}

void bestWords(Floats x, Floats w, Floats bias, Floats logProbabilities, Ints words, Index width, Index k) {
  const OutputLayer layer(w, bias, width);
  const Index rows = rowsOf(x, width);

  thread_local Scratch tileHome;
  float* tile = tileHome.reserve(kChunkWords * (kMostBlockTokens | 16));
  eachBlock(rows, [&](Index start, Index tokens) {
    RunningSoftmax softmax(layer, x.data + start * width, tokens);
    auto bestOf = [&](Index t) {
      return TopK{logProbabilities.data + (start + t) * k, words.data + (start + t) * k, k};
    };
    for (Index first = 0; first < layer.words; first += kChunkWords) {
      softmax.add(first, tile, [&](Index line, const float* chunkLargest) {
        for (Index t = line; t < std::min(line + 16, tokens); t++) {
          const TopK best = bestOf(t);
          if (first >= k && chunkLargest[t - line] <= best.least()) continue;
          for (Index i = 0; i < layer.wordsFrom(first); i++) best.offer(first + i, tile[i * softmax.stride + t]);
        }
      });
    }
    for (Index t = 0; t < tokens; t++) {
      const float logTotal = std::log(softmax.total[t]);
      for (Index i = 0; i < k; i++) bestOf(t).values[i] = (bestOf(t).values[i] - softmax.largest[t]) - logTotal;
    }
  });
}

}  // namespace graphgroup
