// `npm run bench -- gpu-model`: an update of Transformer-base, counted without a GPU.
import { sum, withCommas } from '#dist/common/numbers.js';
import type { CountedRun } from './counted-run.js';
import type { Launch } from './counter.js';
import { DRIVER_SECONDS, H100, type Total, totalOf, totalsByKernel } from './estimate.js';
import { countOurs, countPeer, type PeerCounts, prepare, SAMPLE_SIZE } from './measure.js';

const WORKLOAD = { vocabulary: 32_000, words: 25_000 };

const WIDTH = 512;
const DEPTH = 6;

/** The first update also makes what later ones reuse. */
const COUNTED = { sampleSize: SAMPLE_SIZE, warmUp: 1, updates: 8 };
/** V8 takes tens of updates to compile the hot code. */
const TIMED = { sampleSize: 0, warmUp: 60, updates: 100 };

/** Rows that take less than this share of the time are added up as one. */
const SMALL_SHARE = 0.002;

type Row = Record<string, number>;

const rounded = (value: number, decimals = 2): number => Number(value.toFixed(decimals));

function rowOf({ launches, bytes, flop, seconds }: Total): Row {
  return {
    launches: rounded(launches, 0),
    GB: rounded(bytes / 1e9),
    TFLOP: rounded(flop / 1e12),
    'estimated ms': rounded(seconds * 1e3),
  };
}

function printKernels(title: string, launches: Launch[]): void {
  const least = SMALL_SHARE * totalOf(launches, COUNTED.updates).seconds;
  const totals = totalsByKernel(launches, COUNTED.updates);
  const small = totals.filter(([, { seconds }]) => seconds < least);
  const ofSmall = (key: keyof Total): number => sum(small.map(([, total]) => total[key]));
  const rest = {
    launches: ofSmall('launches'),
    bytes: ofSmall('bytes'),
    flop: ofSmall('flop'),
    seconds: ofSmall('seconds'),
  };
  const large = totals.slice(0, totals.length - small.length);
  console.log(`\n${title}`);
  console.table({
    ...Object.fromEntries(large.map(([name, total]) => [name, rowOf(total)])),
    [`${small.length} others`]: rowOf(rest),
  });
}

function printHost({ seconds, calls }: CountedRun): void {
  const inAddon = sum(calls.map((each) => each.seconds));
  const row = (total: number): Row => ({ ms: rounded((total * 1e3) / TIMED.updates) });
  const slowest = calls
    .filter((each) => each.seconds > inAddon / 50)
    .toSorted((a, b) => b.seconds - a.seconds)
    .map((each) => [
      `  ${each.name}`,
      { ...row(each.seconds), calls: rounded(each.count / TIMED.updates, 0) },
    ]);
  console.log("\nThe host's time for an update, measured with kernels that do nothing");
  console.table({
    'Main thread': row(seconds.main),
    'Device worker and optimizer threads': row(seconds.drivers),
    ' of which in the addon, by the wall clock': row(inAddon),
    ...Object.fromEntries(slowest),
    'Background threads, not counted below': row(seconds.others),
  });
}

function describeBatches({ batches }: CountedRun, peer: PeerCounts): string {
  const mean = (total: number): string => withCommas(Math.round(total / batches.length));
  const source = sum(batches.flatMap((batch) => batch.source));
  const target = sum(batches.flatMap((batch) => batch.target));
  const sentences = sum(batches.map((batch) => batch.target.length));
  const padding = 100 * (peer.paddedWords / (source + target) - 1);
  return (
    `Transformer-base in bfloat16, means of ${batches.length} updates: ${mean(sentences)} sentences, ` +
    `${mean(source)} source and ${mean(target)} target words. PyTorch's padding adds ${padding.toFixed(1)}%.`
  );
}

/** In each layer and for each query and key, two products forward and four backward, of two operations an element. */
function attentionFlop({ batches }: CountedRun): number {
  const pairs = batches.flatMap(({ source, target }) =>
    source.map((length, i) => length ** 2 + target[i] ** 2 + length * target[i]),
  );
  return (12 * WIDTH * DEPTH * sum(pairs)) / batches.length;
}

function isKeptByCompiler({ name, kind }: Launch): boolean {
  return kind === 'product' || /attention|adam/.test(name);
}

function printSummary(counted: CountedRun, timed: CountedRun, peer: PeerCounts): void {
  const ours = totalOf(counted.launches, COUNTED.updates);
  const theirs = totalOf(peer.launches, COUNTED.updates);
  const waits = sum(counted.calls.map((each) => each.waits)) / COUNTED.updates;
  console.log('\nAn update');
  console.table({
    graphgroup: { ...rowOf(ours), 'host waits': rounded(waits) },
    [`PyTorch ${peer.version}`]: { ...rowOf(theirs), 'host waits': peer.waits / COUNTED.updates },
  });
  const kept = totalOf(peer.launches.filter(isKeptByCompiler), COUNTED.updates);
  const host = (timed.seconds.main + timed.seconds.drivers) / TIMED.updates;
  const withDriver = host + ours.launches * DRIVER_SECONDS;
  console.log(
    [
      `Attention's own products, which neither row has, are ${(attentionFlop(counted) / 1e12).toFixed(2)} TFLOP by the sentences' lengths.`,
      `Bytes moved, over PyTorch's: ${(ours.bytes / theirs.bytes).toFixed(2)}`,
      `  over those of its products, attention and Adam alone, which torch.compile would keep: ${(ours.bytes / kept.bytes).toFixed(2)}`,
      `Host time, over the estimated GPU time: ${(host / ours.seconds).toFixed(2)} (${(host * 1e3).toFixed(1)} ms)`,
      `  with an assumed ${DRIVER_SECONDS * 1e6} µs a launch in CUDA's driver: ${(withDriver / ours.seconds).toFixed(2)}`,
      `GPU times are estimates for an H100, at ${H100.bytesPerSecond / 1e12} TB/s, ${H100.flopPerSecond / 1e12} TFLOP/s ` +
        `and ${H100.launchSeconds * 1e6} µs a launch. Nothing ran on a GPU: see docs/gpu-estimate.md.`,
    ].join('\n'),
  );
}

export async function reportGpuModel(folder: string): Promise<void> {
  // Without shuffling, any updates that are as many as the batches have each of them once.
  const few = prepare(folder, { ...WORKLOAD, batches: COUNTED.updates });
  const counted = countOurs(folder, { options: { ...few, shuffle: 'none' }, ...COUNTED });
  // The timed updates end well before the next epoch is read.
  const many = prepare(folder, { ...WORKLOAD, batches: TIMED.warmUp + TIMED.updates + 20 });
  const timed = countOurs(folder, { options: many, ...TIMED });
  const peer = countPeer(folder, counted.batches, WORKLOAD.vocabulary);
  console.log(describeBatches(counted, peer));
  printKernels("graphgroup's update, by kernel", counted.launches);
  printKernels("PyTorch's update, by op", peer.launches);
  printHost(timed);
  printSummary(counted, timed, peer);
}
