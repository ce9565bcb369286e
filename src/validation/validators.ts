import { sum } from '../common/numbers.js';
import { choice, count, list, path, type Values } from '../config/option.js';
import { type Example, readExamples } from '../data/examples.js';
import { splitWords, type Vocabulary } from '../data/vocabulary.js';
import { type Ask, scoreExamples, searchExamples } from '../translation/inference.js';
import type { SearchOptions } from '../translation/options.js';
import { bleu } from './bleu.js';
import { COST_TYPES, costAs, type CostTotals, type CostType } from './cost.js';

const METRICS = [...COST_TYPES, 'bleu'] as const;
type Metric = (typeof METRICS)[number];

export const validationOptions = {
  'valid-sets': list(path('', 'The validation corpus: a source file and a target file')),
  'valid-metrics': list<Metric>(choice(METRICS, 'bleu', 'What validation measures'), [
    'cross-entropy',
  ]),
  'valid-mini-batch': count(32, 'Sentences in a validation batch', { min: 1 }),
  'valid-max-length': count(1000, 'Leave longer sentences out of validation', { min: 1 }),
};

export type ValidationOptions = Values<typeof validationOptions> & SearchOptions;

export interface Measurement {
  metric: string;
  value: number;
  lowerIsBetter: boolean;
}

function isCost(metric: Metric): metric is CostType {
  return (COST_TYPES as readonly string[]).includes(metric);
}

/** Measures a model on the validation corpus. */
export class Validators {
  /** Reads the corpus at once, so that a fault in it shows before training rather than hours in. */
  static async open(options: ValidationOptions, vocabularies: Vocabulary[]): Promise<Validators> {
    const [paths, maxLength] = [options['valid-sets'], options['valid-max-length']];
    const examples: Example[] = [];
    for await (const group of readExamples({ paths, vocabularies, keepText: true })) {
      examples.push(...group.filter(({ sides }) => sides.every((ids) => ids.length <= maxLength)));
    }
    if (examples.length === 0) {
      throw new Error(`${paths.join(' and ')} have no sentence within valid-max-length`);
    }
    return new Validators(options, vocabularies.at(-1)!, examples);
  }

  private constructor(
    private readonly options: ValidationOptions,
    private readonly target: Vocabulary,
    private readonly examples: Example[],
  ) {}

  /** The corpus is scored once and translated once, however many metrics need each. */
  async *measure(ask: Ask): AsyncGenerator<Measurement> {
    let totals: CostTotals | undefined;
    let translations: string[] | undefined;
    for (const metric of this.options['valid-metrics']) {
      if (isCost(metric)) {
        totals ??= await this.score(ask);
        yield { metric, value: costAs(metric, totals), lowerIsBetter: true };
      } else {
        translations ??= await this.translate(ask);
        const references = this.examples.map(({ texts }) => splitWords(texts!.at(-1)!));
        const value = bleu(translations.map(splitWords), references);
        yield { metric, value, lowerIsBetter: false };
      }
    }
  }

  private async score(ask: Ask): Promise<CostTotals> {
    const costs = await scoreExamples(ask, this.examples, this.batching());
    const labels = sum(costs.map((tokens) => tokens.length));
    return { sum: sum(costs.map(sum)), labels, sentences: costs.length };
  }

  private async translate(ask: Ask): Promise<string[]> {
    const results = await searchExamples(
      ask,
      this.examples,
      this.batching(),
      this.options,
      this.target,
    );
    return results.map(([best]) => this.target.decode(best.words));
  }

  private batching(): Parameters<typeof scoreExamples>[2] {
    return { 'mini-batch': this.options['valid-mini-batch'], 'mini-batch-words': 0 };
  }
}
