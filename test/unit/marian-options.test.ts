import { describe, expect, test } from 'vitest';
import { commands, declarationsOf } from '#dist/cli/commands.js';
import { parseFlags } from '#dist/cli/flags.js';
import { resolveOptions } from '#dist/config/resolve.js';
import { parseYaml } from '#dist/io/yaml.js';
import { formatReference } from '../../scripts/options-reference.js';
import { projectFile } from '../support/files.js';

describe.for(['train', 'translate', 'score'])('%s', (name) => {
  const { unsupported } = commands.get(name);
  const declarations = declarationsOf(commands.get(name));
  const marians = parseYaml(projectFile(`test/fixtures/marian-defaults/${name}.yml`));
  const resolve = (raw) => resolveOptions(declarations, raw, unsupported);

  test("every option of Marian's works, is named in the log, or is refused", () => {
    const { given, notes } = resolve(marians);
    for (const option of Object.keys(marians)) {
      expect(
        [declarations, unsupported].filter((table) => option in table),
        option,
      ).toHaveLength(1);
      if (unsupported[option]?.verdict === 'ignored') {
        expect(
          notes.filter((note) => note.split(':')[0].split(/,? /).includes(option)),
        ).toHaveLength(1);
      } else if (unsupported[option]) {
        const flags = parseFlags([`--${option}`, '7'], declarations, unsupported);
        expect(() => resolve(flags), option).toThrow(`Option "${option}" is not supported: `);
      }
    }
    expect(given.type).toBe('transformer');
  });

  test("options are Marian's, with its defaults, unless they are marked", () => {
    const { given } = resolve(marians);
    const differing = Object.keys(given).filter(
      (option) => String(given[option]) !== String(declarations[option].default),
    );
    const onPurpose = {
      train: ['tempdir', 'devices', 'data-threads'],
      translate: ['mini-batch', 'maxi-batch', 'devices'],
      score: ['devices'],
    };
    expect(differing.toSorted()).toEqual(onPurpose[name].toSorted());
    const others = Object.keys(declarations).filter(
      (option) => !(option in marians) && option !== 'config',
    );
    expect(others).toEqual(Object.keys(declarations).filter((option) => declarations[option].own));
  });
});

test('docs/options.md is what the declarations give', () => {
  expect(projectFile('docs/options.md')).toBe(formatReference());
});
