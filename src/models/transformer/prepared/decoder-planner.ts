import { isRecurrent } from '../architecture.js';
import type { History, KeysAndValues } from './history.js';
import type { Call, Rows } from './plan.js';
import { type Attend, Planner, type Tokens } from './planner.js';

export interface DecoderPass extends Tokens {
  /** For each layer, the keys and values of the source. */
  contexts: KeysAndValues[];
  history: History;
}

/** For one step, in which each row is a hypothesis. */
export class DecoderPlanner extends Planner<DecoderPass> {
  plan(): Call<DecoderPass>[] {
    const { addon, width, heads } = this;
    this.stack('decoder', (x, layer, i) => {
      const own = isRecurrent(this.options)
        ? this.recur(`${layer}_rnn`, x, i)
        : this.attendToPast(`${layer}_self`, x, i);
      const attend: Attend<DecoderPass> = (q, y, { contexts, sourceSpans }) =>
        addon.stepAttention(
          q,
          contexts[i].k,
          contexts[i].v,
          y,
          sourceSpans,
          undefined,
          width,
          heads,
        );
      return this.attend(`${layer}_context`, own, () => ({ inputs: [], attend }));
    });
    return this.calls;
  }

  private attendToPast(prefix: string, x: Rows, layer: number): Rows {
    const { addon, width, heads } = this;
    const keysOf = this.product(prefix, 'k');
    const valuesOf = this.product(prefix, 'v');
    // As StepDecoder explains, Marian's search remembers the input as it was before pre-processing.
    const isRaw = this.options.searchesRawHistory;
    return this.attend(prefix, x, (input) => ({
      inputs: [x, input],
      attend(q, y, { history }): void {
        const { k, v } = history.memoryOf(layer);
        const remember = ({ data }: Rows): void => {
          keysOf(data, history.latestIn(k));
          valuesOf(data, history.latestIn(v));
        };
        const isFirst = history.length === 1;
        remember(isRaw && !isFirst ? x : input);
        addon.stepAttention(q, k, v, y, history.spans, history.keyRows, width, heads);
        if (isRaw && isFirst) remember(x);
      },
    }));
  }

  private recur(prefix: string, x: Rows, layer: number): Rows {
    const { addon, width, options } = this;
    const project = (suffix: string, input: Rows): Rows => {
      if (!options['layer-normalization']) return this.dense(prefix, suffix, input);
      const matrix = this.matrix(prefix, suffix);
      const product = this.call([input], (y) => matrix.linear(input.data, undefined, y));
      const names = { scale: `${prefix}_gamma${suffix}`, bias: `${prefix}_b${suffix}` };
      return this.addNorm(product, undefined, names);
    };
    return this.sublayer(prefix, `${prefix}_ffn`, x, (input) => {
      const news = project('', input);
      const gates = project('f', input);
      const states = this.call([news, gates], (y, { history, ones }) => {
        const before = history.cellsOf(layer);
        if (before) addon.copyRows(before, history.parents, y, width, width, 0);
        const cells = history.replaceCells(layer);
        addon.gatedScan(news.data, gates.data, before && y, cells, ones, width);
        addon.keepPositive(cells, cells, y);
      });
      return options['transformer-rnn-projection'] ? this.dense(prefix, 'o', states) : states;
    });
  }
}
