import type { Attribute, Elements, Message, Port } from './protobuf.js';
import { graphProto, modelProto, nodeProto, tensorProto } from './protobuf.js';

/** The name of a tensor in a graph. */
export type Value = string;

interface Scope {
  nodes: Message[];
  inputs: Port[];
  outputs: Port[];
}

/** Builds an ONNX model, one operator at a time. */
export class Graph {
  /** All are in the outermost graph, which its subgraphs can read. */
  private readonly initializers = new Map<string, Message>();
  private scope: Scope = { nodes: [], inputs: [], outputs: [] };
  private values = 0;

  /** No two values of a model may have one name, even in different subgraphs. */
  newName(stem: string): string {
    return `${stem}_${this.values++}`;
  }

  input(port: Port): Value {
    this.scope.inputs.push(port);
    return port.name;
  }

  output(port: Port, value: Value): void {
    this.scope.nodes.push(nodeProto('Identity', [value], [port.name], {}));
    this.scope.outputs.push(port);
  }

  op(operator: string, inputs: Value[], attributes: Record<string, Attribute> = {}): Value {
    return this.opWithOutputs(1, operator, inputs, attributes)[0];
  }

  opWithOutputs(
    count: number,
    operator: string,
    inputs: Value[],
    attributes: Record<string, Attribute>,
  ): Value[] {
    const outputs = Array.from({ length: count }, () => this.newName(operator));
    this.scope.nodes.push(nodeProto(operator, inputs, outputs, attributes));
    return outputs;
  }

  /** A tensor that the file holds. It is stored once, however often its name is asked for. */
  constant(name: string, shape: number[], data: Elements): Value {
    if (!this.initializers.has(name)) this.initializers.set(name, tensorProto(name, shape, data));
    return name;
  }

  float(value: number): Value {
    return this.constant(`float ${value}`, [], Float32Array.of(value));
  }

  integer(value: number): Value {
    return this.constant(`integer ${value}`, [], BigInt64Array.of(BigInt(value)));
  }

  integers(...values: number[]): Value {
    const data = BigInt64Array.from(values, BigInt);
    return this.constant(`integers ${values.join(' ')}`, [values.length], data);
  }

  /** The length of one axis, as a scalar. */
  lengthOf(x: Value, axis: number): Value {
    return this.op('Gather', [this.op('Shape', [x]), this.integer(axis)]);
  }

  /** A branch or a loop's body, which has the inputs, operators and outputs that `build` adds. */
  subgraph(build: () => void): Attribute {
    const outer = this.scope;
    this.scope = { nodes: [], inputs: [], outputs: [] };
    build();
    const graph = graphProto(this.newName('subgraph'), { ...this.scope, initializers: [] });
    this.scope = outer;
    return { graph };
  }

  /** The contents of an .onnx file. */
  toModel(name: string): Message {
    const initializers = [...this.initializers.values()];
    return modelProto(graphProto(name, { ...this.scope, initializers }));
  }
}
