// How a graph stores and uses the model's matrices: as float32, or in 8 bits.
import type { NamedArrays } from '../../../io/npz.js';
import type { Graph, Value } from './graph.js';
import { DataType } from './protobuf.js';

/** Tensors are given by Marian's names. `x` is [sentences, tokens, width]. */
export class FloatWeights {
  constructor(
    protected readonly graph: Graph,
    protected readonly tensors: NamedArrays,
  ) {}

  /** A bias or a scale, if the model has it. */
  vector(name: string): Value | undefined {
    const data = this.tensors.get(name)?.data as Float32Array | undefined;
    return data && this.graph.constant(name, [data.length], data);
  }

  /** `x` times a matrix of [inputs, outputs]. */
  multiply(x: Value, name: string): Value {
    return this.graph.op('MatMul', [x, this.matrix(name)]);
  }

  /** The rows of a table of [words, width]. */
  lookUp(ids: Value, name: string): Value {
    return this.graph.op('Gather', [this.matrix(name), ids]);
  }

  /** `x` times each row of such a table. */
  multiplyByTable(x: Value, name: string): Value {
    const { graph } = this;
    const rows = graph.op('Flatten', [x], { axis: 2 });
    const product = graph.op('Gemm', [rows, this.matrix(name)], { transB: 1 });
    const axes = [graph.op('Shape', [x], { end: 2 }), graph.integers(-1)];
    return graph.op('Reshape', [product, graph.op('Concat', axes, { axis: 0 })]);
  }

  private matrix(name: string): Value {
    const { shape, data } = this.tensors.get(name)!;
    return this.graph.constant(name, shape, data as Float32Array);
  }
}

/** The byte of zero. Both factors are unsigned, since x86 saturates sums of signed by unsigned bytes. */
const ZERO = 128;
const STEPS = 127;

interface Quantized {
  /** [inputs, outputs] */
  bytes: Value;
  /** For each output, the size of one step. */
  scales: Value;
}

/** Each output of a matrix has a scale of its own, and so has each token that is multiplied by it. */
export class QuantizedWeights extends FloatWeights {
  private readonly matrices = new Map<string, Quantized>();

  override multiply(x: Value, name: string): Value {
    return this.product(x, this.quantized(name, false));
  }

  override lookUp(ids: Value, name: string): Value {
    const { graph } = this;
    const { bytes, scales } = this.quantized(name, true);
    const columns = graph.op('Gather', [bytes, ids], { axis: 1 });
    const steps = graph.op('DequantizeLinear', [columns, graph.float(1), this.zero()]);
    const scaled = graph.op('Mul', [steps, graph.op('Gather', [scales, ids])]);
    return graph.op('Transpose', [scaled], { perm: [1, 2, 0] });
  }

  override multiplyByTable(x: Value, name: string): Value {
    return this.product(x, this.quantized(name, true));
  }

  /** DynamicQuantizeLinear has one scale for a batch, which would make a sentence depend on the others. */
  private product(x: Value, { bytes, scales }: Quantized): Value {
    const { graph } = this;
    const zero = this.zero();
    const largest = graph.op('ReduceMax', [graph.op('Abs', [x])], { axes: [2] });
    const aboveZero = graph.op('Max', [largest, graph.float(1e-20)]);
    const step = graph.op('Div', [aboveZero, graph.float(STEPS)]);
    const rounded = graph.op('QuantizeLinear', [graph.op('Div', [x, step]), graph.float(1), zero]);
    const integers = graph.op('MatMulInteger', [rounded, bytes, zero, zero]);
    const sums = graph.op('Cast', [integers], { to: DataType.float });
    return graph.op('Mul', [graph.op('Mul', [sums, scales]), step]);
  }

  private zero(): Value {
    return this.graph.constant('byte of zero', [], Uint8Array.of(ZERO));
  }

  /** A table is stored transposed, so that one copy serves the embeddings and the output layer. */
  private quantized(name: string, isTable: boolean): Quantized {
    const known = this.matrices.get(name);
    if (known) return known;
    const { shape, data } = this.tensors.get(name)!;
    const [inputs, outputs] = isTable ? shape.toReversed() : shape;
    const inputStride = isTable ? 1 : outputs;
    const outputStride = isTable ? inputs : 1;
    const bytes = new Uint8Array(data.length);
    const scales = new Float32Array(outputs);
    for (let output = 0; output < outputs; output++) {
      const first = output * outputStride;
      let largest = 0;
      for (let i = 0; i < inputs; i++)
        largest = Math.max(largest, Math.abs(data[first + i * inputStride]));
      const step = largest / STEPS || 1;
      scales[output] = step;
      for (let i = 0; i < inputs; i++)
        bytes[i * outputs + output] = ZERO + Math.round(data[first + i * inputStride] / step);
    }
    const matrix = {
      bytes: this.graph.constant(name, [inputs, outputs], bytes),
      scales: this.graph.constant(`${name}_scales`, [outputs], scales),
    };
    this.matrices.set(name, matrix);
    return matrix;
  }
}
