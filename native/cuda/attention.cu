// Attention whose scores stay in registers, as in FlashAttention. Sentences are short, so a single warp takes a tile of
// 16 queries or keys of one head, and goes through the tiles of the other kind. Each row of a result is written by one
// warp, once. A head that is deeper than a Mix has several warps, which each compute the same scores.
#include "../sentences.h"
#include "elements.cuh"
#include "gpu-kernels.h"
#include "tiles.cuh"

namespace graphgroup {
namespace {

// Rows of all heads, which may be some of the columns of a wider matrix.
struct HeadRows {
  Values values;
  int stride;
};

struct Projections {
  HeadRows q, k, v;
};

Projections projectionsOf(Values q, Values k, Values v, Index width) {
  const int one = int(width), two = 2 * one, three = 3 * one;
  if (!k) return {{q, three}, {q.from(width), three}, {q.from(2 * width), three}};
  if (!v) return {{q, one}, {k, two}, {k.from(width), two}};
  return {{q, one}, {k, one}, {v, one}};
}

struct PlacedSentence : Sentence {
  // Dropout masks are indexed as the CPU lays out its weights, and only the low 32 bits of an index count.
  uint32_t firstWeight, stride;
};

// What one warp works on: some columns of a head, in one of the tiles of a sentence.
struct Share {
  int sentence, head, left, tile;
};

struct Attention {
  Projections x;
  HeadRows y;
  Floats logSums;
  const PlacedSentence* sentences;          // on the GPU
  int sentenceCount, queryTiles, keyTiles;  // the tiles are those of the longest sentences
  int heads, depth;
  bool causal;
  float scale;
  DropoutMask mask;

  // The rows from `first` on, but none from `end` on.
  __device__ Tile tileOf(const HeadRows& rows, int head, int first, int end) const {
    const int count = end - first < kTileRows ? end - first : kTileRows;
    return {rows.values.from(Index(first) * rows.stride + head * depth), rows.stride, count, depth};
  }
  __device__ Tile byQuery(const HeadRows& rows, const Sentence& sentence, int head, int query) const {
    return tileOf(rows, head, sentence.firstQuery + query, sentence.firstQuery + sentence.queries);
  }
  __device__ Tile byKey(const HeadRows& rows, const Sentence& sentence, int head, int key) const {
    return tileOf(rows, head, sentence.firstKey + key, sentence.firstKey + sentence.keys);
  }

  // Queries and keys are counted within their sentence.
  __device__ bool sees(const Sentence& sentence, int query, int key) const {
    return query < sentence.queries && key >= 0 && key < sentence.keys && (!causal || key <= query);
  }
  // How many keys the tile of queries from `top` on can see.
  __device__ int keysOfTile(const Sentence& sentence, int top) const {
    return causal && top + kTileRows < sentence.keys ? top + kTileRows : sentence.keys;
  }
  // What dropout multiplies a weight by.
  __device__ float kept(const PlacedSentence& sentence, int head, int query, int key) const {
    return mask.apply(1.f, sentence.firstWeight + (uint32_t(head) * sentence.queries + query) * sentence.stride + key);
  }
  __device__ Index logSumIndex(const Sentence& sentence, int head, int query) const {
    return Index(sentence.firstQuery + query) * heads + head;
  }
  __device__ float logSumOf(const Sentence& sentence, int head, int query) const {
    return query < sentence.queries ? logSums[logSumIndex(sentence, head, query)] : 0.f;
  }
};

Attention attentionOf(Scratch& scratch, Projections x, Values y, Floats logSums, Ints spans, Index width, Index heads,
                      bool causal, DropoutMask mask) {
  std::vector<PlacedSentence> placed(Sentences(spans).size());
  Index firstWeight = 0;
  int32_t queries = 0, keys = 0;
  for (size_t s = 0; s < placed.size(); s++) {
    const Sentence sentence = Sentences(spans)[s];
    placed[s] = {sentence, uint32_t(firstWeight), uint32_t(sentence.weightStride())};
    firstWeight += heads * sentence.weightsPerHead();
    queries = std::max(queries, sentence.queries);
    keys = std::max(keys, sentence.keys);
  }
  const int depth = int(width / heads);
  return {x,
          {y, int(width)},
          logSums,
          scratch.upload(placed),
          int(placed.size()),
          int(partsOf(queries, kTileRows)),
          int(partsOf(keys, kTileRows)),
          int(heads),
          depth,
          causal,
          1 / std::sqrt(float(depth)),
          mask};
}

// body(share), on all lanes of a warp. Warps that read the same rows are neighbours, and so share them in the cache.
template <int Resident, typename Body>
void eachShare(const Attention& all, Index sentences, Index tilesOfEach, Body body) {
  const unsigned tiles = unsigned(tilesOfEach), mixes = unsigned(partsOf(all.depth, kMixColumns)), heads = all.heads;
  const Index shares = sentences * heads * mixes * tiles;
  require(shares <= UINT32_MAX, "an array is too large for one kernel");
  eachRow<Resident>(shares, [=] __device__(Index index) {
    const unsigned mix = unsigned(index) / tiles, head = mix / mixes;
    body(Share{int(head / heads), int(head % heads), int(mix % mixes) * kMixColumns, int(unsigned(index) % tiles)});
  });
}

template <bool Dense>
void attend(Attention all) {
  eachShare<Dense ? 4 : 3>(all, all.sentenceCount, all.queryTiles, [=] __device__(Share share) {
    const PlacedSentence sentence = all.sentences[share.sentence];
    const int head = share.head, top = share.tile * kTileRows;
    if (top >= sentence.queries) return;
    const Tile queries = all.byQuery(all.x.q, sentence, head, top);
    // The least finite float, so that a hidden score gives a term of 0. `total` is the lane's part of each row's.
    float largest[2] = {-3.4028234e38f, -3.4028234e38f}, total[2] = {};
    Mix mix{};
    for (int key = 0; key < all.keysOfTile(sentence, top); key += kTileRows) {
      Square weights = dotsOf<Dense>(queries, all.byKey(all.x.k, sentence, head, key));
      float ofTile[2] = {-INFINITY, -INFINITY};
      eachOfSquare([&](int half, int i) {
        const bool isSeen = all.sees(sentence, top + ownRow(half), key + Square::columnOf(i));
        weights.at(half, i) = isSeen ? weights.at(half, i) * (all.scale * kLog2E) : -INFINITY;
        ofTile[half] = fmaxf(ofTile[half], weights.at(half, i));
      });
      GG_UNROLL
      for (int half = 0; half < 2; half++) {
        const float raised = fmaxf(largest[half], overGroup(ofTile[half], Larger()));
        const float decay = exp2f(largest[half] - raised);
        largest[half] = raised;
        total[half] *= decay;
        mix.scaleRow(half, decay);
      }
      eachOfSquare([&](int half, int i) {
        const float term = exp2f(weights.at(half, i) - largest[half]);
        total[half] += term;
        weights.at(half, i) = term * all.kept(sentence, head, top + ownRow(half), key + Square::columnOf(i));
      });
      addMix<Dense>(mix, weights, all.byKey(all.x.v, sentence, head, key), share.left);
    }
    GG_UNROLL
    for (int half = 0; half < 2; half++) {
      const float sum = overGroup(total[half]);
      mix.scaleRow(half, 1 / sum);
      if (all.logSums && share.left == 0 && memberNumber() == 0 && ownRow(half) < queries.rows) {
        all.logSums[all.logSumIndex(sentence, head, top + ownRow(half))] = largest[half] + log2f(sum);
      }
    }
    mix.store<Dense>(all.byQuery(all.y, sentence, head, top), share.left);
  });
}

struct AttentionGradients {
  HeadRows dy;
  Projections dx;
};

// What the backward pass needs of a query's whole row of weights.
struct RowTotals {
  float logSum;
  // The sum of the weights times their gradients, which equals y . dy.
  float expected;
};

// A weight after dropout, and the gradient of the dot product that it was made from.
struct Recomputed {
  float weight, dDot;
};

__device__ Recomputed recompute(const Attention& all, const PlacedSentence& sentence, int head, int query, int key,
                                RowTotals row, float dot, float dWeight) {
  const float weight = all.sees(sentence, query, key) ? exp2f(dot * (all.scale * kLog2E) - row.logSum) : 0.f;
  const float kept = all.kept(sentence, head, query, key);
  return {weight * kept, weight * (dWeight * kept - row.expected) * all.scale};
}

template <bool Dense>
__device__ __forceinline__ void backToQueries(const Attention& all, const AttentionGradients& d, Share share) {
  const PlacedSentence sentence = all.sentences[share.sentence];
  const int head = share.head, top = share.tile * kTileRows;
  if (top >= sentence.queries) return;
  const Tile queries = all.byQuery(all.x.q, sentence, head, top), dy = all.byQuery(d.dy, sentence, head, top);
  RowTotals rows[2];
  GG_UNROLL
  for (int half = 0; half < 2; half++) {
    rows[half] = {all.logSumOf(sentence, head, top + ownRow(half)),
                  dotOfOwnRow<Dense>(dy, all.byQuery(all.y, sentence, head, top), half)};
  }
  Mix dq{};
  for (int key = 0; key < all.keysOfTile(sentence, top); key += kTileRows) {
    const Tile keys = all.byKey(all.x.k, sentence, head, key);
    const Square dots = dotsOf<Dense>(queries, keys);
    Square gradients = dotsOf<Dense>(dy, all.byKey(all.x.v, sentence, head, key));
    eachOfSquare([&](int half, int i) {
      gradients.at(half, i) = recompute(all, sentence, head, top + ownRow(half), key + Square::columnOf(i), rows[half],
                                        dots.at(half, i), gradients.at(half, i))
                                  .dDot;
    });
    addMix<Dense>(dq, gradients, keys, share.left);
  }
  dq.store<Dense>(all.byQuery(d.dx.q, sentence, head, top), share.left);
}

struct Range {
  int first, end;
};

// For the first tile of `keyRows`, sums over the queries of `sentences`. Here a Square has a row for each key.
template <bool Dense>
__device__ __forceinline__ void backToKeys(const Attention& all, const AttentionGradients& d, Share share,
                                           Range keyRows, Range sentences) {
  if (keyRows.first >= keyRows.end) return;
  const int head = share.head;
  auto tileOf = [&](const HeadRows& rows) { return all.tileOf(rows, head, keyRows.first, keyRows.end); };
  Mix dk{}, dv{};
  for (int s = sentences.first; s < sentences.end; s++) {
    const PlacedSentence sentence = all.sentences[s];
    const int key = keyRows.first - sentence.firstKey;
    if (key <= -kTileRows || key >= sentence.keys) continue;
    for (int top = all.causal && key > 0 ? key : 0; top < sentence.queries; top += kTileRows) {
      const Tile queries = all.byQuery(all.x.q, sentence, head, top), dy = all.byQuery(d.dy, sentence, head, top);
      const Tile y = all.byQuery(all.y, sentence, head, top);
      const float expected[2] = {dotOfOwnRow<Dense>(dy, y, 0), dotOfOwnRow<Dense>(dy, y, 1)};
      Square weights = dotsOf<Dense>(tileOf(all.x.k), queries);
      // Two Mixes leave registers for only one strip, and dy is in the cache by now.
      Square gradients = dotsOf<Dense, 1>(tileOf(all.x.v), dy);
      RowTotals rows[4];
      GG_UNROLL
      for (int i = 0; i < 4; i++) {
        const int query = Square::columnOf(i);
        rows[i] = {all.logSumOf(sentence, head, top + query), ofGroup(expected[i / 2], query % 8)};
      }
      eachOfSquare([&](int half, int i) {
        const Recomputed one = recompute(all, sentence, head, top + Square::columnOf(i), key + ownRow(half), rows[i],
                                         weights.at(half, i), gradients.at(half, i));
        weights.at(half, i) = one.weight;
        gradients.at(half, i) = one.dDot;
      });
      addMix<Dense>(dv, weights, dy, share.left);
      addMix<Dense>(dk, gradients, queries, share.left);
    }
  }
  dk.store<Dense>(tileOf(d.dx.k), share.left);
  dv.store<Dense>(tileOf(d.dx.v), share.left);
}

// If each key belongs to one sentence, the tiles of a sentence's keys follow those of its queries. Otherwise all keys
// are cut into tiles regardless of sentences, each of which looks for its queries in all of them. Those tiles come
// last.
template <bool Dense>
void attendBackward(Attention all, AttentionGradients d, int keyRows, bool sharesKeys) {
  const int tiles = std::max(1, all.queryTiles + (sharesKeys ? 0 : all.keyTiles));
  const Index extra = sharesKeys ? partsOf(keyRows, tiles * kTileRows) : 0;
  eachShare<Dense ? 3 : 2>(all, all.sentenceCount + extra, tiles, [=] __device__(Share share) {
    Range keys, sentences;
    if (share.sentence >= all.sentenceCount) {
      keys = {((share.sentence - all.sentenceCount) * tiles + share.tile) * kTileRows, keyRows};
      sentences = {0, all.sentenceCount};
    } else if (share.tile >= all.queryTiles) {
      const Sentence own = all.sentences[share.sentence];
      keys = {own.firstKey + (share.tile - all.queryTiles) * kTileRows, own.firstKey + own.keys};
      sentences = {share.sentence, share.sentence + 1};
    } else {
      return backToQueries<Dense>(all, d, share);
    }
    backToKeys<Dense>(all, d, share, keys, sentences);
  });
}

}  // namespace

void flashAttention(Values q, Values k, Values v, Values y, Floats logSums, Ints spans, Index width, Index heads,
                    bool causal, float dropout, uint32_t seed) {
  Scratch scratch;
  const Attention all = attentionOf(scratch, projectionsOf(q, k, v, width), y, logSums, spans, width, heads, causal,
                                    dropoutMask(dropout, seed));
  const auto forward = areDense(all.depth, {q, k, v, y}) ? attend<true> : attend<false>;
  forward(all);
}

void flashAttentionBackward(Values dy, Values q, Values k, Values v, Values y, Floats logSums, Values dq, Values dk,
                            Values dv, Ints spans, Index width, Index heads, bool causal, float dropout,
                            uint32_t seed) {
  Scratch scratch;
  const Attention all = attentionOf(scratch, projectionsOf(q, k, v, width), y, logSums, spans, width, heads, causal,
                                    dropoutMask(dropout, seed));
  const int keyRows = int((k ? k.size : q.size) / all.x.k.stride);
  const auto backward =
      areDense(all.depth, {dy, q, k, v, y, dq, dk, dv}) ? attendBackward<true> : attendBackward<false>;
  backward(all, {{dy, int(width)}, projectionsOf(dq, dk, dv, width)}, keyRows,
           !Sentences(spans).haveKeysInOrder(keyRows));
}

}  // namespace graphgroup
