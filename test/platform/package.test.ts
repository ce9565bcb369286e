// graphgroup as its users get it: installed from a git URL, as the README says, and from a tarball.
import { execFile } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync } from 'node:fs';
import { rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { linesOf, projectFile } from '../support/files.js';
import { blocksOf, FENCED } from '../support/markdown.js';
import { phrasePairs } from '../support/phrases.js';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const TSC = join(ROOT, 'node_modules/.bin/tsc');
const TSC_FLAGS =
  '--strict --module nodenext --target es2023 --lib es2023,esnext.disposable --types node --pretty false';
const TIMEOUT = 600_000;

/** The README's first block. `npm start` is run by itself below, and `npm test` is what runs this file. */
const IN_A_CLONE = ['npm start', 'npm test'];

function sectionOf(page, heading) {
  return projectFile(page)
    .split(/^## /m)
    .find((section) => section.startsWith(`${heading}\n`));
}

const [inAClone, ...inAProject] = blocksOf(projectFile('README.md'));
const [installing, ...using] = inAProject;

test('every block of the README is output, or a command or program that can be run', () => {
  expect(linesOf(inAClone.code).map((line) => line.replace(/ *#.*/, ''))).toEqual(IN_A_CLONE);
  expect(inAProject.filter(({ isShell, file }) => !isShell && !file)).toEqual([]);
  const prose = projectFile('README.md').replace(FENCED, '');
  expect(prose, 'an indented or unclosed block').not.toMatch(/^( {4}|\t|```|~~~)/m);
});

describe(
  'the installed package, whose dependencies come from the npm registry',
  { timeout: TIMEOUT },
  () => {
    let home, clone, tracked;

    /** A user's: without what `npm test` and CI add to the environment. */
    const environment = () => ({
      ...Object.fromEntries(
        Object.entries(process.env).filter(
          ([name]) => !/^(GRAPHGROUP_|GIT_|NODE_(ENV|PATH)|CUDA_HOME|npm_config_local_)/.test(name),
        ),
      ),
      PATH: process.env.PATH.split(delimiter)
        .filter((folder) => !folder.endsWith('node_modules/.bin'))
        .join(delimiter),
      CXX: join(ROOT, 'test/package/caching-compiler.sh'),
      OBJECT_CACHE: home,
      npm_config_prefer_offline: 'true',
      npm_config_audit: 'false',
      // If the bin were missing, npx would fetch a package of that name.
      npm_config_yes: 'false',
    });

    function attempt(cwd, script) {
      return new Promise((resolve) =>
        execFile('bash', ['-ec', script], { cwd, env: environment() }, (error, stdout, stderr) =>
          resolve({ failed: error !== null, output: stdout + stderr, stdout }),
        ),
      );
    }

    async function shell(cwd, script) {
      const result = await attempt(cwd, script);
      expect(result.failed, `${script}\n${result.output}`).toBe(false);
      return result;
    }

    function emptyProject(name, files) {
      const folder = join(home, name);
      mkdirSync(folder);
      for (const [file, contents] of Object.entries({ 'package.json': '{}', ...files }))
        writeFileSync(join(folder, file), contents);
      return folder;
    }

    /** Runs the blocks in order, and returns all that they print. */
    async function follow(project, blocks) {
      let output = '';
      for (const { code, file } of blocks) {
        if (file) writeFileSync(join(project, file), code);
        output += (await shell(project, file ? `node ${file}` : code)).output;
      }
      return output;
    }

    async function expectTypedProgramToWork(project) {
      cpSync(join(ROOT, 'test/package/program.mts'), join(project, 'program.mts'));
      const { output } = await attempt(project, `'${TSC}' ${TSC_FLAGS} program.mts`);
      // Without skipLibCheck, so that graphgroup's declarations are checked. tfjs's have errors of their own.
      const isOurs = (line) => /^(?!node_modules\/@(tensorflow|webgpu)\/)\S/.test(line);
      expect(output.split('\n').filter(isOurs)).toEqual([]);
      expect(JSON.parse((await shell(project, 'node program.mjs')).stdout)).toEqual({
        result: expect.objectContaining({ updates: 2, metrics: { lines: 2 }, reason: 'after' }),
        updates: [1, 2],
        scores: { lines: 2 },
        translations: [expect.any(String), expect.any(String)],
        x: 0.5,
      });
    }

    // A copy of the working tree, since packing rewrites dist/, which other tests are running.
    beforeAll(async () => {
      home = realpathSync(mkdtempSync(join(tmpdir(), 'graphgroup-test-')));
      clone = join(home, 'graphgroup');
      const { stdout } = await shell(ROOT, 'git ls-files --cached --others --exclude-standard');
      tracked = linesOf(stdout).filter((file) => existsSync(join(ROOT, file)));
      for (const file of tracked) cpSync(join(ROOT, file), join(clone, file));
      await shell(
        clone,
        `git init -q; git add -A
        git -c user.name=test -c user.email=test -c commit.gpgsign=false commit -qm test`,
      );
    });
    afterAll(() => rmSync(home, { recursive: true }));

    test('npm start trains the demo, and shows its translations', async () => {
      // Without the script before it, which would rewrite dist/.
      const start = 'npm start --ignore-scripts -- --after 1u --valid-freq 0';
      const { stdout } = await shell(ROOT, start);
      expect(stdout).toMatch(/Numbers that the model has not seen:\n( *[\d,]+ {2}.*\n){6}/);
    });

    describe('from a git URL', () => {
      const corpus = phrasePairs('train', 'valid', 'test');
      let project, installOutput;

      /** Another project with the same installation, but no model to resume. */
      function freshFolder(name) {
        const folder = emptyProject(name, corpus);
        symlinkSync(join(project, 'node_modules'), join(folder, 'node_modules'));
        return folder;
      }

      beforeAll(async () => {
        project = emptyProject('from-git', corpus);
        installOutput = await follow(project, [installing]);
      }, TIMEOUT);

      test('it is built as it is installed, and a TypeScript program can use it', async () => {
        expect(installOutput).toMatch(/native +works/);
        await expectTypedProgramToWork(project);
      });

      test('the README leads from raw text to translations, by command and from code', async () => {
        const output = await follow(project, using);
        expect(output).toContain('Backend: native');
        expect(existsSync(join(project, 'vocab.spm'))).toBe(true);
        expect(linesOf(readFileSync(join(project, 'test.out'), 'utf8'))).toHaveLength(4);
        expect(output).toMatch(/^length \d+$/m);
        expect(Number(/^Accuracy: (.*)/m.exec(output)[1])).toBeGreaterThan(0.8);
      });

      test("the manual's commands for tokenised text train, translate and score", async () => {
        const folder = freshFolder('tokenised');
        const output = await follow(folder, blocksOf(sectionOf('docs/data.md', 'Tokenised text')));
        expect(linesOf(readFileSync(join(folder, 'test.out'), 'utf8'))).toHaveLength(4);
        expect(output.match(/^-\d+\.\d+$/gm)).toHaveLength(4);
      });

      test("the manual's custom model learns that 2 × 10 + 1 is 21", async () => {
        const blocks = blocksOf(sectionOf('docs/api.md', 'Custom models')).filter(
          ({ file }) => file,
        );
        const output = await follow(freshFolder('custom'), blocks);
        expect(Number(/Tensor\s+\[\[([\d.]+)/.exec(output)[1])).toBeCloseTo(21, 0);
      });
    });

    describe('from a tarball, without install scripts', () => {
      const installed = 'node_modules/graphgroup';
      let project, packed, advice;

      beforeAll(async () => {
        symlinkSync(join(ROOT, 'node_modules'), join(clone, 'node_modules'));
        const [{ filename, files }] = JSON.parse((await shell(clone, 'npm pack --json')).stdout);
        packed = files.map(({ path }) => path);
        project = emptyProject('from-tarball', phrasePairs('train'));
        await shell(project, `npm install --ignore-scripts ../graphgroup/${filename}`);
        const { output } = await shell(project, 'npx graphgroup doctor');
        advice = /^ +native .*not built.* run: (.*)/m.exec(output)[1];
      }, TIMEOUT);

      test('it holds the licence and all that is compiled or copied later, and no tests', () => {
        const needed = tracked.filter((file) => /^(native|configs|examples|docs)\//.test(file));
        expect(packed).toEqual(expect.arrayContaining(['LICENSE', 'dist/index.d.ts', ...needed]));
        expect(packed.filter((file) => /^(test|src|build|bench)\//.test(file))).toEqual([]);
      });

      test('the command that it advises builds it, for the command line and for TypeScript', async () => {
        await shell(project, advice);
        const small = '--dim-emb 16 --transformer-dim-ffn 16 --cpu-threads 1 --after 2u';
        const { output } = await shell(
          project,
          `npx graphgroup train -t train.en train.de ${small}`,
        );
        expect(output).toContain('Backend: native');
        expect(existsSync(join(project, 'model.npz'))).toBe(true);
        await expectTypedProgramToWork(project);
      });

      test.for(['cuda', 'tensorflow'])(
        'the setup of %s gets as far as its download',
        async (backend) => {
          const script = `PATH= '${process.execPath}' ${installed}/scripts/setup-${backend}.js`;
          expect(await attempt(project, script)).toMatchObject({
            failed: true,
            output: expect.stringMatching(/This needs micromamba, which is not on the path.\n$/),
          });
        },
      );
    });
  },
);
