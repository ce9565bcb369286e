// Tensors as plain values, which can be posted to another thread and cut by rows.
import type { DataType, Tensor, TypedArray } from '@tensorflow/tfjs-core';
import { tf } from '../../backends/tf.js';
import { range } from '../../common/numbers.js';
import type { Batch } from '../model.js';
import type { Tensors } from './user-model.js';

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

function mapLeaves(node: unknown, convert: (leaf: unknown) => unknown): unknown {
  if (Array.isArray(node)) return node.map((child) => mapLeaves(child, convert));
  if (node?.constructor !== Object) return convert(node);
  return Object.fromEntries(
    Object.entries(node!).map(([name, child]) => [name, mapLeaves(child, convert)]),
  );
}

export function treeOf(tensors: Tensors): Tree {
  const leaves: Leaf[] = [];
  const form = mapLeaves(tensors, (leaf) => {
    const tensor = leaf as Tensor | undefined;
    if (typeof tensor?.dataSync !== 'function' || tensor.dtype === 'string')
      throw new Error('Expected tensors of numbers, alone or in arrays and objects');
    return (
      leaves.push({ values: tensor.dataSync().slice(), shape: tensor.shape, dtype: tensor.dtype }) -
      1
    );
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

export function sliceRows({ form, leaves }: Tree, begin: number, end: number): Tree {
  const cut = ({ values, shape: [rows, ...rest], dtype }: Leaf): Leaf => {
    const width = values.length / rows;
    return {
      values: values.slice(begin * width, end * width),
      shape: [end - begin, ...rest],
      dtype,
    };
  };
  return { form, leaves: leaves.map(cut) };
}

export function batchOf(tree: Tree): Batch<Tree> {
  const size = rowsOf(tree);
  const split = (parts: number): Tree[] => {
    const cut = (part: number): number => Math.floor((size * part) / parts);
    return parts === 1
      ? [tree]
      : range(parts).map((part) => sliceRows(tree, cut(part), cut(part + 1)));
  };
  return { size, labels: size, split };
}
