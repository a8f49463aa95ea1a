// Refuses scripts that import each other in a circle. Imports of types count too, which ESLint's rules leave out.
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import ts from 'typescript';
import { root } from '../lib/paths.js';
import { type Check, SCRIPTS } from './check.js';

function importsOf(file: string): string[] {
  const { importedFiles } = ts.preProcessFile(readFileSync(join(root, file), 'utf8'));
  return importedFiles
    .filter(({ fileName }) => fileName.startsWith('.'))
    .map(({ fileName }) => join(dirname(file), fileName).replace(/\.m?js$/, ''))
    .flatMap((stem) => SCRIPTS.map((extension) => stem + extension).find((path) => existsSync(join(root, path))) ?? []);
}

/** The circles that can be reached from these files, each from a file back to it. */
export function findCycles(files: readonly string[], imports: (file: string) => string[]): string[][] {
  const found: string[][] = [];
  const seen = new Set<string>();
  const visit = (file: string, way: readonly string[]): void => {
    if (way.includes(file)) found.push([...way.slice(way.indexOf(file)), file]);
    if (seen.has(file)) return;
    seen.add(file);
    for (const next of new Set(imports(file))) visit(next, [...way, file]);
  };
  for (const file of files) visit(file, []);
  return found;
}

export const cycles: Check = {
  name: 'cycles',
  extensions: SCRIPTS,
  run(files) {
    const found = findCycles(files, importsOf);
    for (const cycle of found) console.error(`An import cycle: ${cycle.join(' -> ')}`);
    return found.length === 0;
  },
};
