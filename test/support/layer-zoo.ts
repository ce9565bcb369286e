// Each kind of layer that tfjs has, with settings that are not its defaults.
import {
  constraints,
  input,
  layers as l,
  model,
  regularizers,
  sequential,
} from '@tensorflow/tfjs-layers';

const l2 = () => regularizers.l2({ l2: 0.03 });
const [VECTOR, SERIES, IMAGE, VOLUME] = [[6], [5, 4], [6, 6, 2], [4, 4, 4, 2]];
const recurrent = () => ({
  units: 3,
  activation: 'sigmoid',
  useBias: false,
  kernelRegularizer: l2(),
  recurrentRegularizer: l2(),
  dropout: 0.1,
  recurrentDropout: 0.2,
});
const sequence = { returnSequences: true, goBackwards: true };
const window = { strides: 2, padding: 'same' };
const convolving = () => ({ filters: 3, kernelSize: 2, activation: 'tanh', biasRegularizer: l2() });

function through(shape, connect) {
  const x = input({ shape });
  return model({ inputs: x, outputs: connect(x) });
}
const alone = (shape, make) => () => through(shape, (x) => make().apply(x));
const merged = (make) => () =>
  through(SERIES, (x) => make().apply([x, l.dense({ units: 4 }).apply(x)]));

// prettier-ignore
export const layerZoo = {
  elu: alone(VECTOR, () => l.elu({ alpha: 1 })),
  reLU: alone(VECTOR, () => l.reLU({ maxValue: 0.2 })),
  leakyReLU: alone(VECTOR, () => l.leakyReLU({ alpha: 0.7 })),
  prelu: alone(SERIES, () => l.prelu({ sharedAxes: [1], alphaRegularizer: l2() })),
  softmax: alone(SERIES, () => l.softmax({ axis: 2 })),
  thresholdedReLU: alone(VECTOR, () => l.thresholdedReLU({ theta: 0.3 })),
  activation: alone(VECTOR, () => l.activation({ activation: 'swish' })),
  gelu: alone(VECTOR, () => l.dense({ units: 2, activation: 'gelu_new' })),
  dense: alone(VECTOR, () => l.dense({ units: 2, useBias: false, activation: 'hardSigmoid', kernelRegularizer: regularizers.l1({ l1: 0.2 }), kernelConstraint: constraints.nonNeg() })),
  conv1d: alone(SERIES, () => l.conv1d({ ...convolving(), dilationRate: 2 })),
  conv2d: alone(IMAGE, () => l.conv2d({ ...convolving(), ...window, dataFormat: 'channelsFirst' })),
  conv2dTranspose: alone(IMAGE, () => l.conv2dTranspose({ ...convolving(), ...window })),
  conv3d: alone(VOLUME, () => l.conv3d({ ...convolving(), ...window })),
  separableConv2d: alone(IMAGE, () => l.separableConv2d({ ...convolving(), depthMultiplier: 2, depthwiseRegularizer: l2(), pointwiseRegularizer: l2() })),
  depthwiseConv2d: alone(IMAGE, () => l.depthwiseConv2d({ kernelSize: 2, ...window, depthMultiplier: 2, depthwiseRegularizer: l2() })),
  cropping2D: alone(IMAGE, () => l.cropping2D({ cropping: [[1, 0], [1, 2]] })),
  upSampling2d: alone(IMAGE, () => l.upSampling2d({ size: [2, 3], interpolation: 'bilinear' })),
  zeroPadding2d: alone(IMAGE, () => l.zeroPadding2d({ padding: [[1, 0], [1, 2]] })),
  dropout: alone(SERIES, () => l.dropout({ rate: 0.3, noiseShape: [null, 1, 4], seed: 3 })),
  spatialDropout1d: alone(SERIES, () => l.spatialDropout1d({ rate: 0.3 })),
  gaussianNoise: alone(VECTOR, () => l.gaussianNoise({ stddev: 0.3 })),
  gaussianDropout: alone(VECTOR, () => l.gaussianDropout({ rate: 0.3 })),
  alphaDropout: alone(SERIES, () => l.alphaDropout({ rate: 0.3, noiseShape: [1, 1, 4] })),
  flatten: alone(IMAGE, () => l.flatten({ dataFormat: 'channelsFirst' })),
  repeatVector: alone(VECTOR, () => l.repeatVector({ n: 2 })),
  reshape: alone(SERIES, () => l.reshape({ targetShape: [-1, 2] })),
  permute: alone(SERIES, () => l.permute({ dims: [2, 1] })),
  masking: alone(SERIES, () => l.masking({ maskValue: 1 })),
  rescaling: alone(VECTOR, () => l.rescaling({ scale: 3, offset: 1 })),
  centerCrop: alone(IMAGE, () => l.centerCrop({ height: 3, width: 2 })),
  embedding: alone(VECTOR, () => l.embedding({ inputDim: 3, outputDim: 2, maskZero: true, embeddingsRegularizer: l2() })),
  batchNormalization: alone(SERIES, () => l.batchNormalization({ axis: 1, momentum: 0.5, epsilon: 0.1, gammaRegularizer: l2() })),
  layerNormalization: alone(SERIES, () => l.layerNormalization({ axis: [1, 2], epsilon: 0.1, betaRegularizer: l2() })),
  averagePooling1d: alone(SERIES, () => l.averagePooling1d({ poolSize: 3, ...window })),
  maxPooling2d: alone(IMAGE, () => l.maxPooling2d({ poolSize: [2, 3], ...window, dataFormat: 'channelsFirst' })),
  averagePooling3d: alone(VOLUME, () => l.averagePooling3d({ poolSize: 3, ...window })),
  globalMaxPooling1d: alone(SERIES, () => l.globalMaxPooling1d({})),
  globalAveragePooling2d: alone(IMAGE, () => l.globalAveragePooling2d({ dataFormat: 'channelsFirst' })),
  add: merged(() => l.add()),
  maximum: merged(() => l.maximum()),
  concatenate: merged(() => l.concatenate({ axis: 1 })),
  dot: merged(() => l.dot({ axes: 1, normalize: true })),
  simpleRNN: alone(SERIES, () => l.simpleRNN({ ...recurrent(), ...sequence })),
  gru: alone(SERIES, () => l.gru({ ...recurrent(), ...sequence, recurrentActivation: 'sigmoid', implementation: 2 })),
  lstm: alone(SERIES, () => l.lstm({ ...recurrent(), ...sequence, recurrentActivation: 'sigmoid', unitForgetBias: true })),
  'stacked cells': alone(SERIES, () => l.rnn({ cell: [l.lstmCell(recurrent()), l.gruCell(recurrent())], ...sequence })),
  'one cell': alone(SERIES, () => l.rnn({ cell: l.gruCell(recurrent()) })),
  convLstm2d: alone(VOLUME, () => l.convLstm2d({ filters: 2, kernelSize: 2, padding: 'same', recurrentActivation: 'sigmoid' })),
  bidirectional: alone(SERIES, () => l.bidirectional({ layer: l.lstm({ ...recurrent(), returnSequences: true }), mergeMode: 'mul' })),
  timeDistributed: alone(SERIES, () => l.timeDistributed({ layer: l.dense({ units: 2, activation: 'relu' }) })),
  'a model at each step': alone(SERIES, () => l.timeDistributed({ layer: sequential({ layers: [l.dense({ inputShape: [4], units: 2 })] }) })),
  sequential: () => sequential({ layers: [l.dense({ inputShape: VECTOR, units: 3 }), l.dense({ units: 2 })] }),
  'an inner model, used twice': () => {
    const inner = sequential({ layers: [l.dense({ inputShape: VECTOR, units: 6 }), l.dense({ units: 6 })] });
    return through(VECTOR, (x) => inner.apply(inner.apply(x)));
  },
  'a Sequential in a Sequential': () => sequential({
    layers: [sequential({ layers: [l.dense({ inputShape: VECTOR, units: 4 })] }), l.dense({ units: 2 })],
  }),
  'a layer that two inner models share': () => {
    const shared = l.dense({ units: 6 });
    const [first, second] = [0, 1].map(() => through(VECTOR, (x) => shared.apply(x)));
    return through(VECTOR, (x) => second.apply(first.apply(x)));
  },
  'an encoder whose state starts a decoder': () => through(SERIES, (x) => {
    const [, ...initialState] = l.lstm({ units: 3, returnState: true }).apply(x);
    return l.lstm({ units: 3, returnSequences: true }).apply(x, { initialState });
  }),
};
