import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { defaultsOf } from '#dist/config/resolve.js';
import { Layout } from '#dist/models/layout.js';
import { Optimizer } from '#dist/optimizers/optimizer.js';
import { trainingOptions } from '#dist/training/options/all.js';
import { partition } from '#dist/training/shards/partition.js';
import { createSharedParameters } from '#dist/training/shards/shards.js';

const span = (begin, end) => ({ begin, end });
const cutsOf = (ranges) => [ranges[0].begin, ...ranges.map(({ end }) => end)];

describe('partition', () => {
  test.for([
    ['cuts evenly, on cache lines', span(0, 160), 3, [], [0, 48, 96, 160]],
    ['counts from where the range begins', span(64, 192), 2, [], [64, 128, 192]],
    ['leaves the last empty if there are too few lines', span(0, 32), 3, [], [0, 16, 32, 32]],
    ['moves a cut back to the nearer end', span(0, 512), 2, [span(192, 448)], [0, 192, 512]],
    ['moves a cut on to the nearer end', span(0, 512), 2, [span(64, 320)], [0, 320, 512]],
    ['keeps a cut between tensors', span(0, 128), 2, [span(0, 64), span(64, 128)], [0, 64, 128]],
    ['gives a lone tensor to one range', span(0, 192), 3, [span(0, 192)], [0, 0, 192, 192]],
  ])('%s', ([, all, count, wholeTensors, cuts]) => {
    expect(cutsOf(partition(all, count, wholeTensors))).toEqual(cuts);
  });
});

describe('the shards of all ranks', () => {
  function sharedOf(specs, shardCount, place) {
    const layout = new Layout(specs);
    const optimizer = new Optimizer(defaultsOf(trainingOptions), layout);
    return { layout, ...createSharedParameters(layout, shardCount, optimizer, place) };
  }
  const constraint = { kind: 'nonNegative' };

  test.for([
    ['no constraint', {}, [0, 64, 128, 192, 256]],
    ['a constraint that a frozen tensor has', { constraint, frozen: true }, [0, 64, 128, 192, 256]],
    ['a constraint', { constraint }, [0, 192, 224, 256]],
  ])('are cut with %s in view', ([, more, cuts]) => {
    const specs = [
      { name: 'a', shape: [10, 15], ...more },
      { name: 'b', shape: [3] },
    ];
    expect(cutsOf(sharedOf(specs, 2, { rank: 0, size: 2 }).shards)).toEqual(cuts);
  });

  test('cover the weights once, and hold each constrained tensor whole', () => {
    const tensor = fc.record({
      shape: fc.tuple(fc.integer({ min: 1, max: 500 })),
      constraint: fc.constantFrom(constraint, undefined),
    });
    const tensors = fc.array(tensor, { minLength: 1, maxLength: 8 });
    const counts = [fc.integer({ min: 1, max: 9 }), fc.integer({ min: 1, max: 5 }), fc.nat()];
    const property = fc.property(tensors, ...counts, (specs, shardCount, size, pick) => {
      const named = specs.map((spec, i) => ({ name: `t${i}`, ...spec }));
      const place = { rank: pick % size, size };
      const { layout, shards, rankRanges, owned } = sharedOf(named, shardCount, place);
      for (const ranges of [shards, rankRanges]) {
        expect([...ranges.map(({ begin }) => begin), layout.size]).toEqual([
          0,
          ...ranges.map(({ end }) => end),
        ]);
      }
      expect(rankRanges).toHaveLength(size);
      for (const { begin, end, isForeign } of shards) {
        expect(begin % 16 === 0 && begin < end).toBe(true);
        expect(isForeign).toBe(end <= owned.begin || owned.end <= begin);
      }
      for (const slot of layout.slots.filter((each) => each.constraint))
        expect(shards.some(({ begin, end }) => begin <= slot.begin && slot.end <= end)).toBe(true);
    });
    fc.assert(property, { seed: 1 });
  });
});
