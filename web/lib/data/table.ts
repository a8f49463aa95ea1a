// Text as people and spreadsheets save it.
import { parse } from '../libraries/csv.js';

const LENIENT = { ltrim: true, relax_quotes: true, relax_column_count: true, skip_records_with_error: true };

/** Trimmed, without those that are blank, hold only separators, or tell a spreadsheet its separator. */
export function linesOf(text: string): string[] {
  const lines = text.normalize('NFC').split(/\r\n?|\n/);
  // eslint-disable-next-line no-control-regex -- DOS ends a file with Ctrl-Z
  return lines.map((line) => line.trim()).filter((line) => !/^([\s,;|\x1a]|"")*$|^sep=.?$/.test(line));
}

export function unquote(cell: string): string {
  const [, mark, inner] = /^(["'])((?:\1\1|(?!\1).)*)\1$/s.exec(cell.trim()) ?? [];
  return mark === undefined ? cell.trim() : inner!.replaceAll(mark + mark, mark).trim();
}

/** Each line's cells. A delimiter within double quotes is text. A space stands for any run of spaces. */
export function tableOf(lines: readonly string[], delimiter: string): string[][] {
  // Spaces after a closing quote are dropped, unless some cell goes on after one, as "big" dog does.
  const readings = [true, false].map((rtrim) => parse(lines.join('\n'), { delimiter, ...LENIENT, rtrim }));
  // A quotation that does not end on its line is none.
  const table = readings.find((rows) => rows.length === lines.length) ?? lines.map((line) => line.split(delimiter));
  const withoutGaps = (row: string[]): string[] => row.filter((cell, i) => cell || i === 0 || i === row.length - 1);
  return table.map((row) => (delimiter === ' ' ? withoutGaps(row) : row).map(unquote));
}
