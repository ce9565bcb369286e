// Tensors as plain values, which can be posted to another thread and cut by rows.
import type { DataType, Tensor, TypedArray } from '@tensorflow/tfjs-core';
import { tf } from '../../backends/tf.js';
import { range } from '../../common/numbers.js';
import type { Batch } from '../../data/batch.js';
import { releasable } from '../../threadpool/transfer.js';
import type { Tensors } from './variables-model.js';

export interface Leaf {
  values: TypedArray;
  shape: number[];
  dtype: DataType;
}

export interface Tree {
  /** The arrays and objects, with the index of its leaf in the place of each tensor. */
  form: unknown;
  leaves: Leaf[];
}

export function mapLeaves(node: unknown, convert: (leaf: unknown) => unknown): unknown {
  if (Array.isArray(node)) return node.map((child) => mapLeaves(child, convert));
  if (node?.constructor !== Object) return convert(node);
  return Object.fromEntries(
    Object.entries(node!).map(([name, child]) => [name, mapLeaves(child, convert)]),
  );
}

/** Unless it `copies` the values, the tree may be used only while the tensors are alive. */
export function treeOf(tensors: Tensors, copies = true): Tree {
  const leaves: Leaf[] = [];
  const form = mapLeaves(tensors, (leaf) => {
    const tensor = leaf as Tensor | undefined;
    if (typeof tensor?.dataSync !== 'function' || tensor.dtype === 'string')
      throw new Error('Expected tensors of numbers, alone or in arrays and objects');
    const values = copies ? tensor.dataSync().slice() : tensor.dataSync();
    leaves.push({ values, shape: tensor.shape, dtype: tensor.dtype });
    return leaves.length - 1;
  });
  return { form, leaves };
}

export function tensorsOf({ form, leaves }: Tree): Tensors {
  return mapLeaves(form, (index) => {
    const { values, shape, dtype } = leaves[index as number];
    return tf.tensor(values, shape, dtype);
  }) as Tensors;
}

export function rowsOf({ leaves }: Tree): number {
  const counts = [...new Set(leaves.map(({ shape }) => shape[0]))];
  if (counts.length === 1 && counts[0] > 0) return counts[0];
  const shapes = leaves.map(({ shape }) => `[${shape.join(', ')}]`);
  throw new Error(
    `Every tensor of a batch needs a row for each example, but their shapes are ${shapes.join(', ')}`,
  );
}

function pickRows({ form, leaves }: Tree, rows: number[]): Tree {
  const pick = ({ values, shape: [count, ...rest], dtype }: Leaf): Leaf => {
    const width = values.length / count;
    const picked = new (values.constructor as Float32ArrayConstructor)(rows.length * width);
    rows.forEach((row, i) =>
      picked.set(values.subarray(row * width, (row + 1) * width), i * width),
    );
    return { values: picked, shape: [rows.length, ...rest], dtype };
  };
  return { form, leaves: leaves.map(pick) };
}

/** These rows of the tensors, without a copy. */
export function rowRange({ form, leaves }: Tree, begin: number, end: number): Tree {
  const cut = ({ values, shape: [count, ...rest], dtype }: Leaf): Leaf => {
    const width = values.length / count;
    const shape = [end - begin, ...rest];
    return { values: values.subarray(begin * width, end * width), shape, dtype };
  };
  return { form, leaves: leaves.map(cut) };
}

/** A batch of these rows of the tensors, the first of which is example `firstLine` of its epoch. */
export function batchOf(tree: Tree, firstLine: number, rows: number[]): Batch<Tree> | undefined {
  if (rows.length === 0) return undefined;
  const sliced = new WeakMap<Tree, number[]>();
  function slice(part: number, parts: number): Tree {
    const [begin, end] = [part, part + 1].map((i) => Math.floor((rows.length * i) / parts));
    const some = rows.slice(begin, end);
    const picked = releasable(pickRows(tree, some));
    sliced.set(picked, some);
    return picked;
  }
  return {
    size: rows.length,
    labels: rows.length,
    split: (parts) => range(parts).map((part) => slice(part, parts)),
    linesOf: (each) => sliced.get(each)!.map((row) => firstLine + row),
    without(lines) {
      const rest = rows.filter((row) => !lines.has(firstLine + row));
      return batchOf(tree, firstLine, rest);
    },
  };
}
