// What Ultralytics writes into its exports: the names of the classes, the task and the size, each as Python prints it.
import { fail } from '../errors.js';
import type { ImagePreprocessing, ModelInfo, PreprocessingChoice } from '../types/index.js';
import type { Findings } from './companions.js';
import { fitSize } from './image-processor.js';

type Entries = Readonly<Record<string, string>>;

const STRING = String.raw`'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"`;
/** One name, with its number if it is in a dictionary. JSON quotes the number. */
const NAME = new RegExp(String.raw`\s*(?:["']?(\d+)["']?\s*:\s*)?(${STRING}|\d+)\s*(?:,|$)`, 'gy');
/** One entry of a dictionary, whose value may be a list or a dictionary itself. */
const ENTRY = new RegExp(String.raw`'(\w+)':\s*(${STRING}|[[{](?:${STRING}|[^'"\]}])*[\]}]|[^,}]*)`, 'g');
const ESCAPES: Entries = { n: '\n', r: '\r', t: '\t' };

function unquote(literal: string): string {
  if (!/^["']/.test(literal)) return literal;
  return literal.slice(1, -1).replace(/\\(?:x(\w{2})|u(\w{4})|U(\w{8})|(.))/g, (_, x, u, long, other?: string) => {
    return other ? (ESCAPES[other] ?? other) : String.fromCodePoint(parseInt((x ?? u ?? long) as string, 16));
  });
}

/** From `{0: 'person', 1: 'bicycle'}` or `['person', 'bicycle']`. */
function parseNames(text: string): string[] {
  const inner = text.trim().slice(1, -1).trim();
  const matches = [...inner.matchAll(NAME)];
  const byIndex = new Map(matches.map(([, index, name], i) => [Number(index ?? i), unquote(name!)]));
  const isWhole = /^[[{].+[\]}]$/s.test(text.trim()) && matches.map(([match]) => match).join('') === inner;
  const names = matches.map((_, i) => byIndex.get(i));
  if (isWhole && names.every((name) => name !== undefined)) return names;
  return fail('invalid-model', 'its names are not a list of classes that counts from 0');
}

/** The file that is packed into a TFLite model, as the entries that an ONNX model has. Older ones are not JSON. */
export function parsePackedEntries(text: string): Entries {
  const isPython = /^\s*\{\s*'/.test(text);
  if (isPython) return Object.fromEntries([...text.matchAll(ENTRY)].map(([, key, value]) => [key!, unquote(value!)]));
  const print = (value: unknown): string =>
    typeof value === 'string' ? value : typeof value === 'boolean' ? (value ? 'True' : 'False') : JSON.stringify(value);
  return Object.fromEntries(Object.entries(JSON.parse(text) as object).map(([key, value]) => [key, print(value)]));
}

/** YOLOv5 gives only the stride and the names. */
export function isUltralytics({ names, stride, imgsz, author }: Entries): boolean {
  return names !== undefined && (stride !== undefined || imgsz !== undefined || author === 'Ultralytics');
}

export function fromUltralytics(entries: Entries, model: ModelInfo): Findings {
  const { task, imgsz = '', description = '' } = entries;
  const [height, width = height] = imgsz.match(/\d+/g)?.map(Number) ?? [640];
  const labels = parseNames(entries.names!);
  const [output, ...others] = model.outputs;
  const classifies = task === undefined ? output?.dims.length === 2 && others.length === 0 : task === 'classify';

  let choice: Exclude<PreprocessingChoice, string> & Partial<ImagePreprocessing> = { preset: 'yolo' };
  // YOLOv5's classifiers are normalized for ImageNet, and the later ones are not.
  if (classifies) choice = { preset: task === undefined ? 'imagenet' : 'unit', resize: 'crop', cropFraction: 1 };
  else if (/rt-?detr/i.test(description)) choice = { preset: 'unit', resize: 'stretch' };
  const kind = classifies ? 'classify' : task === 'detect' ? 'detect' : undefined;
  return { labels, preprocessing: fitSize({ ...choice, height, width }, model), task: kind && { kind } };
}
