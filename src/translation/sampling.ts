// The option output-sampling, and the seeds of its noise.
import { randomInt } from 'node:crypto';
import type { LineLogger } from '../common/logger.js';
import type { Sampling } from '../backends/sampling.js';
import { deriveSeed } from '../common/random.js';
import type { IdleRule } from '../config/idle.js';
import { count, type Option, parseBoolean, real, type Values } from '../config/option.js';

const temperatureOption = real(1, '', { min: 1e-6, max: 1e6 });
const BOUNDS = {
  topk: count(10, '', { min: 1 }),
  nucleus: real(0.9, '', { max: 1 }),
  epsilon: real(0.02, '', { max: 1 }),
};

/** What a value of output-sampling asks for. Nothing if it is empty or wrong. */
export function samplingOf([name, ...numbers]: (string | number)[] = []): Sampling | undefined {
  const method = name as Sampling['method'];
  if (method !== 'full' && !Object.hasOwn(BOUNDS, method)) return undefined;
  const fields = method === 'full' ? [temperatureOption] : [BOUNDS[method], temperatureOption];
  const values = fields.map((field, i) => field.parse(numbers[i] ?? field.default));
  if (numbers.length > fields.length || values.includes(undefined)) return undefined;
  return { method, bound: method === 'full' ? 0 : values[0]!, temperature: values.at(-1)! };
}

function parseSampling(value: unknown): string[] | undefined {
  const items = [value].flat();
  if (!items.every((item) => ['string', 'number', 'boolean'].includes(typeof item)))
    return undefined;
  const [first, ...rest] = items.join(' ').trim().split(/\s+/);
  // In older Marian it was a flag, and configs still have it so.
  const isOn = first === '' ? false : parseBoolean(first);
  if (isOn === false) return rest.length === 0 ? [] : undefined;
  const words = [isOn ? 'full' : first, ...rest];
  return samplingOf(words) && words;
}

const outputSampling: Option<(string | number)[]> = {
  parse: parseSampling,
  expected:
    'full [T], topk [K] [T], nucleus [P] [T] or epsilon [P] [T], where K is a whole number above 0, P is from 0 to 1, and the temperature T is from 1e-6 to 1e6',
  default: [],
  help: 'Draw each token at random: from all (full), the K likeliest (topk 10), the likeliest that make up probability P (nucleus 0.9), or those of probability P or more (epsilon 0.02). A further number is the temperature. Use it with beam-size 1',
  form: 'list',
  implicit: ['full'],
};

const noSampling: IdleRule<{ 'output-sampling': unknown[] }> = (run) =>
  run['output-sampling'].length === 0 && 'only output-sampling is random';

export const samplingOptions = {
  'output-sampling': outputSampling,
  seed: count(0, 'The random seed of output-sampling. 0 picks one', { idle: [noSampling] }),
};

export type SamplingOptions = Values<typeof samplingOptions>;

/** The options with their seed, which is drawn if they sample and have none. */
export function withSettledSeed<Options extends object>(
  options: Options & Partial<SamplingOptions & { 'beam-size': number }>,
  logger: LineLogger,
): Options {
  const sampling = samplingOf(options['output-sampling']);
  if (!sampling) return options;
  const { method, bound, temperature } = sampling;
  const seed = options.seed || randomInt(1, 2 ** 31);
  const pruning = method === 'full' ? method : `${method} ${bound}`;
  logger.info(`Sampling by ${pruning} at temperature ${temperature}, with --seed ${seed}`);
  if (options['beam-size'] !== 1)
    logger.warn(
      `With beam-size ${options['beam-size']}, output-sampling is a noisy beam search, which favours likely translations. For true samples, add --beam-size 1`,
    );
  return { ...options, seed };
}

/**
 * The seed of one sentence's noise. Its source counts too, so that the parts of a corpus, which all
 * begin at line 0, do not share their noise when they are translated with one seed.
 */
export function sentenceSeed(
  seed: number,
  { line, sentence = 0, sides }: { line: number; sentence?: number; sides: ArrayLike<number>[] },
): number {
  return deriveSeed(seed, line, sentence, ...Array.from(sides[0]));
}
