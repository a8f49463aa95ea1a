// Reads a labels file: a list of classes, or a table of files and their classes.
import { fail, quote } from '../errors.js';
import { isRecord } from '../options.js';
import { readSource } from '../source.js';
import type { Labels, Source } from '../types/index.js';
import { linesOf, tableOf, unquote } from './table.js';
import { decodeText } from './text-encoding.js';

/** What tells a table of files whose names have no extension from a list of classes. */
export interface SampleNames {
  /** As `stemOf` gives them. */
  readonly stems: ReadonlySet<string>;
  readonly classCount?: number;
}

const SEPARATORS = ['\t', ';', ',', '|', ':', ' '];
/** A comment, or the fence around text that was copied from Markdown. */
const REMARK = /^[ \t]*((#|\/\/)[ \t]+\S|```).*/gm;
const MAX_CLASSES = 1_000_000;
export const MEDIA_NAME =
  /\.(jpe?g|jfif|png|webp|gif|bmp|avif|heic|tiff?|wav|mp3|flac|ogg|opus|m4a|aac|mp4|webm|mov|np[yz])$/i;
const CLASS_HEADING =
  /^((class|label|category|display)[ _-]?names?|labels?|class(es)?|categor(y|ies)|names?|target|y)$/i;
const NUMBER_HEADING = /^((class|label|category)[ _-]?)?(id|index|idx|number|no\.?|#)$/i;
const FILE_HEADING = /^((file|image|img|photo|path)[ _-]?(name|path|id)?s?|fname)$/i;

const isIndex = (cell = ''): boolean => /^\d+(\.0)?$/.test(cell);
const isHeading = (cell: string): boolean => [CLASS_HEADING, NUMBER_HEADING, FILE_HEADING].some((it) => it.test(cell));

export function withoutExtension(path: string): string {
  return path.replace(MEDIA_NAME, '').replace(/\.txt$/i, '');
}

/** A file's name without its folders and its extension, in lower case. */
export function stemOf(path: string): string {
  return withoutExtension(path.split(/[\\/]/).at(-1)!).normalize('NFC').toLowerCase();
}

/** Whether these keys, which have no extension, are files with a label each, and not classes with a number or synonym. */
function namesFiles(keys: readonly string[], labels: readonly string[], { stems, classCount }: SampleNames): boolean {
  const found = keys.filter((key) => stems.has(stemOf(key))).length;
  const repeats = new Set(labels).size * 1.5 <= labels.length;
  // A list that counts from 1, or lacks the background, is one off.
  const mayBeClasses = classCount === undefined || Math.abs(keys.length - classCount) <= Number(classCount > 100);
  if (keys.every((key) => isIndex(key))) return found > 0 && (repeats || !mayBeClasses);
  return found === keys.length || (stems.size > 0 && repeats && !mayBeClasses) || (found > 0 && !mayBeClasses);
}

function refuse(problem: string): never {
  return fail('invalid-input', `the labels file ${problem}`);
}

function fromIndexed(entries: readonly (readonly [index: string, name: string])[]): Labels {
  const classes: string[] = [];
  for (const [index, name] of entries) {
    if (Number(index) >= MAX_CLASSES) refuse(`has the class number ${index}, above the limit of ${MAX_CLASSES}`);
    if ((classes[Number(index)] ?? name) !== name) refuse(`gives class ${index} two names`);
    classes[Number(index)] = name;
  }
  return { kind: 'classes', classes: Array.from(classes, (name) => name ?? '') };
}

function fromFiles(entries: readonly (readonly [file: string, label: string])[]): Labels {
  const files = new Map<string, string>();
  for (const [file, label] of entries) {
    const path = file.replaceAll('\\', '/').replace(/^\.\//, '');
    const name = isIndex(label) ? String(Number(label)) : label;
    if ((files.get(path) ?? name) !== name) refuse(`gives ${quote(path)} two classes`);
    if (name !== '') files.set(path, name);
  }
  return { kind: 'files', files: Object.fromEntries(files) };
}

/** A list, `{"0": "cat"}`, `{"cat": 0}`, `{"a.jpg": "cat"}`, Keras's `{"0": ["n01", "cat"]}`, or a config's id2label. */
function fromJson(json: unknown, samples: SampleNames): Labels {
  const map = isRecord(json) && isRecord(json.id2label) ? json.id2label : json;
  const entries = Object.entries(map as object).map(([key, value]): [string, string] => {
    const name: unknown = Array.isArray(value) ? value.at(-1) : value;
    if (typeof name === 'string' || typeof name === 'number') return [key, String(name)];
    return refuse(`has no name or number under ${quote(key)}`);
  });
  if (entries.length === 0) refuse('is empty');
  const [keys, values] = [entries.map(([key]) => key), entries.map(([, value]) => value)];
  if (map === json && !Array.isArray(json) && namesFiles(keys, values, samples)) return fromFiles(entries);
  if (entries.every(([key]) => isIndex(key))) return fromIndexed(entries);
  if (entries.every(([key]) => MEDIA_NAME.test(key))) return fromFiles(entries);
  if (entries.every(([, value]) => isIndex(value))) return fromIndexed(entries.map(([name, index]) => [index, name]));
  return refuse('is JSON that maps neither numbers to classes nor files to classes');
}

/** The column of the class: the one headed so, or the only other one. */
function classColumn(header: readonly string[], rows: readonly string[][], keyColumn: number): number | undefined {
  const others = rows[0]!.map((_, i) => i).filter((i) => i !== keyColumn && rows.some((row) => row[i]));
  if (others.length === 0) refuse('has no classes in it');
  return others.find((i) => CLASS_HEADING.test(header[i] ?? '')) ?? (others.length === 1 ? others[0] : undefined);
}

function asFileTable(lines: readonly string[], separator: string): Labels | undefined {
  const table = tableOf(lines, separator).map((cells, i) => {
    // Without a real separator, the file's extension tells where its name ends: both may hold spaces.
    const spaced = separator === ' ' && /^(.*?\.\w{3,4}"?) +(.*)$/.exec(lines[i]!);
    return spaced ? [unquote(spaced[1]!), unquote(spaced[2]!)] : cells;
  });
  const isEntry = (row: string[]): boolean => row.length > 1 && row.some((cell) => MEDIA_NAME.test(cell));
  const rows = table.filter(isEntry);
  if (rows.length === 0) return undefined;
  const header = table[table.findIndex(isEntry) - 1] ?? [];
  const file = rows[0]!.findIndex((cell) => MEDIA_NAME.test(cell));
  const label = classColumn(header, rows, file) ?? refuse('has several columns; head that of the class "label"');
  return fromFiles(rows.map((row) => [row[file] ?? '', row[label] ?? '']));
}

/** Files that are named without an extension: under a heading such as "image", or like the samples. */
function asStemTable(lines: readonly string[], separator: string, samples: SampleNames): Labels | undefined {
  const table = tableOf(lines, separator);
  const isHeader = (row: string[]): boolean => row.length > 1 && row.some(isHeading) && !row.some((it) => isIndex(it));
  const start = table.slice(0, 5).findIndex(isHeader) + 1;
  const header = table[start - 1] ?? [];
  const rows = table.slice(start).filter((row) => row.join() !== header.join());
  const width = Math.max(header.length, 2);
  const isEven = rows.every((row) => row.length > 1 && !row.slice(width).some(Boolean));
  if (!isEven || !rows.some((row) => row.filter(Boolean).length > 1)) return undefined;

  const column = (i: number): string[] => rows.map((row) => row[i] ?? '');
  const matches = rows[0]!.map((_, i) => column(i).filter((cell) => samples.stems.has(stemOf(cell))).length);
  const headed = header.findIndex((cell) => FILE_HEADING.test(cell));
  const file = headed >= 0 ? headed : matches.indexOf(Math.max(...matches));
  const label = classColumn(header, rows, file);
  if (label === undefined || (headed < 0 && !namesFiles(column(file), column(label), samples))) return undefined;
  return fromFiles(rows.map((row) => [row[file] ?? '', row[label] ?? '']));
}

/** Numbered classes, below any title and header. */
function asClassTable(lines: readonly string[], separator: string): Labels | undefined {
  const table = tableOf(lines, separator);
  const header = table.findIndex((row) => row.length > 1 && row.some(isHeading) && !row.some((cell) => isIndex(cell)));
  const start = header >= 0 && header < 5 ? header + 1 : 0;
  const rows = table.slice(start).filter((row) => row.join() !== table[start - 1]?.join());
  const key = rows[0]?.findIndex((_, i) => rows.every((row) => row.length > 1 && isIndex(row[i]))) ?? -1;
  // "digit 0" is a name, where "0 cat" is a numbered one.
  if (key < 0 || (separator === ' ' && key > 0)) return undefined;
  const isRagged = key === 0 && (start === 0 || rows.some((row) => row.length > table[header]!.length));
  if (separator === ' ' || isRagged) {
    const glue = separator === ' ' ? ' ' : `${separator} `;
    return fromIndexed(rows.map(([index, ...name]) => [index!, name.filter(Boolean).join(glue)]));
  }
  const name =
    classColumn(table[start - 1] ?? [], rows, key) ?? refuse('has several columns; head that of the class "name"');
  return fromIndexed(rows.map((row) => [row[key]!, row[name] ?? '']));
}

function asClassList(lines: readonly string[]): Labels {
  const names = lines.map((line) => unquote(line.replace(/[,;\t]+$/, '')));
  const headings = names[0]!.split(/[,;|\t]/).map(unquote);
  if (headings.length > 1 ? headings.every(isHeading) : /^(id|index)$/i.test(names[0]!)) {
    refuse(`has the header ${quote(names[0]!)}, but its rows do not each give a class with its number or file`);
  }
  return { kind: 'classes', classes: names.length > 1 && CLASS_HEADING.test(names[0]!) ? names.slice(1) : names };
}

export function parseLabels(bytes: Uint8Array, samples: SampleNames = { stems: new Set() }): Labels {
  const text = decodeText(bytes).replace(REMARK, '').trim();
  if (text.includes('\0')) refuse('is not text; save it as .txt, .csv or .json');
  if (/^(\{|\[\s*["\d\]])/.test(text)) {
    let json: unknown;
    try {
      json = JSON.parse(text);
    } catch (error) {
      fail('invalid-input', 'the labels file starts as JSON does, but is not valid JSON', error);
    }
    return fromJson(json, samples);
  }
  const lines = linesOf(text);
  if (lines.length === 0) refuse('is empty');
  const unclosed = lines.find((line) => /(^|[,;\t])"[^"]*$/.test(line) && line.split('"').length % 2 === 0);
  if (unclosed) refuse(`has a quotation that does not end on its line: ${quote(unclosed)}`);
  if (lines.slice(1).every((line) => MEDIA_NAME.test(line) && !/[,;|\t]/.test(line)) && lines.length > 1) {
    refuse('lists files, but not their classes');
  }
  for (const read of [asFileTable, asStemTable, asClassTable]) {
    for (const separator of SEPARATORS.filter((each) => text.includes(each))) {
      const labels = read(lines, separator, samples);
      if (labels) return labels;
    }
  }
  return asClassList(lines);
}

/** Reads a list of classes, or a table of files and their classes, as text, CSV or JSON in any common encoding. */
export async function readLabels(source: Source): Promise<Labels> {
  return parseLabels(await readSource(source));
}
