// The page of examples/web, served and used as a user would.
import { spawn } from 'node:child_process';
import { existsSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { openBrowser } from './browser.js';
import { judgePackages } from './transformers-js.js';

/** Runs `npm start` in the folder until the test ends, and returns the address that it prints. */
async function serve(site) {
  const server = spawn('npm', ['start'], {
    cwd: site,
    // In a group of its own, so that the server ends with npm.
    detached: true,
    env: { ...process.env, HOST: '127.0.0.1', PORT: '0' },
  });
  onTestFinished(() => server.exitCode ?? process.kill(-server.pid, 'SIGKILL'));
  let output = '';
  for (const stream of [server.stdout, server.stderr])
    stream.on('data', (data) => (output += data));
  const address = /http:\/\/[\w.]+:\d+/;
  await expect.poll(() => output, { timeout: 60_000 }).toMatch(address);
  return address.exec(output)[0];
}

/**
 * `site` is a copy of examples/web with the export in model/. If `npm install` has not run there, it
 * gets the same packages from test/judges. The page may ask no other server for anything.
 */
export async function translateInPage(context, site, text) {
  const packages = join(site, 'node_modules');
  if (!existsSync(packages)) symlinkSync(judgePackages(context), packages);
  const page = await openBrowser(context);
  const address = await serve(site);
  const outside = [];
  await page.route(
    (url) => url.origin !== address,
    (route) => {
      outside.push(route.request().url());
      return route.abort();
    },
  );
  const status = page.locator('#status');
  const settled = async () => {
    await expect.poll(() => status.textContent(), { timeout: 100_000 }).not.toMatch(/…$/);
    expect([await status.textContent(), outside]).toEqual(['', []]);
  };
  await page.goto(address);
  await settled();
  await page.getByRole('textbox').fill(text);
  await page.getByRole('button', { name: 'Translate' }).click();
  await settled();
  return (await page.locator('output').textContent()).replace(/\n$/, '');
}
