import { dirname, resolve } from 'node:path';
import type { Command } from 'commander';
import { readSettings } from '../recipe/file.js';
import { readJsonObject } from './files.js';

/** Flags on the command line win. Paths in the file are relative to it. */
export async function applySettings(command: Command, path: string): Promise<void> {
  const settings = readSettings(await readJsonObject(path), path, {
    locate: (named) => resolve(dirname(path), named),
    isOverridden: (name) => command.getOptionValueSource(name) === 'cli',
  });
  for (const [name, value] of Object.entries(settings)) command.setOptionValueWithSource(name, value, 'config');
}
