// Draws words from rows of logits, by the Gumbel-max trick. src/backends/ops/sample-words.ts has the definition.
//
// Adding Gumbel noise to a logit is the same as dividing its term of the softmax by an exponential variate, which
// takes one logarithm for each word instead of two.
#include "dropout.h"
#include "kernels.h"
#include "scratch.h"
#include "top-k.h"

namespace graphgroup {
namespace {

// A word that is this far below the best, after the temperature, is never drawn. exp is right down to here.
constexpr float kLeastExponent = -80.f;
// The words of a row are tested against the k best so far in runs of this many.
constexpr Index kRunWords = 64;

// -log(1 - v) for uniform v. Unlikely words win by the smallest variates, so those keep their precision.
GG_INLINE Vec exponentialVariates(BitVec bits) {
  const Vec v = (__builtin_convertvector((IntVec)(bits >> 1), Vec) + 0.5f) * 0x1p-31f;
  // 1 - v = m * 2^n, with m between the roots of 1/2 and 2.
  const IntVec rest = (IntVec)max(1.f - v, splat(0x1p-25f));
  const IntVec n = (rest - 0x3f3504f3) >> 23;
  const Vec above = n == 0 ? -v : (Vec)(rest - n * (1 << 23)) - 1.f;
  // log m = 2 atanh((m - 1) / (m + 1))
  const Vec z = above / (above + 2.f), square = z * z;
  const Vec series = ((square * (2.f / 7) + 2.f / 5) * square + 2.f / 3) * square + 2.f;
  return __builtin_convertvector(n, Vec) * -0.693147181f - z * series;
}

// The least term that is kept, if terms are taken in falling order until their weight passes `limit`.
// It bisects on the bits of a float, which spares sorting the vocabulary. Terms lie from 0 to 1.
template <typename Weigh>
float cutoff(const float* terms, Index padded, float limit, Weigh weigh) {
  auto asFloat = [](int32_t bits) { return ((Vec)(IntVec{} + bits))[0]; };
  int32_t low = 0, high = 0x3f800001;
  Index fromLow = padded, fromHigh = 0;
  while (high - low > 1 && fromLow - fromHigh > 1) {
    const int32_t middle = low + (high - low) / 2;
    const Vec least = splat(asFloat(middle));
    Vec weights[kRunWords / kLanes] = {};
    IntVec counts{};
    for (Index run = 0; run < padded; run += kRunWords) {
      for (int v = 0; v < kRunWords / kLanes; v++) {
        const Vec term = load(terms + run + v * kLanes);
        weights[v] += term >= least ? weigh(term) : Vec{};
        counts -= term >= least;
      }
    }
    for (int v = 1; v < kRunWords / kLanes; v++) weights[0] += weights[v];
    const Index count = Index(sumOf(__builtin_convertvector(counts, Vec)));
    if (sumOf(weights[0]) > limit) {
      low = middle;
      fromLow = count;
    } else {
      high = middle;
      fromHigh = count;
    }
  }
  return asFloat(low);
}

// Takes the logits less the largest, and returns the least term of the softmax that survives pruning.
float leastKept(const float* gaps, float* terms, Index padded, Index method, float bound) {
  Vec sums{};
  for (Index i = 0; i < padded; i += kLanes) {
    const Vec term = exp(load(gaps + i));
    store(terms + i, term);
    sums += term;
  }
  if (method == kTopK) return cutoff(terms, padded, bound - 0.5f, [](Vec) { return splat(1.f); });
  if (method == kEpsilon) return std::min(1.f, bound * sumOf(sums));
  return bound < 1 ? cutoff(terms, padded, bound * sumOf(sums), [](Vec term) { return term; }) : 0.f;
}

}  // namespace

void sampleWords(Floats logits, Ints seeds, Ints banned, Floats scores, Ints words, Index width, Index k, Index method,
                 float bound, float temperature) {
  const Index padded = roundUp(width, kRunWords);
  const float sharpness = 1 / temperature;
  thread_local Scratch home;
  float *gaps = home.reserve(2 * padded), *terms = gaps + padded;
  for (Index row = 0; row < seeds.size; row++) {
    std::copy_n(logits.data + row * width, width, gaps);
    std::fill(gaps + width, gaps + padded, -INFINITY);
    for (Index i = 0; i < banned.size; i++) gaps[banned[i]] = -INFINITY;
    Vec tops = splat(-INFINITY);
    for (Index i = 0; i < padded; i += kLanes) tops = max(tops, load(gaps + i));
    const float largest = maxOf(tops);
    for (Index i = 0; i < padded; i += kLanes) store(gaps + i, load(gaps + i) - largest);
    const float least = method == kFull ? 0.f : leastKept(gaps, terms, padded, method, bound);

    const TopK best{scores.data + row * k, words.data + row * k, k};
    Vec sums{};
    for (Index run = 0; run < padded; run += kRunWords) {
      if (method != kFull && run >= k) {
        Vec top{};
        for (Index i = run; i < run + kRunWords; i += kLanes) top = max(top, load(terms + i));
        if (maxOf(top) < least) continue;
      }
      Vec top{};
      for (Index i = run; i < run + kRunWords; i += kLanes) {
        const Vec exponent = load(gaps + i) * sharpness;
        Vec noisy = exponent < kLeastExponent ? Vec{} : exp(exponent) / exponentialVariates(randomBits(seeds[row], i));
        if (method != kFull) noisy = load(terms + i) < least ? Vec{} : noisy;
        store(terms + i, noisy);
        sums += noisy;
        top = max(top, noisy);
      }
      if (run >= k && maxOf(top) <= best.least()) continue;
      for (Index i = run; i < std::min(run + kRunWords, width); i++) best.offer(i, terms[i]);
    }
    const float logTotal = std::log(sumOf(sums));
    for (Index i = 0; i < k; i++) best.values[i] = std::log(best.values[i]) - logTotal;
  }
}

}  // namespace graphgroup
