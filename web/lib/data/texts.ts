// Reads the texts in a file: lines, a table, or JSON records.
import { fail, messageOf, quote } from '../errors.js';
import { parse } from '../libraries/csv.js';
import { isRecord, isString } from '../options.js';
import { placeOf, readSource } from '../source.js';
import type { LabelledText, Source } from '../types/index.js';
import { linesOf, unquote } from './table.js';
import { decodeText, isTextFile } from './text-encoding.js';

/** Where a table's rows, or JSON's records, keep each part of a sample. */
interface Columns {
  readonly text: number;
  readonly textPair?: number;
  readonly label?: number;
}

const MAX_BYTES = 64 * 2 ** 20;
const DELIMITERS = ['\t', ',', ';', '|'];
/** A header may stand below a title. */
const HEADER_ROWS = 5;
const MAX_WORDS_IN_HEADING = 4;
const TEXT_HEADING =
  /^(text|sentence|content|body|review|comment|message|tweet|document|passage|query|question|prompt|input)s?$/;
const LABEL_HEADING = /^(labels?|class|category|target|sentiment|intent|y)$/;
const ID_HEADING = /^(id|idx|index)$/;
const PAIRS = [
  [/^text$/, /^textpair$/],
  [/^(text|sentence|question)[1a]$/, /^(text|sentence|question)[2b]$/],
  [/^premise$/, /^hypothesis$/],
  [/^(query|question)$/, /^(passage|document|answer|context|sentence)$/],
] as const;

const plain = (heading: string): string => heading.toLowerCase().replace(/[\s_-]/g, '');
const isProse = (cell = ''): boolean => /\p{L}.*\s\S|\p{Lo}{4}/u.test(cell.slice(0, 200));

function isTextHeading(cell: string): boolean {
  return [TEXT_HEADING, ...PAIRS.flat()].some((heading) => heading.test(plain(cell)));
}

function isHeading(cell: string): boolean {
  return isTextHeading(cell) || LABEL_HEADING.test(plain(cell)) || ID_HEADING.test(plain(cell));
}

/** A sentence beside the label "question" is no header. */
function mayBeHeader(cells: readonly string[]): boolean {
  return cells.length > 1 && cells.every((cell) => cell.split(' ').length <= MAX_WORDS_IN_HEADING);
}

function refuse(problem: string): never {
  return fail('invalid-input', `the file ${problem}`);
}

/** A pair of known headings, else "text", else the one heading like it, else the one column of several words. */
function chooseColumns(header: readonly string[], rows: readonly string[][], noun: 'column' | 'field'): Columns {
  const all = [...header.keys()];
  const headed = (heading: RegExp): number[] => all.filter((i) => heading.test(plain(header[i]!)));
  const show = (columns: number[]): string => columns.map((i) => (header[i] ? quote(header[i]) : i + 1)).join(', ');

  const labels = [headed(/^label$/), headed(LABEL_HEADING)].find((found) => found.length > 0) ?? [];
  if (labels.length > 1) refuse(`has several ${noun}s that may be the label (${show(labels)}); name one "label"`);
  const [label] = labels;
  for (const [first, second] of PAIRS) {
    const [[text], [textPair]] = [headed(first), headed(second)];
    if (text !== undefined && textPair !== undefined) return { text, textPair, label };
  }
  const hasWords = (i: number): boolean => rows.some((row) => /\p{L}/u.test(row[i] ?? ''));
  const filled = all.filter((i) => i !== label && !ID_HEADING.test(plain(header[i]!)) && hasWords(i));
  const prose = filled.filter((i) => rows.filter((row) => isProse(row[i])).length * 2 >= rows.length);
  const texts = [headed(/^text$/), headed(TEXT_HEADING), prose].find((found) => found.length > 0) ?? filled;
  if (texts.length === 0) refuse('has no text in it');
  if (texts.length > 1) refuse(`has several ${noun}s that may be the text (${show(texts)}); name one "text"`);
  return { text: texts[0]!, label };
}

function textsOf(rows: readonly string[][], { text, textPair, label }: Columns): LabelledText[] {
  return rows
    .filter((row) => row[text])
    .map((row) => ({
      text: row[text]!,
      ...(textPair !== undefined && row[textPair] && { textPair: row[textPair] }),
      ...(label !== undefined && row[label] && { label: row[label] }),
    }));
}

function fromRecords(values: readonly unknown[]): LabelledText[] {
  const records = values.map((value, i) => {
    if (isString(value)) return { text: value };
    return isRecord(value) ? value : refuse(`has neither a string nor an object as its record ${i + 1}`);
  });
  const header = [...new Set(records.flatMap((record) => Object.keys(record)))];
  const cellOf = (value: unknown): string => (typeof value === 'object' ? '' : `${(value as string) ?? ''}`.trim());
  const rows = records.map((record) => header.map((field) => cellOf(record[field])));
  return textsOf(rows, chooseColumns(header, rows, 'field'));
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** One array of records, or a record on each line. */
function fromJson(text: string): LabelledText[] {
  const whole = parseJson(text);
  if (whole !== undefined) return fromRecords(Array.isArray(whole) ? whole : [whole]);
  const records = text.split('\n').flatMap((line, i) => {
    return linesOf(line).map((json) => parseJson(json) ?? refuse(`is not valid JSON on its line ${i + 1}`));
  });
  return fromRecords(records);
}

function rowsOf(text: string, delimiter: string): string[][] {
  const read = (quotes: boolean): string[][] =>
    parse(text, { delimiter, quote: quotes && '"', ltrim: true, relax_quotes: true, relax_column_count: true });
  let rows: string[][];
  try {
    // Many files with tabs quote nothing, so that a quotation mark in them is text.
    rows = read(delimiter !== '\t' || text.split(/[\t\n]/).every((cell) => !/^"[^"]*"[^"]/.test(cell.trim())));
  } catch (error) {
    rows = delimiter === '\t' ? read(false) : refuse(`is not a valid table: ${quote(messageOf(error))}`);
  }
  return rows.map((row) => row.map((cell) => cell.trim())).filter((row) => row.some(Boolean));
}

/** The delimiter of a header that has several cells, and names the text's among them. */
function delimiterOfHeader(lines: readonly string[]): string | undefined {
  const isHeader = (cells: string[]): boolean => mayBeHeader(cells) && cells.some(isTextHeading);
  const top = lines.slice(0, HEADER_ROWS);
  return DELIMITERS.find((delimiter) => top.some((line) => isHeader(line.split(delimiter).map(unquote))));
}

/** The delimiter that parts the first lines evenly. A comma before a space is a sentence's own. */
function delimiterOfRows(lines: readonly string[]): string | undefined {
  const top = lines
    .slice(0, 50)
    .join('\n')
    .replace(/"[^"]*"/g, '')
    .split('\n');
  return DELIMITERS.find((delimiter) => {
    const counts = top.map((line) => line.split(delimiter).length);
    const isTight = top.some((line) => line.includes(delimiter) && !line.includes(`${delimiter} `));
    return isTight && counts.every((count) => count > 1);
  });
}

function fromTable(text: string, delimiter: string): LabelledText[] {
  const table = rowsOf(text, delimiter);
  const start = table.slice(0, HEADER_ROWS).findIndex((row) => mayBeHeader(row) && row.some(isHeading));
  // A first row of single words, above sentences, is a header too.
  const hasHeader = start >= 0 || (!table[0]!.some(isProse) && table.slice(1, 10).every((row) => row.some(isProse)));
  const header = hasHeader ? table[Math.max(start, 0)]! : table[0]!.map(() => '');
  const rows = table.slice(hasHeader ? Math.max(start, 0) + 1 : 0).filter((row) => row.join() !== header.join());
  const long = rows.find((row) => row.slice(header.length).some(Boolean));
  if (long) {
    refuse(
      `has a row of ${long.length} cells, where the first has ${header.length}: ` +
        `${quote(long.join(delimiter).slice(0, 80))}; put text that holds ${quote(delimiter)} in double quotes`,
    );
  }
  return textsOf(rows, chooseColumns(header, rows, 'column'));
}

/** A table of one column, whose cells a spreadsheet quotes where it must, and people do not. */
function fromColumn(text: string): LabelledText[] {
  const cells = text.match(/^"(?:[^"]|"")*"[,;\t ]*$|^.+$/gm) ?? [];
  const texts = cells.map((cell) => unquote(cell.replace(/[,;\t ]+$/, ''))).filter((cell) => linesOf(cell).length > 0);
  const header = texts.slice(0, HEADER_ROWS).findIndex(isTextHeading);
  return texts.slice(header + 1).map((cell) => ({ text: cell }));
}

/** The name's extension, and else the content, tells the format. Plain text is one for each line, unless it `runsOn`. */
export function parseTexts(bytes: Uint8Array, name = '', runsOn = false): LabelledText[] {
  if (bytes.length > MAX_BYTES) {
    fail('limit-exceeded', `the text file has ${bytes.length} bytes, above the limit of 64 MiB; give a part of it`);
  }
  if (bytes.length > 0 && !isTextFile(bytes)) refuse('is not text; save it as .txt, .csv or .jsonl');
  const text = decodeText(bytes).replace(/\r\n?/g, '\n');
  const lines = linesOf(text);
  if (lines.length === 0) refuse('is empty');
  const isJson = /\.(jsonl?|ndjson)$/i.test(name) || isRecord(parseJson(lines[0]!)) || Array.isArray(parseJson(text));
  if (isJson) return fromJson(text);

  const isTable = /\.[ct]sv$/i.test(name);
  const delimiter = delimiterOfHeader(isTable ? lines : lines.slice(0, 1)) ?? (isTable && delimiterOfRows(lines));
  // eslint-disable-next-line no-control-regex -- DOS ends a file with Ctrl-Z
  const body = text.normalize('NFC').replace(/^sep=.?\n|\x1a\s*$/g, '');
  if (runsOn && !delimiter && !isTable) return [{ text: body.trim() }];
  const texts = delimiter ? fromTable(body, delimiter) : isTable ? fromColumn(body) : lines.map((text) => ({ text }));
  return texts.length > 0 ? texts : refuse('has no text in it');
}

/** Reads the texts of a .txt, .csv, .tsv, .jsonl or .json file, with their labels, in any common encoding. */
export async function readTexts(source: Source): Promise<LabelledText[]> {
  const place = placeOf(source);
  const name = typeof place === 'object' ? place.pathname : (place ?? (source as Partial<File> | undefined)?.name);
  return parseTexts(await readSource(source), name);
}
