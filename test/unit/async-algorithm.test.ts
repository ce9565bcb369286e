// The parts of the asynchronous algorithm that need no threads.
import { describe, expect, test } from 'vitest';
import { defaultsOf } from '#dist/config/resolve.js';
import { asyncSettings } from '#dist/training/graph-group/settings.js';
import { Tickets } from '#dist/training/graph-group/tickets.js';
import { trainingOptions } from '#dist/training/options/all.js';

function ticketsFor(sizes, maxStaleness) {
  const tickets = new Tickets(maxStaleness);
  for (const size of sizes) tickets.addUpdate(size);
  return tickets;
}

describe('tickets', () => {
  test('fill the updates in order, and count the updates that a gradient has missed', () => {
    const tickets = ticketsFor([2, 1, 2], 4);
    const first = [tickets.take(0), tickets.take(0), tickets.take(0)];
    tickets.markOldestApplied();
    expect([...first, tickets.take(1), tickets.take(0)]).toEqual([
      { update: 0, staleness: 0 },
      { update: 0, staleness: 0 },
      { update: 1, staleness: 1 },
      { update: 2, staleness: 1 },
      { update: 2, staleness: 2 },
    ]);
  });

  test('refuse a gradient that is too stale, and keep its place for another', () => {
    const tickets = ticketsFor([1, 1], 0);
    tickets.take(0);
    expect([tickets.isWorthStarting, tickets.take(0)]).toEqual([false, undefined]);
    tickets.markOldestApplied();
    expect([tickets.isWorthStarting, tickets.take(1)]).toEqual([true, { update: 1, staleness: 0 }]);
  });

  test('are given out again once they are revoked, except those of applied updates', () => {
    const tickets = ticketsFor([1, 1, 1], 4);
    for (const version of [0, 0, 0]) tickets.take(version);
    tickets.markOldestApplied();
    tickets.revoke();
    expect(tickets.take(1)).toEqual({ update: 1, staleness: 0 });
  });
});

test.for([
  [
    'one CPU device is never late',
    { devices: 1 },
    {},
    { jobsPerUpdate: 1, lookahead: 0, waitsForUpdate: true },
  ],
  [
    'four CPU devices look ahead',
    { devices: 4 },
    {},
    { jobsPerUpdate: 6, lookahead: 0.5, maxStaleness: 4 },
  ],
  [
    'GPUs do not wait for the optimizer',
    { devices: 2, hasGpus: true },
    {},
    { jobsPerUpdate: 2, waitsForUpdate: false },
  ],
  [
    'ranks get a job for the time of the exchange',
    { devices: 4, hasRanks: true },
    {},
    { jobsPerUpdate: 7, waitsForUpdate: false },
  ],
  [
    'small updates raise the bound',
    { devices: 8 },
    { 'async-accumulate': 1 },
    { maxStaleness: 16 },
  ],
  [
    'without staleness there is no look-ahead',
    { devices: 4 },
    { 'max-staleness': 0 },
    { lookahead: 0 },
  ],
])('settings: %s', ([, topology, given, expected]) => {
  const options = { ...defaultsOf(trainingOptions), 'async-lookahead': 0.5, ...given };
  expect(asyncSettings(options, { hasGpus: false, hasRanks: false, ...topology })).toMatchObject(
    expected,
  );
});
