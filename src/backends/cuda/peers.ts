// Copies between GPUs. On some machines CUDA offers direct ones, reports that they succeed, and
// delivers other bytes. So two GPUs keep their direct access only once a pattern has crossed it.
import { randomBits } from '../../common/random.js';
import { describeGpu, type Gpu } from '../gpus.js';
import { cuda } from './addon.js';
import { GpuArray } from './gpu-array.js';
import { onStream, openLightStream, type Stream } from './streams.js';

/** 2 MB and a remainder: more than one of a GPU's largest pages. */
const PATTERN_FLOATS = 2 ** 19 + 48;

export interface Link {
  pair: [Gpu, Gpu];
  /** `offered` is whether CUDA has direct copies for the pair, and `direct` whether they are used. */
  offered: boolean;
  direct: boolean;
}

/** One GPU's part in the exchange. */
interface Port {
  device: Gpu;
  stream: Stream;
  pattern: Float32Array;
  outbox: GpuArray;
  inbox: GpuArray;
}

function openPort(device: Gpu, stream: Stream): Port {
  const pattern = new Float32Array(PATTERN_FLOATS);
  for (let i = 0; i < pattern.length; i++) pattern[i] = randomBits(stream.gpu + 1, i) | 0;
  const array = (): GpuArray =>
    new GpuArray(cuda().allocateLasting(PATTERN_FLOATS), PATTERN_FLOATS);
  return onStream(stream, () => {
    const port = { device, stream, pattern, outbox: array(), inbox: array() };
    port.outbox.set(pattern);
    cuda().synchronize();
    return port;
  });
}

/** Whether the pattern arrives whole when the stream of `copier` copies it. */
function arrives(from: Port, to: Port, copier: Port): boolean {
  onStream(to.stream, () => {
    to.inbox.fill(0);
    cuda().synchronize();
  });
  onStream(copier.stream, () => {
    cuda().copyBetween(to.inbox, to.stream.gpu, from.outbox, from.stream.gpu);
    cuda().synchronize();
  });
  const received = onStream(to.stream, () => to.inbox.read());
  return Buffer.from(received.buffer).equals(Buffer.from(from.pattern.buffer));
}

/** A fetch is copied by the sender's stream and a push by the receiver's, and either may fail alone. */
function canExchange(a: Port, b: Port): boolean {
  return [a, b].every((copier) => arrives(a, b, copier) && arrives(b, a, copier));
}

function connect(a: Port, b: Port): Link {
  const pair: Link['pair'] = [a.device, b.device];
  const offered = cuda().enablePeerAccess(a.stream.gpu, b.stream.gpu);
  if (canExchange(a, b)) return { pair, offered, direct: offered };
  if (offered) {
    cuda().disablePeerAccess(a.stream.gpu, b.stream.gpu);
    if (canExchange(a, b)) return { pair, offered, direct: false };
  }
  throw new Error(
    `Copies between ${pair.map(describeGpu).join(' and ')} arrive changed, even through the host. ` +
      'Add --optimizer-offload, which needs none',
  );
}

/** Gives each pair of the GPUs the fastest way to copy that delivers. Without this, copies go through the host. */
export function connectGpus(gpus: Gpu[]): Link[] {
  const devices = [...new Map(gpus.map((gpu) => [gpu.id, gpu])).values()];
  if (devices.length < 2) return [];
  const streams: Stream[] = [];
  try {
    for (const device of devices) streams.push(openLightStream(device));
    const ports = devices.map((device, i) => openPort(device, streams[i]));
    return ports.flatMap((a, i) => ports.slice(i + 1).map((b) => connect(a, b)));
  } finally {
    for (const { handle } of streams) cuda().closeStream(handle);
  }
}

export function describeLink({ pair, offered, direct }: Link): string {
  const between = `between ${pair.map(({ index }) => `GPU ${index}`).join(' and ')}`;
  if (direct) return `Copies ${between} are direct`;
  if (!offered) return `Copies ${between} go through the host`;
  return `Direct copies ${between} arrive changed, so they go through the host, which is slower. The usual cause is the IOMMU`;
}
