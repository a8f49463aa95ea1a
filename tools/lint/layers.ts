// Holds the code to the layers of docs/architecture.md.
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { root } from '../lib/paths.js';
import { type Check, CPP, SCRIPTS } from './check.js';
import { type Include, includesOf } from './includes.js';

/** What each folder of src/ may include, besides whatever those folders may. The longest match names a file's layer. */
const MAY_USE: Record<string, string[]> = {
  base: [],
  ops: ['base'],
  ir: ['ops'],
  rewrite: ['ir'],
  passes: ['rewrite'],
  frontend: ['ir'],
  onnx: ['frontend'],
  tflite: ['frontend'],
  torch: ['frontend'],
  format: ['ops'],
  'format/writer': ['ir', 'format'],
  runtime: ['format'],
  measure: ['format/writer', 'runtime'],
  quant: ['passes', 'measure'],
  pipeline: ['quant', 'onnx', 'tflite', 'torch'],
  bindings: ['runtime'],
  'bindings/optimizer': ['bindings', 'pipeline'],
};

/** Libraries that stay inside one folder of src/. */
const CONFINED: [header: RegExp, folder: string][] = [
  [/^xnnpack\/hardware-config\.h/, 'runtime/kernels'],
  [/^(xnnpack|pthreadpool)/, 'runtime/xnnpack'],
  [/^xxhash/, 'format'],
  [/^(unzip|yyjson)\.h/, 'torch/files'],
  [/^protozero\//, 'onnx'],
  [/^emscripten\/(bind|val)\.h/, 'bindings'],
];
const TOO_HEAVY = /^(iostream|fstream|sstream|format|regex|ranges)$/;

function layerOf(path: string): string | undefined {
  return Object.keys(MAY_USE).findLast((layer) => path.startsWith(`${layer}/`));
}

function mayUse(layer: string, other: string): boolean {
  return layer === other || (MAY_USE[layer] ?? []).some((below) => mayUse(below, other));
}

/** What is wrong with this include in this file of src/, if anything. */
export function includeFault(file: string, { path, system }: Include): string | undefined {
  const layer = layerOf(file);
  if (!layer) return 'this folder is in no layer';
  const confined = CONFINED.find(([header]) => header.test(path));
  if (confined) return file.startsWith(`${confined[1]}/`) ? undefined : `only src/${confined[1]} may include ${path}`;
  if (system) return TOO_HEAVY.test(path) ? `<${path}> costs too much in size or compile time` : undefined;
  if (path.endsWith('_generated.h')) return undefined;
  const other = path.includes('..') ? undefined : layerOf(path);
  if (!other) return `name "${path}" by its path under src/`;
  return mayUse(layer, other) ? undefined : `${layer} may not use ${other} ("${path}")`;
}

function cppFaults(file: string): string[] {
  return includesOf(file).flatMap((include) => includeFault(file.slice('src/'.length), include) ?? []);
}

/** The command and the page may import only what package.json exports. */
function webFaults(file: string): string[] {
  const { exports } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8')) as { exports: unknown };
  const imports = readFileSync(join(root, file), 'utf8').matchAll(/\b(?:from |import\(?\s*)'(\.[^']+)'/g);
  return [...imports]
    .map(([, path = '']) =>
      join(dirname(file), path)
        .replace(/^web/, './dist')
        .replace(/(\.[jt]s)?$/, '.js'),
    )
    .filter((path) => path.startsWith('./dist/lib/') && !JSON.stringify(exports).includes(`"${path}"`))
    .map((path) => `${path.replace('./dist', 'web')} is not a public entry of the package`);
}

function faultsOf(file: string): string[] {
  if (file.startsWith('src/')) return cppFaults(file);
  return /^web\/(cli|app|recipe)\//.test(file) ? webFaults(file) : [];
}

export const layers: Check = {
  name: 'layers',
  extensions: [...CPP, ...SCRIPTS],
  run(files) {
    const faults = files.flatMap((file) => faultsOf(file).map((fault) => `${file}: ${fault}`));
    for (const fault of faults) console.error(fault);
    return faults.length === 0;
  },
};
