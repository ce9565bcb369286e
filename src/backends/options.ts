import { choice, count, flag, list, text, type Values } from '../config/option.js';

export const deviceOptions = {
  backend: choice(
    ['auto', 'native', 'cuda', 'tensorflow', 'cpu'],
    'auto',
    "What does the arithmetic: graphgroup's compiled code for CPUs (native) or NVIDIA GPUs (cuda), libtensorflow, or slow JavaScript (cpu). auto means native on CPUs, and on GPUs cuda if it is set up, else tensorflow. For a custom model on GPUs, tensorflow comes first",
    { own: true },
  ),
  'cpu-threads': count(0, 'CPU cores to compute on, each as one device. 0 picks a number', {
    implicit: 1,
    max: 1024,
  }),
  'cpu-affinity': list(
    text('', 'Pin each thread to one of these cores. With no value, or auto, to any allowed core', {
      pattern: [/^(auto|\d+)$/, 'auto or the number of a core'],
      implicit: 'auto',
      own: true,
    }),
  ),
  devices: list(
    text('', 'The GPUs to use, such as 0 1, or all. Ignored if cpu-threads is above 0', {
      pattern: [/^(all|\d+)$/, 'all or the number of a GPU'],
      alias: 'd',
    }),
  ),
  precision: list(
    choice(
      ['float32', 'bfloat16', 'float16'],
      'float32',
      'The number format of activations and matrix products on the cuda backend, where float32 multiplies in TF32, and of the products of training on a CPU with AMX or AVX512-BF16. float16 means bfloat16. Weights stay float32, so a second value is ignored',
    ),
    ['float32'],
    2,
  ),
  fp16: flag(false, 'The same as --precision bfloat16'),
};

/** Marian's names for 8 bits, each of which also names a layout or an instruction set that is chosen here at load. */
const MARIANS_INT8 = [
  'intgemm8',
  'intgemm8ssse3',
  'intgemm8avx2',
  'intgemm8avx512',
  'intgemm8avx512vnni',
  'packed8',
  'packed8avx2',
  'packed8avx512',
] as const;

export const gemmOptions = {
  'gemm-type': choice(
    ['float32', 'int8', ...MARIANS_INT8],
    'float32',
    "The number format of matrix products on a CPU. int8 is faster, and changes some translations. The other values are Marian's names for 8 bits, and mean int8",
    { alias: 'g' },
  ),
};

export type GemmType = Values<typeof gemmOptions>['gemm-type'];
export type DeviceOptions = Values<typeof deviceOptions>;
export type BackendName = Exclude<DeviceOptions['backend'], 'auto'>;

/** The format of the inputs of matrix products. A GPU also stores activations and their gradients in it. */
export type Precision = 'float32' | 'bfloat16';
