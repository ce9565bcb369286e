// Matrix products at the shapes of the models, beside PyTorch's on one core.
import { execFileSync, spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { alignedFloats, nativeKernels } from '#dist/backends/native/addon.js';
import { type Comparison, compare, type Sample } from './comparison.js';

/** The tokens of one job. */
const ROWS = 530;
const WORDS = 9710;
/** The inputs and outputs of each kind of layer in Transformer-Tiny and -base. */
// prettier-ignore
const LAYERS = [[128, 128], [128, 256], [256, 128], [128, WORDS], [512, 512], [512, 2048], [2048, 512], [512, WORDS]];
const ROUNDS = 7;

type Shape = [m: number, n: number, k: number, transposeA: boolean, transposeB: boolean];

/** A layer's forward product, and those for the gradients of its input and its weights. */
function shapesOf([inputs, outputs]: number[]): Shape[] {
  return [
    [ROWS, outputs, inputs, false, false],
    [ROWS, inputs, outputs, false, true],
    [inputs, outputs, ROWS, true, false],
  ];
}

function ourSeconds(shape: Shape, repeats: number): number {
  const [m, n, k] = shape;
  const [a, b, c] = [m * k, k * n, m * n].map((size) => alignedFloats(size).fill(0.5));
  const multiply = (): void => nativeKernels().addon!.matMul(a, b, c, ...shape);
  multiply();
  const began = performance.now();
  for (let i = 0; i < repeats; i++) multiply();
  return (performance.now() - began) / 1000;
}

function geometricMean(values: number[]): number {
  return Math.exp(values.reduce((total, value) => total + Math.log(value), 0) / values.length);
}

/** GFLOP/s, as the geometric mean over all shapes. The two take turns at each shape. */
export async function compareProducts(): Promise<Comparison> {
  const python = execFileSync('bench/peers/python.sh', { encoding: 'utf8' }).trim();
  const peer = spawn(python, ['bench/peers/torch_products.py'], {
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  const answers = createInterface(peer.stdout)[Symbol.asyncIterator]();
  const rounds: Sample[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    const speeds: Sample[] = [];
    for (const shape of LAYERS.flatMap(shapesOf)) {
      const operations = 2 * shape[0] * shape[1] * shape[2];
      const repeats = Math.ceil(1e9 / operations);
      peer.stdin.write(`${JSON.stringify([...shape, repeats])}\n`);
      const peerSeconds = Number((await answers.next()).value);
      const gigaflops = (operations * repeats) / 1e9;
      speeds.push({ ours: gigaflops / ourSeconds(shape, repeats), peer: gigaflops / peerSeconds });
    }
    rounds.push({
      ours: geometricMean(speeds.map(({ ours }) => ours)),
      peer: geometricMean(speeds.map((each) => each.peer)),
    });
  }
  peer.stdin.end();
  return compare(rounds);
}
