// tfjs's recurrent layers on fused ops, each of which takes whole sequences.
import type { Tensor } from '@tensorflow/tfjs-core';
import type { layers as Layers, LayerVariable, RNN } from '@tensorflow/tfjs-layers';
import { linear } from '../../backends/ops/linear.js';
import { pickRows } from '../../backends/ops/pick-rows.js';
import {
  CELL_ACTIVATIONS,
  type CellActivation,
  type CellAttrs,
  type CellKind,
  MASKED,
  runCell,
} from '../../backends/ops/run-cell.js';
import { tf, tfLayers } from '../../backends/tf.js';
import { distinctVectors, type IndexedRows } from './fused-embedding.js';
import { isLike } from './stock-parts.js';

/** What tfjs's three cells have in common. */
interface StockCell extends Layers.Layer {
  units: number;
  activation: object;
  recurrentActivation?: object;
  kernel: LayerVariable;
  recurrentKernel: LayerVariable;
  bias: LayerVariable | null;
  dropout: number;
  recurrentDropout: number;
  dropoutFunc?: (ones: Tensor, rate: number) => Tensor;
}

/** A cell that the kernel can run. */
interface KnownCell {
  cell: StockCell;
  form: Pick<CellAttrs, 'kind' | 'activation' | 'gateActivation'>;
}

interface CallOptions {
  mask?: Tensor | null;
  initialState?: Tensor[] | null;
  training?: boolean;
}

function kindOf(cell: object): CellKind | undefined {
  const { layers } = tfLayers();
  if (isLike(cell, layers.lstmCell({ units: 1 }))) return 'lstm';
  if (isLike(cell, layers.gruCell({ units: 1 }))) return 'gru';
  return isLike(cell, layers.simpleRNNCell({ units: 1 })) ? 'simple' : undefined;
}

function nameOf(given: object): CellActivation | undefined {
  return CELL_ACTIVATIONS.find((activation) =>
    isLike(given, Reflect.get(tfLayers().layers.activation({ activation }), 'activation')),
  );
}

function recognize(cell: StockCell): KnownCell | undefined {
  const kind = kindOf(cell);
  if (!kind) return undefined;
  const activation = nameOf(cell.activation);
  const gateActivation = kind === 'simple' ? 'linear' : nameOf(cell.recurrentActivation!);
  return activation && gateActivation && { cell, form: { kind, activation, gateActivation } };
}

/** The layer's cells from its input up, or nothing unless the kernel can run them all. */
function cellsOf(layer: RNN): KnownCell[] | undefined {
  const { layers } = tfLayers();
  const isStack = isLike(layer.cell, layers.stackedRNNCells({ cells: [] }));
  const cells = (isStack ? Reflect.get(layer.cell, 'cells') : [layer.cell]) as StockCell[];
  // Only the three named layers draw new dropout masks for each batch.
  const isGeneric = layer.constructor === tfLayers().RNN;
  if (isGeneric && cells.some((cell) => cell.dropout || cell.recurrentDropout)) return undefined;
  const known = cells.map(recognize);
  return known.every((cell) => cell !== undefined) ? known : undefined;
}

function stateCount({ form }: KnownCell): number {
  return form.kind === 'lstm' ? 2 : 1;
}

/** tfjs broadcasts or refuses anything else, and is left to do so. A stack lists its top cell's states first. */
function isRegular(cells: KnownCell[], x: Tensor, { mask, initialState }: CallOptions): boolean {
  if (x.rank !== 3 || x.dtype !== 'float32' || x.size === 0) return false;
  const [batch, steps] = x.shape;
  if (mask && !tf.util.arraysEqual(mask.shape ?? [], [batch, steps])) return false;
  if (!initialState) return true;
  const widths = cells
    .toReversed()
    .flatMap((each) => Array(stateCount(each)).fill(each.cell.units));
  return (
    initialState.length === widths.length &&
    initialState.every(
      ({ shape, dtype }, i) =>
        dtype === 'float32' && tf.util.arraysEqual(shape, [batch, widths[i]]),
    )
  );
}

/** One mask serves all the steps of a sequence, and all gates. tfjs takes a rate of 1 as none. */
function dropoutMaskOf(cell: StockCell, rate: number, shape: number[]): Tensor | undefined {
  if (rate <= 0 || rate >= 1) return undefined;
  return (cell.dropoutFunc ?? tf.dropout)(tf.ones(shape), rate);
}

function range(first: number, length: number): Int32Array {
  return new Int32Array(length).map((_, i) => first + i);
}

/** The transpose of a matrix of `height` rows. */
function transposed(values: Int32Array, height: number): Int32Array {
  const width = values.length / height;
  return values.map((_, i) => values[(i % height) * width + Math.floor(i / height)]);
}

function layerInput({ cell }: KnownCell, x: Tensor, training?: boolean): IndexedRows {
  const [batch, , width] = x.shape;
  const mask = training && dropoutMaskOf(cell, cell.dropout, [batch, width]);
  return distinctVectors(mask ? tf.mul(x, tf.reshape(mask, [batch, 1, width])) : x);
}

function runLayer(layer: RNN, cells: KnownCell[], x: Tensor, options: CallOptions): Tensor[] {
  const { mask, initialState, training } = options;
  const [batch, steps] = x.shape;
  const size = batch * steps;

  // For each step of each sequence, in the order that they are taken, its position in x.
  const positions = new Int32Array(size).map((_, i) => {
    const step = Math.floor(i / batch);
    return (i % batch) * steps + (layer.goBackwards ? steps - 1 - step : step);
  });
  const flags = mask?.dataSync();
  const unlessMasked = (rows: Int32Array): Int32Array =>
    flags ? rows.map((row, i) => (flags[positions[i]] ? row : MASKED)) : rows;

  const input = layerInput(cells[0], x, training);
  let { vectors } = input;
  let rows: Int32Array = positions.map((position) => input.rows[position]);
  const pick = (picked: Int32Array, shape: number[]): Tensor =>
    tf.reshape(pickRows({ x: vectors }, { rows: picked }), [...shape, -1]);
  const lastRows = [range(size - batch, batch), range(size, batch)];
  const unused = initialState?.slice();
  const lastStates: Tensor[] = [];

  for (const known of cells) {
    const { cell, form } = known;
    const shape = [batch, cell.units];
    const ownRows = lastRows.slice(0, stateCount(known));
    const [h, c] = unused?.splice(-ownRows.length) ?? ownRows.map(() => tf.zeros(shape));
    const dropoutMask = training ? dropoutMaskOf(cell, cell.recurrentDropout, shape) : undefined;
    const projected = linear({ x: vectors, w: cell.kernel.read(), bias: cell.bias?.read() }, {});
    vectors = runCell(
      { x: projected, w: cell.recurrentKernel.read(), h, c },
      { ...form, rows: unlessMasked(rows), dropoutMask: dropoutMask?.dataSync<'float32'>() },
    );
    rows = range(0, size);
    if (layer.returnState) lastStates.unshift(...ownRows.map((each) => pick(each, [batch])));
  }

  // Going backwards, tfjs leaves the outputs in the order of the steps too.
  const output = layer.returnSequences
    ? pick(transposed(rows, steps), [batch, steps])
    : pick(lastRows[0], [batch]);
  return [output, ...lastStates];
}

/** Leaves alone a layer that the kernel cannot run. */
export function fuseRecurrent(layer: RNN): void {
  const cells = layer.stateful ? undefined : cellsOf(layer);
  if (!cells) return;
  const stockCall = layer.call.bind(layer);
  layer.call = (inputs, kwargs): Tensor | Tensor[] => {
    const [x, ...others] = [inputs].flat();
    const options: CallOptions = kwargs ?? {};
    if (others.length > 0 || !isRegular(cells, x, options)) return stockCall(inputs, kwargs);
    const outputs = tf.tidy(() => runLayer(layer, cells, x, options));
    return layer.returnState ? outputs : outputs[0];
  };
}
