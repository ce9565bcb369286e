// Attention one query at a time, with keys and values read where they lie.
#include "prepared-kernels.h"
#include "scratch.h"
#include "sentences.h"

namespace graphgroup {
namespace {

template <size_t Odd, size_t... Lane>
GG_INLINE Vec everyOther(Vec a, Vec b, std::index_sequence<Lane...>) {
  return Vec{(Lane % 4 < 2 ? a : b)[Lane / 4 * 4 + Lane % 2 * 2 + Odd]...};
}

template <size_t Odd, size_t... Lane>
GG_INLINE Vec everyOtherFour(Vec a, Vec b, std::index_sequence<Lane...>) {
  return Vec{(Lane < kLanes / 2 ? a : b)[(Lane / 4 * 8 + Odd * 4 + Lane % 4) % kLanes]...};
}

// Lane i is the sum of the lanes of parts[i]. The first two rounds stay within fours of lanes, where shuffles are fast.
GG_INLINE Vec sumsOf(Vec (&parts)[kLanes]) {
  constexpr auto kAll = std::make_index_sequence<kLanes>{};
#pragma GCC unroll 4
  for (int count = kLanes / 2; count > 0; count /= 2) {
#pragma GCC unroll 8
    for (int i = 0; i < count; i++) {
      const Vec a = parts[2 * i], b = parts[2 * i + 1];
      parts[i] = count >= kLanes / 4 ? everyOther<0>(a, b, kAll) + everyOther<1>(a, b, kAll)
                                     : everyOtherFour<0>(a, b, kAll) + everyOtherFour<1>(a, b, kAll);
    }
  }
  return parts[0];
}

// The rows that one query attends to.
struct Attended {
  const float *k, *v;
  const int32_t* rows;
  Index first, count, width;

  Index at(Index key) const { return (rows ? rows[first + key] : first + key) * width; }
};

// Draws the rows of the next sentence into the cache, a part at a time. Between two steps of a search they have left
// it.
class NextRows {
 public:
  NextRows(const Attended& rows, Index parts) : rows_(rows), atOnce_((rows.count + parts - 1) / parts) {}

  GG_INLINE void fetchPart() {
    for (const Index end = std::min(rows_.count, done_ + atOnce_); done_ < end; done_++) {
      for (Index at = rows_.at(done_), last = at + rows_.width; at < last; at += 16) {
        __builtin_prefetch(rows_.k + at, 0, 2);
        __builtin_prefetch(rows_.v + at, 0, 2);
      }
    }
  }

 private:
  Attended rows_;
  Index atOnce_, done_ = 0;
};

// scores[head, key], in rows of `stride`. Keys past the last repeat it.
void scoreKeys(const float* query, const Attended& keys, Index depth, float* scores, Index stride, NextRows& next) {
  for (Index j = 0; j < keys.count; j += kLanes) {
    Index at[kLanes];
    for (int lane = 0; lane < kLanes; lane++) at[lane] = keys.at(std::min(j + lane, keys.count - 1));
    float* out = scores + j;
    for (Index column = 0; column < keys.width; column += depth, out += stride) {
      Vec parts[kLanes] = {};
      eachVec(depth, [&](Index i, auto lanes) __attribute__((always_inline)) {
        const Vec part = lanes.load(query + column + i);
#pragma GCC unroll 16
        for (int lane = 0; lane < kLanes; lane++) parts[lane] += part * lanes.load(keys.k + column + i + at[lane]);
      });
      next.fetchPart();
      store(out, sumsOf(parts));
    }
  }
}

// Leaves the terms of the softmax, and returns 1 over their sum.
GG_INLINE float exponentiate(float* scores, Index count, float scale) {
  Vec largest = load(scores), total{};
  for (Index j = kLanes; j < count; j += kLanes) largest = max(largest, load(scores + j));
  const float top = maxOf(largest);
  for (Index j = 0; j < count; j += kLanes) {
    const Vec terms = laneNumbers() < int32_t(count - j) ? exp((load(scores + j) - top) * scale) : Vec{};
    store(scores + j, terms);
    total += terms;
  }
  return 1 / sumOf(total);
}

template <int Vecs, typename Lanes>
GG_INLINE void mixValues(const Attended& keys, const float* terms, float factor, Index column, float* y, Lanes lanes) {
  Vec sums[Vecs] = {};
  for (Index j = 0; j < keys.count; j++) {
    const float* value = keys.v + keys.at(j) + column;
#pragma GCC unroll 8
    for (int i = 0; i < Vecs; i++) sums[i] += terms[j] * lanes.load(value + i * kLanes);
  }
#pragma GCC unroll 8
  for (int i = 0; i < Vecs; i++) lanes.store(y + column + i * kLanes, sums[i] * factor);
}

}  // namespace

void stepAttention(Floats q, Floats k, Floats v, Floats y, Ints spans, Ints keyRows, Index width, Index heads) {
  constexpr Index kWide = 32;
  const Sentences sentences(spans);
  const Index depth = width / heads, wide = depth / kWide * kWide;
  const float scale = 1 / std::sqrt(float(depth));
  thread_local Scratch home;
  for (Index s = 0; s < sentences.size(); s++) {
    const Sentence sentence = sentences[s];
    const Attended keys{k.data, v.data, keyRows.data, sentence.firstKey, sentence.keys, width};
    const Sentence following = s + 1 < sentences.size() ? sentences[s + 1] : Sentence{};
    NextRows next({k.data, v.data, keyRows.data, following.firstKey, following.keys, width},
                  sentence.queries * heads * (roundUp(keys.count, kLanes) / kLanes + 2));
    const Index stride = sentence.weightStride();
    float *scores = home.reserve(heads * (stride + 1)), *factors = scores + heads * stride;
    for (Index row = sentence.firstQuery; row < sentence.firstQuery + sentence.queries; row++) {
      scoreKeys(q.data + row * width, keys, depth, scores, stride, next);
      for (Index head = 0; head < heads; head++) {
        next.fetchPart();
        factors[head] = exponentiate(scores + head * stride, keys.count, scale);
      }
      for (Index head = 0; head < heads; head++) {
        next.fetchPart();
        const float* terms = scores + head * stride;
        float* out = y.data + row * width;
        for (Index i = 0; i < wide; i += kWide)
          mixValues<kWide / kLanes>(keys, terms, factors[head], head * depth + i, out, Whole{});
        eachVec(depth - wide, [&](Index i, auto lanes) {
          mixValues<1>(keys, terms, factors[head], head * depth + wide + i, out, lanes);
        });
      }
    }
  }
}

}  // namespace graphgroup
