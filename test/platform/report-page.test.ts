import { mkdirSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { openBrowser } from '../support/browser.js';
import { graphgroup } from '../support/cli.js';
import { projectFile, scratch } from '../support/files.js';

// With its slash, this is a file in a folder.
const FILE = '<img src=x onerror=alert(1)></script><!--$&.log';
const METRIC = '</script><img src=x onerror=alert(2)>';

const LOG = `Ep. 1 : Up. 1 : Sen. 9 : Cost 3.50000000 : Time 1.00s : 900.00 words/s : Stale 1.50 (max 2)
Ep. 1 : Up. 15 : Sen. 99 : Cost NaN : Time 1.00s : 900.00 words/s : Stale 1.50 (max 2)
Ep. 1 : Up. 30 : Sen. 999 : Cost 2.25000000 : Time 1.00s : 900.00 words/s : Stale 1.50 (max 2)
[valid] Ep. 1 : Up. 30 : ${METRIC} : 12.5 : new best
`;

/** The pixels of a chart that have exactly this colour. */
function countPixels(canvas, colour) {
  const { data } = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
  return data.filter((_, i) => i % 4 === 0 && colour.every((part, j) => data[i + j] === part))
    .length;
}

test('in a browser, the page compares runs, shows markup as text and makes no request', async (context) => {
  const page = await openBrowser(context);
  const folder = scratch({
    'marian.log': projectFile('test/marian-cases/postnorm-adam/train.expected'),
    'empty.log': 'Training started\n',
  });
  mkdirSync(folder.at(FILE.split('/')[0]));
  folder.write(FILE, LOG);
  const { log } = await graphgroup(folder, ['report', 'marian.log', FILE, 'empty.log']);
  expect(log).toMatch(/\[warn\] empty.log: No cost or validation line/);

  const [requests, trouble] = [[], []];
  page.on('request', (request) => requests.push(request.url()));
  // A request that the page's own policy blocks shows in the console.
  for (const event of ['console', 'pageerror', 'dialog'])
    page.on(event, (what) => trouble.push(what));
  const url = pathToFileURL(folder.at('report.html')).href;
  await page.goto(url);

  const texts = (selector) => page.locator(selector).allTextContents();
  expect(await texts('nav label')).toEqual(['marian.log', FILE, 'empty.log']);
  expect(await texts('h2')).toEqual([
    'Cost',
    `Validation: ${METRIC}`,
    'Learning rate',
    'Words per second',
    'Staleness',
    'Gradient norm',
  ]);
  expect(await texts('thead th')).toContain(`Best ${METRIC}`);
  expect(await texts('tbody tr:nth-child(2) > *')).toEqual([
    `${FILE}The cost is not finite at update 15`,
    '30',
    '1',
    '3s',
    '2.25',
    '12.5at 30',
    '900',
    '1.50',
  ]);

  const cost = page.locator('figure').first();
  const area = cost.locator('.u-over');
  await area.hover({ position: { x: (await area.boundingBox()).width - 2, y: 50 } });
  expect(await cost.locator('[role=tooltip] > div > *').allTextContents()).toEqual([
    'marian.log',
    '1.41018',
    'at 30',
    FILE,
    '2.25',
    'at 30',
  ]);

  const marians = () => cost.locator('canvas').evaluate(countPixels, [0x3b, 0x82, 0xf6]);
  await cost.getByLabel('log scale').check();
  expect(await marians()).toBeGreaterThan(100);
  await page.getByLabel('marian.log').uncheck();
  expect(await marians()).toBe(0);

  expect(await page.locator('img').count()).toBe(0);
  expect([requests, trouble]).toEqual([[url], []]);
});
