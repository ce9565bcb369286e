// Reads one line of a log: graphgroup's, plain or JSON, or that of any version of Marian.

/** What a cost line may tell. */
export const QUANTITIES = [
  'cost',
  'rate',
  'wordsPerSecond',
  'gradientNorm',
  'staleness',
  'seconds',
] as const;

export type Quantity = (typeof QUANTITIES)[number];

export type LogLine =
  | { kind: 'cost'; update: number; epoch: number; values: Partial<Record<Quantity, number>> }
  | { kind: 'valid'; update: number; metric: string; value: number; best: number }
  | { kind: 'resume'; update: number };

// Lines may begin with anything: a time, an MPI rank, a job scheduler's prefix. An epoch has decimals with
// `logical-epoch`. Something must follow the cost, or it may be half of a number that a crash cut off.
const COST = /\bEp\. ([\d.]+) : Up\. (\d+) : Sen\. [\d,]+ : Cost (\S+) [:*]/;
const VALID =
  /\[valid\] (?:Ep\. [\d.]+ : Up\. )?(\d+) : (.+) : (\S+) : (new best|stalled|no effect)(?:.*last best: (\S+)\))?/;
const RESUME = /\bResuming .* after (\d+) updates$/;

const FIELDS = Object.entries({
  rate: / : L\.r\. (\S+e[+-]\d\d)/,
  wordsPerSecond: / : (\S+) words\/s/,
  gradientNorm: / : gNorm (\S+)/,
  staleness: / : Stale (\S+) /,
  seconds: / : Time (\S+)s/,
}) as [Quantity, RegExp][];

/** `nan` and `inf` become NaN, as does the largest float, which is Marian's best before any score. */
function numberOf(text: string | undefined): number {
  return Math.abs(Number(text)) < 3.4e38 ? Number(text) : Number.NaN;
}

function parseText(text: string): LogLine | undefined {
  // An option's value is the user's text, which may look like any other line.
  if (text.includes('[config] ')) return undefined;
  const cost = COST.exec(text);
  if (cost) {
    const values: Partial<Record<Quantity, number>> = { cost: numberOf(cost[3]) };
    for (const [name, pattern] of FIELDS) {
      const field = pattern.exec(text);
      if (field) values[name] = numberOf(field[1]);
    }
    return { kind: 'cost', epoch: Number(cost[1]), update: Number(cost[2]), values };
  }
  const valid = VALID.exec(text);
  if (valid) {
    const [, update, metric, value, verdict, lastBest] = valid;
    const best = numberOf(verdict === 'new best' ? value : lastBest);
    return { kind: 'valid', update: Number(update), metric, value: numberOf(value), best };
  }
  const resume = RESUME.exec(text);
  return resume ? { kind: 'resume', update: Number(resume[1]) } : undefined;
}

function parseJson(text: string): LogLine | undefined {
  let entry: Record<string, unknown>;
  try {
    entry = JSON.parse(text) as Record<string, unknown>;
  } catch {
    return undefined;
  }
  // `msg` is pino's name for it, in the logs of programs that use the API.
  const message = entry.message ?? entry.msg;
  const line = typeof message === 'string' ? parseText(message) : undefined;
  if (line?.kind !== 'cost') return line;
  // The fields have more digits than the message, and the rate even without `lr-report`.
  for (const name of QUANTITIES) {
    const value = entry[name];
    if (typeof value === 'number') line.values[name] = value;
  }
  return line;
}

/** Nothing, for a line that tells nothing of progress. */
export function parseLogLine(line: string): LogLine | undefined {
  // Trimming also takes a byte order mark.
  const text = line.trim();
  return text.startsWith('{') ? parseJson(text) : parseText(text);
}
