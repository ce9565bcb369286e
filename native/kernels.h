// Every kernel that JavaScript can call; src/backends/native/kernels.ts has their types. This folder
// has them for the CPU, and cuda/ for a GPU.
//
// Matrices are row-major. A kernel takes for granted the sizes and indices that checks.h tests.
// Gradients of weights are added to their arrays, and all other results overwrite theirs.
#pragma once

#include "span.h"

namespace graphgroup {

// In the order of ACTIVATIONS in src/backends/ops/linear.ts.
enum Activation { kNone, kRelu, kSwish, kGelu, kActivations };

// c[m, n] = a[m, k] b[k, n], where a and b may be stored transposed.
void matMul(Values a, Values b, Floats c, Index m, Index n, Index k, bool transposeA, bool transposeB);

// y = dropout(activation(x w + bias)). With `transposed`, w is [outputs, inputs].
// `preActivation` receives what the backward pass needs for swish and GELU.
void linear(Values x, Values w, Values bias, Values y, Values preActivation, Index inputs, bool transposed,
            Index activation, float dropout, uint32_t seed);
// With `addsToDx`, the gradient of x is added to what dx holds.
void linearBackward(Values dy, Values x, Values w, Values y, Values preActivation, Values dx, Floats dw, Floats dBias,
                    Index inputs, bool transposed, Index activation, float dropout, uint32_t seed, bool addsToDx);

// `spans` has four numbers a sentence: first query row, queries, first key row, keys.
// `weights` receives the softmax for the backward pass: per sentence and head, rows padded to 16.
// Only the CPU has these two. A GPU has flashAttention, in cuda/gpu-kernels.h.
void attention(Floats q, Floats k, Floats v, Floats y, Floats weights, Ints spans, Index width, Index heads,
               bool causal, float dropout, uint32_t seed);
void attentionBackward(Floats dy, Floats q, Floats k, Floats v, Floats weights, Floats dq, Floats dk, Floats dv,
                       Ints spans, Index width, Index heads, float dropout, uint32_t seed);

// The softmax weights of the first head alone, laid out as `attention` lays out those of one head.
void firstHeadWeights(Values q, Values k, Floats weights, Ints spans, Index width, Index heads);
void firstHeadWeightsBackward(Values dWeights, Values q, Values k, Floats weights, Values dq, Values dk, Ints spans,
                              Index width, Index heads);

// loss = -sum(weights * log(x[indices] + epsilon))
void pickedLogLoss(Values x, Ints indices, HostFloats weights, Floats loss, float epsilon);
void pickedLogLossBackward(float dy, Values x, Ints indices, HostFloats weights, Values dx, float epsilon);

// Along each sentence, y[t] = g * y[t - 1] + (1 - g) * x[t], where g = sigmoid(gates[t]).
// `initial` has a row for each sentence, and defaults to zeros.
void gatedScan(Values x, Values gates, Values initial, Values y, Ints lengths, Index width);
void gatedScanBackward(Values dy, Values x, Values gates, Values initial, Values y, Values dx, Values dGates,
                       Values dInitial, Ints lengths, Index width);

// y = x where `signs` is positive, and 0 elsewhere. With x as its own signs that is ReLU.
void keepPositive(Values x, Values signs, Values y);

// y = norm(dropout(x) + residual). The residual is optional, and with no scale nothing is normalised.
// For the backward pass, `normalized` receives the rows before scale and bias, and `inverses` their inverse deviations.
void addNorm(Values x, Values residual, Values scale, Values bias, Values y, Values normalized, Floats inverses,
             Index width, bool centered, float epsilon, float dropout, uint32_t seed);
void addNormBackward(Values dy, Values scale, Values normalized, Floats inverses, Values dx, Values dResidual,
                     Floats dScale, Floats dBias, Index width, bool centered, float dropout, uint32_t seed);

// y[i] = scale * table[ids[i]] + signal[positions[i]]. The id -1 stands for a row of zeros.
void embed(Values table, Ints ids, HostFloats signal, Ints positions, Values y, Index width, float scale);
void embedBackward(Values dy, Ints ids, Floats dTable, Index width, float scale);

// costs[i] is the label-smoothed cross-entropy of softmax(x[i] w' + bias) against labels[i].
// When dx is given, dx, dw and dBias are overwritten with the gradients of the costs' weighted sum.
// With a `divergence` above 0, rows 2i and 2i + 1 are twins, and each one's cost has that times KL(own || twin's)
// added.
void outputLoss(Values x, Values w, Values bias, Ints labels, HostFloats labelWeights, Floats costs, Values dx,
                Floats dw, Floats dBias, Index width, float smoothing, float divergence);

// The weights default to ones.
void weightedSum(Floats x, HostFloats weights, Floats total);

// The k most probable words of softmax(x[i] w' + bias), in falling order.
void bestWords(Values x, Values w, Values bias, Floats logProbabilities, Ints words, Index width, Index k);

// In the order of SAMPLING_METHODS in src/backends/sampling.ts.
enum SamplingMethod { kFull, kTopK, kNucleus, kEpsilon, kSamplingMethods };
// The k best words of each row after pruning, the temperature and Gumbel noise from the row's seed, in falling order,
// with their noisy log-probabilities. Only the CPU has it.
void sampleWords(Floats logits, Ints seeds, Ints banned, Floats scores, Ints words, Index width, Index k, Index method,
                 float bound, float temperature);

void logSumExp(Values x, Floats y, Index width);
// The k largest values of each row in falling order; of equal ones, the first.
void topK(Values x, Floats values, Ints indices, Index width, Index k);

// y = aScale * a + bScale * b. y may be a or b, and b may be left out.
void combine(Values a, float aScale, Values b, float bScale, Values y);
// Copies row rows[i] of x, or with no `rows` row i, into row i of y from column `offset` on.
void copyRows(Values x, Ints rows, Values y, Index xWidth, Index yWidth, Index offset);

// V8 copies shared memory word by word, at a third of this speed.
void copy(Floats to, Floats from);
// Moves a gradient into an accumulator, and leaves zeros behind.
void addAndClear(Floats accumulator, Floats gradient);
double sumOfSquares(Floats x);

// Only the CPU has these two. The second rounds to multiples of scale / levels, up to the scale. `to` may be `from`.
double largestMagnitude(Floats x);
void roundToLevels(Floats from, Floats to, float scale, float levels);

// Every update rule's kernel begins with these: see ShardArrays and StepSettings in src/optimizers/update-rule.ts.
#define GG_STEP_PARAMETERS                                                                                            \
  Floats weights, Floats gradient, Floats average, Floats snapshot, float gradientScale, float rate, float smoothing, \
      float lookahead
#define GG_STEP_ARGUMENTS weights, gradient, average, snapshot, gradientScale, rate, smoothing, lookahead

void sgdStep(GG_STEP_PARAMETERS);
void adagradStep(GG_STEP_PARAMETERS, Floats squares, float epsilon);
void adamStep(GG_STEP_PARAMETERS, Floats momentum, Floats squares, float beta1, float beta2, float epsilon,
              float weightDecay, float correction1, float correction2, uint32_t seed);
void momentumStep(GG_STEP_PARAMETERS, Floats momentum, float beta, bool isNesterov);
// With `mean` it is centered.
void rmspropStep(GG_STEP_PARAMETERS, Floats momentum, Floats squares, Floats mean, float rho, float beta, float epsilon,
                 float floor);
void adamaxStep(GG_STEP_PARAMETERS, Floats momentum, Floats peaks, float beta1, float beta2, float epsilon,
                float scale);
void adadeltaStep(GG_STEP_PARAMETERS, Floats squares, Floats stepSquares, float rho, float epsilon);
// The arrays hold one matrix, and then its padding.
void muonStep(GG_STEP_PARAMETERS, Floats momentum, Index rows, Index columns, float beta, float scale,
              float weightDecay);

// What multiplies in bfloat16 on a CPU. src/backends/native/bfloat16.ts has the same order.
enum Bfloat16Unit { kNoUnit, kEmulated, kAvx512Bf16, kAmx };
bool hasBfloat16Unit(Index unit);
// For this thread's calls of matMul, linear, linearBackward, outputLoss and bestWords.
void useBfloat16Unit(Index unit);

// clang-format off
#define GG_EACH_KERNEL(DO) \
  DO(matMul) DO(linear) DO(linearBackward) \
  DO(firstHeadWeights) DO(firstHeadWeightsBackward) DO(gatedScan) DO(gatedScanBackward) DO(keepPositive) \
  DO(addNorm) DO(addNormBackward) DO(embed) DO(embedBackward) DO(outputLoss) \
  DO(bestWords) DO(logSumExp) DO(topK) DO(combine) DO(copyRows) \
  DO(copy) DO(addAndClear) DO(sumOfSquares) DO(sgdStep) DO(adagradStep) DO(adamStep) DO(muonStep) \
  DO(momentumStep) DO(rmspropStep) DO(adamaxStep) DO(adadeltaStep) \
  DO(weightedSum) DO(pickedLogLoss) DO(pickedLogLossBackward)
#define GG_EACH_CPU_KERNEL(DO) DO(attention) DO(attentionBackward) DO(sampleWords) DO(largestMagnitude) DO(roundToLevels)
// clang-format on

}  // namespace graphgroup
