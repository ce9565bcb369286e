import { range } from '../../common/numbers.js';
import type { ParameterSpec } from '../model.js';
import { isRecurrent, sideCount } from './architecture.js';
import { embeddingName, layerNames, normNames, OUTPUT_BIAS, outputName } from './names.js';
import type { BeforeOrAfter, Stack } from './names.js';
import type { Architecture, TransformerOptions } from './options.js';

/** The width of a feed-forward block's input, and of what each of its matrices gives. */
export function feedForwardWidths(options: Architecture, stack: Stack): number[] {
  const own = stack === 'decoder';
  const depth =
    (own && options['transformer-decoder-ffn-depth']) || options['transformer-ffn-depth'];
  const inner = (own && options['transformer-decoder-dim-ffn']) || options['transformer-dim-ffn'];
  return [options['dim-emb'], ...range(depth - 1).map(() => inner), options['dim-emb']];
}

/** Collects the tensors of the parts of a model. A tensor that is tied is listed once. */
class Parameters {
  readonly specs = new Map<string, ParameterSpec>();
  /** The layer that tensors are being added for, from 1. */
  private depth = 1;
  private readonly width: number;
  private readonly isSmall: boolean;

  constructor(private readonly options: TransformerOptions) {
    this.width = options['dim-emb'];
    this.isSmall = options['weight-init'] === 'small';
  }

  stack(stack: Stack): void {
    const { options } = this;
    const isEncoder = stack === 'encoder';
    const table = this.table(
      embeddingName(options, stack),
      options['dim-vocabs'].at(isEncoder ? 0 : -1)!,
    );
    table.frozen ||= options[isEncoder ? 'embedding-fix-src' : 'embedding-fix-trg'];
    this.process(options['transformer-postprocess-emb'], `${stack}_emb`, 'before');
    for (const [i, layer] of layerNames(options, stack).entries()) {
      this.depth = i + 1;
      if (!isEncoder && isRecurrent(options)) this.recurrence(`${layer}_rnn`);
      else this.attention(`${layer}_self`);
      if (!isEncoder && sideCount(options) === 2) this.attention(`${layer}_context`);
      this.feedForward(`${layer}_ffn`, feedForwardWidths(options, stack));
    }
    this.process(options['transformer-postprocess-top'], `${stack}_top`, 'after');
  }

  output(): void {
    const words = this.options['dim-vocabs'].at(-1)!;
    const start = this.options['transformer-start-token'];
    if (words > 0 && start >= words) {
      throw new Error(
        `Option "transformer-start-token" is ${start}, but the last target token is ${words - 1}`,
      );
    }
    this.table(outputName(this.options), words);
    if (!this.options['output-omit-bias']) this.row(OUTPUT_BIAS, words);
  }

  private attention(prefix: string): void {
    const suffixes = this.options['transformer-no-projection'] ? 'qkv' : 'qkvo';
    for (const suffix of suffixes) this.dense(prefix, suffix);
    this.sublayer(`${prefix}_Wo`, `${prefix}_Wo`);
  }

  private recurrence(prefix: string): void {
    // Marian leaves the cell out of depth scaling.
    for (const suffix of ['', 'f']) this.matrix(`${prefix}_W${suffix}`, this.width, this.width, 1);
    this.row(`${prefix}_bf`, this.width);
    if (this.options['layer-normalization']) {
      for (const suffix of ['', 'f']) this.row(`${prefix}_gamma${suffix}`, this.width, 1);
    }
    if (this.options['transformer-rnn-projection']) this.dense(prefix, 'o');
    this.sublayer(prefix, `${prefix}_ffn`);
  }

  private feedForward(prefix: string, widths: number[]): void {
    for (let i = 1; i < widths.length; i++) this.dense(prefix, `${i}`, widths[i - 1], widths[i]);
    this.sublayer(`${prefix}_ffn`, `${prefix}_ffn`);
  }

  private sublayer(before: string, after: string): void {
    this.process(this.options['transformer-preprocess'], before, 'before');
    this.process(this.options['transformer-postprocess'], after, 'after');
  }

  private process(operations: string, prefix: string, when: BeforeOrAfter): void {
    if (operations.includes('h')) this.dense(prefix, 'h');
    for (const operation of operations.match(/[nr]/g) ?? []) {
      const { scale, bias } = normNames(operation, prefix, when);
      this.row(scale, this.width, 1);
      if (bias) this.row(bias, this.width);
    }
  }

  private dense(prefix: string, suffix: string, inputs = this.width, outputs = this.width): void {
    const scale = this.options['transformer-depth-scaling'] ? 1 / Math.sqrt(this.depth) : 1;
    this.matrix(`${prefix}_W${suffix}`, inputs, outputs, scale);
    this.row(`${prefix}_b${suffix}`, outputs);
  }

  private matrix(name: string, inputs: number, outputs: number, scale: number): void {
    const extent = Math.sqrt(6 / (inputs + outputs)) * scale * (this.isSmall ? 0.5 : 1);
    this.add({ name, shape: [inputs, outputs], start: { range: extent }, isHiddenMatrix: true });
  }

  private table(name: string, words: number): ParameterSpec {
    const extent = Math.sqrt(3 / this.width) * (this.isSmall ? 0.4 : 1);
    return this.add({ name, shape: [words, this.width], start: { range: extent } });
  }

  private row(name: string, length: number, fill = 0): void {
    this.add({ name, shape: [1, length], start: { fill } });
  }

  private add(spec: ParameterSpec): ParameterSpec {
    if (!this.specs.has(spec.name)) this.specs.set(spec.name, spec);
    return this.specs.get(spec.name)!;
  }
}

/** Every tensor of the model, with its shape and how it starts. */
export function transformerParameters(options: TransformerOptions): ParameterSpec[] {
  const parameters = new Parameters(options);
  if (sideCount(options) === 2) parameters.stack('encoder');
  parameters.stack('decoder');
  parameters.output();
  return [...parameters.specs.values()];
}
