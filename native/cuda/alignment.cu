// The weights of the first head, for alignments. A block takes a sentence, and computes in float32 at any precision.
#include "../sentences.h"
#include "block-product.cuh"
#include "fill.h"

namespace graphgroup {
namespace {

struct FirstHead {
  int queries, keys, stride, depth;  // `stride` is that of a row of weights
  Index width;
  Index queryAt, keyAt, weightsAt;  // offsets into q, into k, and into the weights

  __device__ Matrix byQuery(Values x) const { return {x.from(queryAt), width}; }
  __device__ Matrix byKey(Values x) const { return {x.from(keyAt), width}; }
  __device__ Matrix scores(Values all) const { return {all.from(weightsAt), stride}; }
  __device__ float scale() const { return 1 / sqrtf(float(depth)); }
};

// body(head), on all threads of a block. With `inTurn`, no two sentences are worked on at once.
template <typename Body>
void eachFirstHead(Ints spans, Index width, Index heads, bool inTurn, Body body) {
  std::vector<FirstHead> onHost;
  Index weightsAt = 0;
  for (Index s = 0; s < Sentences(spans).size(); s++) {
    const Sentence sentence = Sentences(spans)[s];
    onHost.push_back({sentence.queries, sentence.keys, int(sentence.weightStride()), int(width / heads), width,
                      sentence.firstQuery * width, sentence.firstKey * width, weightsAt});
    weightsAt += sentence.weightsPerHead();
  }
  Scratch scratch;
  const FirstHead* all = scratch.upload(onHost);
  const Index sentences = onHost.size(), together = inTurn ? 1 : sentences;
  for (Index first = 0; first < sentences; first += together) {
    launch<kBlock, 4>(together, 1, [=] __device__() { body(all[first + blockIdx.x]); });
  }
}

}  // namespace

void firstHeadWeights(Values q, Values k, Floats weights, Ints spans, Index width, Index heads) {
  eachFirstHead(spans, width, heads, false, [=] __device__(FirstHead head) {
    blockProduct(head.queries, head.keys, head.depth, head.byQuery(q), head.byKey(k).t(), head.scores(weights));
    const float scale = head.scale();
    for (int i = warpNumber(); i < head.queries; i += kWarps) {
      float* row = weights.data + head.weightsAt + Index(i) * head.stride;
      float largest = -INFINITY, total = 0;
      for (int j = laneNumber(); j < head.keys; j += kWarp) largest = fmaxf(largest, row[j]);
      largest = overWarp(largest, Larger());
      for (int j = laneNumber(); j < head.keys; j += kWarp) total += row[j] = expf((row[j] - largest) * scale);
      const float inverse = 1 / overWarp(total);
      for (int j = laneNumber(); j < head.stride; j += kWarp) row[j] = j < head.keys ? row[j] * inverse : 0.f;
    }
  });
}

void firstHeadWeightsBackward(Values dWeights, Values q, Values k, Floats weights, Values dq, Values dk, Ints spans,
                              Index width, Index heads) {
  Scratch scratch;
  const Floats dScores{scratch.take<float>(weights.size), weights.size};
  clear(dq);
  clear(dk);
  const bool sharesKeys = !Sentences(spans).haveKeysInOrder(k.size / width);
  eachFirstHead(spans, width, heads, sharesKeys, [=] __device__(FirstHead head) {
    const float scale = head.scale();
    for (int i = warpNumber(); i < head.queries; i += kWarps) {
      const Index first = head.weightsAt + Index(i) * head.stride, end = first + head.keys;
      float expected = 0;
      for (Index j = first + laneNumber(); j < end; j += kWarp) expected += valueAt(dWeights, j) * weights[j];
      expected = overWarp(expected);
      for (Index j = first + laneNumber(); j < end; j += kWarp) {
        dScores[j] = (valueAt(dWeights, j) - expected) * weights[j] * scale;
      }
    }
    blockProduct(head.queries, head.depth, head.keys, head.scores(dScores), head.byKey(k), head.byQuery(dq));
    blockProduct(head.keys, head.depth, head.queries, head.scores(dScores).t(), head.byQuery(q), head.byKey(dk), true);
  });
}

}  // namespace graphgroup
