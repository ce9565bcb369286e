// The messages of onnx.proto that a model needs. The field numbers are from there.
import { BinaryWriter, WireType } from '@bufbuild/protobuf/wire';
import { VERSION } from '../../../common/version.js';
import { bytesOf, totalBytes } from '../../../io/bytes.js';

/** A message in pieces, so that weights are written from where they lie, with no copy. */
export type Message = Uint8Array[];

export const DataType = { float: 1, uint8: 2, int64: 7, bool: 9 };
export type Elements = Float32Array | Uint8Array | BigInt64Array;

/** An input or output of a graph. An axis whose length varies has a name. */
export interface Port {
  name: string;
  type: keyof typeof DataType;
  shape: (number | string)[];
}

export type Attribute = number | number[] | { float: number } | { graph: Message };
const AttributeType = { float: 1, int: 2, graph: 5, ints: 7 };

/** The first with LayerNormalization, and the version of the file format that came with it. */
const OPERATOR_SET = 17;
const IR_VERSION = 8;

function integer(field: number, value: number): Uint8Array {
  return new BinaryWriter().tag(field, WireType.Varint).int64(value).finish();
}

function string(field: number, value: string): Uint8Array {
  return new BinaryWriter().tag(field, WireType.LengthDelimited).string(value).finish();
}

function nested(field: number, message: Message): Message {
  const header = new BinaryWriter().tag(field, WireType.LengthDelimited);
  return [header.uint64(totalBytes(message)).finish(), ...message];
}

/** In one piece, for what is small: each piece is a call to write. */
function joined(message: Message): Message {
  return [Buffer.concat(message)];
}

function typeOf(data: Elements): number {
  if (data instanceof Float32Array) return DataType.float;
  return data instanceof Uint8Array ? DataType.uint8 : DataType.int64;
}

export function tensorProto(name: string, shape: number[], data: Elements): Message {
  const header = [...shape.map((length) => integer(1, length)), integer(2, typeOf(data))];
  return [...joined([...header, string(8, name)]), ...nested(9, [bytesOf(data)])];
}

function valueInfoProto({ name, type, shape }: Port): Message {
  const axes = shape.flatMap((axis) =>
    nested(1, [typeof axis === 'number' ? integer(1, axis) : string(2, axis)]),
  );
  const tensorType = [integer(1, DataType[type]), ...nested(2, axes)];
  return joined([string(1, name), ...nested(2, nested(1, tensorType))]);
}

function attributeProto(name: string, value: Attribute): Message {
  const typed = (type: number, fields: Message): Message => [
    string(1, name),
    integer(20, type),
    ...fields,
  ];
  if (typeof value === 'number') return typed(AttributeType.int, [integer(3, value)]);
  if ('graph' in value) return typed(AttributeType.graph, nested(6, value.graph));
  if ('float' in value) {
    const float = new BinaryWriter().tag(2, WireType.Bit32).float(value.float).finish();
    return typed(AttributeType.float, [float]);
  }
  const integers = value.map((each) => integer(8, each));
  return typed(AttributeType.ints, integers);
}

export function nodeProto(
  operator: string,
  inputs: string[],
  outputs: string[],
  attributes: Record<string, Attribute>,
): Message {
  return joined([
    ...inputs.map((name) => string(1, name)),
    ...outputs.map((name) => string(2, name)),
    string(4, operator),
    ...Object.entries(attributes).flatMap(([name, value]) =>
      nested(5, attributeProto(name, value)),
    ),
  ]);
}

export function graphProto(
  name: string,
  parts: { nodes: Message[]; initializers: Message[]; inputs: Port[]; outputs: Port[] },
): Message {
  return [
    ...joined([...parts.nodes.flatMap((node) => nested(1, node)), string(2, name)]),
    ...parts.initializers.flatMap((tensor) => nested(5, tensor)),
    ...parts.inputs.flatMap((port) => nested(11, valueInfoProto(port))),
    ...parts.outputs.flatMap((port) => nested(12, valueInfoProto(port))),
  ];
}

export function modelProto(graph: Message): Message {
  return [
    integer(1, IR_VERSION),
    string(2, 'graphgroup'),
    string(3, VERSION),
    ...nested(7, graph),
    ...nested(8, [integer(2, OPERATOR_SET)]),
  ];
}
