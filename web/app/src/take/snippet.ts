// Code that runs a downloaded model as it is pasted.
import type { TaskKind } from 'netfold';
import { type InputKind, inputKindOf } from '../media.js';
import type { Info } from '../work/types.js';

/** The field of each task's answer, and an expression that tells of it in a line. */
const ANSWERS: Record<TaskKind, readonly [field: string, line: string]> = {
  classify: ['classes', 'classes[0].label ?? `class ${classes[0].index}`'],
  detect: ['boxes', '`${boxes.length} boxes`'],
  segment: ['mask', '`a mask of ${mask.width} by ${mask.height} pixels`'],
  image: ['pixels', '`a picture of ${pixels.width} by ${pixels.height} pixels`'],
  embed: ['vector', '`a vector of ${vector.length} numbers`'],
  stream: ['frames', '`${frames.length} frames`'],
  generate: ['text', 'text'],
  transcribe: ['text', 'text'],
  tensors: ['outputs', '`the outputs ${Object.keys(outputs)}`'],
};

/** What may be passed, and an input that needs no file. */
const INPUTS: Record<InputKind, readonly [comment: string, input: string]> = {
  image: [
    'Pass a path, a URL, a File, an <img> or a <video>. This is one grey pixel.',
    '{ width: 1, height: 1, data: Uint8Array.of(128, 128, 128, 255) }',
  ],
  audio: [
    'Pass a path, a URL, a File or an AudioBuffer. This is silence.',
    '{ sampleRate: 16000, samples: new Float32Array(SAMPLES) }',
  ],
  text: ['Text goes in an object, since a string is a path or a URL.', "{ text: 'Hello, world' }"],
  tensors: ['Pass a .npz file, or { type, dims, data } for each input. This is noise.', 'generateFeeds(predictor)'],
};

/** A string literal that is also safe inside a script element. */
function literal(text: string): string {
  return `'${JSON.stringify(text)
    .slice(1, -1)
    .replace(/['<]/g, (c) => (c === '<' ? '\\x3c' : "\\'"))}'`;
}

/** Vite copies a file into its build only if it is named in this form. */
function opening(file: string): string[] {
  const url = `./${file.replace(/[%#?\\]/g, encodeURIComponent)}`;
  return [`const file = new URL(${literal(url)}, import.meta.url);`, 'const predictor = await createPredictor(file);'];
}

/** Enough for two windows. */
function silentSamples({ preprocessing: saved }: Info): number {
  return 16_000 * (saved?.kind === 'audio' ? Math.ceil((2 * saved.length) / saved.sampleRate) : 1);
}

/** A module for Node or a bundler. */
export function moduleSnippet(file: string, info: Info): string {
  const kind = inputKindOf(info);
  const [comment, input] = INPUTS[kind];
  const [field] = ANSWERS[info.task.kind];
  return [
    "import { createPredictor } from 'netfold/predict';",
    ...(kind === 'tensors' ? ["import { generateFeeds } from 'netfold/data';"] : []),
    '',
    ...opening(file),
    '',
    `// ${comment}`,
    `const input = ${input.replace('SAMPLES', String(silentSamples(info)))};`,
    `const { ${field} } = await predictor.predict(input);`,
    `console.log(${field});`,
  ].join('\n');
}

/** A whole page, for a static server and no bundler. */
export function pageSnippet(file: string, info: Info): string {
  const isText = inputKindOf(info) === 'text';
  const [field, line] = ANSWERS[info.task.kind];
  return [
    '<!doctype html>',
    '<meta charset="utf-8" />',
    `<input type="${isText ? 'text' : 'file'}" disabled /> <output></output>`,
    '<script type="module">',
    "  import { createPredictor } from './node_modules/netfold/dist/lib/predict.js';",
    '',
    ...opening(file).map((statement) => `  ${statement}`),
    "  const input = document.querySelector('input');",
    '  input.disabled = false;',
    '  input.onchange = async () => {',
    `    const { ${field} } = await predictor.predict(${isText ? '{ text: input.value }' : 'input.files[0]'});`,
    `    document.querySelector('output').value = ${line};`,
    '  };',
    '</script>',
  ].join('\n');
}
