// All that the command prints goes through here, so that text from a model or a file cannot drive the terminal.
import { writeFileSync } from 'node:fs';
import { Socket } from 'node:net';
import type { Progress } from 'netfold';
import { ExitCode } from './exit.js';
import { reasonOf } from './files.js';

const CONTROL = /[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu;
const STANDARD_OUTPUT = 1;
const REDRAW_MILLISECONDS = 100;

function escape(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

/** For one line: a line break is escaped too. */
export function safe(text: string): string {
  return text.replace(CONTROL, escape);
}

let progressShownAt = 0;

function clearProgress(): void {
  if (progressShownAt > 0) process.stderr.write('\r\x1b[K');
  progressShownAt = 0;
}

function textOf(lines: readonly string[]): string {
  return lines.map((line) => `${safe(line)}\n`).join('');
}

function stopPrinting(error: NodeJS.ErrnoException): never {
  // A reader such as `head` may close the pipe early.
  if (error.code === 'EPIPE') process.exit();
  warn(`error: could not write to standard output: ${reasonOf(error)}`);
  return process.exit(ExitCode.badInput);
}

process.stdout.on('error', stopPrinting);
// A warning that cannot be shown does not undo the work.
process.stderr.on('error', () => undefined);

function write(text: string): void {
  clearProgress();
  try {
    // Node's stream for a file writes what fits on the disk, and drops the rest in silence.
    if (process.stdout instanceof Socket) process.stdout.write(text);
    else writeFileSync(STANDARD_OUTPUT, text);
  } catch (error) {
    stopPrinting(error as Error);
  }
}

export function print(...lines: string[]): void {
  write(textOf(lines));
}

/** A part of a text that is still being written. Its line breaks and tabs are its own. */
export function printPiece(text: string): void {
  write(text.replace(/[^\n\t]+/g, safe));
}

/** Text whose line breaks are its own, such as the IR. */
export function printText(text: string): void {
  write(textOf(text.trimEnd().split('\n')));
}

/** To standard error, which leaves standard output to the result. */
export function warn(...lines: string[]): void {
  clearProgress();
  process.stderr.write(textOf(lines));
}

function toJsonValue(_key: string, value: unknown): unknown {
  if (ArrayBuffer.isView(value)) return Array.from(value as Uint8Array);
  if (typeof value === 'bigint') return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  return typeof value === 'number' && !Number.isFinite(value) ? String(value) : value;
}

/** On one line. What JSON has no number for, such as Infinity, is a string. */
export function printJson(value: unknown): void {
  print(JSON.stringify(value, toJsonValue));
}

/** One line that redraws itself, and only on a terminal. */
export function showProgress({ step, done, total }: Progress): void {
  if (!process.stderr.isTTY || Date.now() - progressShownAt < REDRAW_MILLISECONDS) return;
  const bar = total
    ? `[${'#'.repeat(Math.floor(20 * Math.min(done / total, 1))).padEnd(20, '.')}] ${done}/${total}`
    : done;
  process.stderr.write(`\r\x1b[K${safe(`${bar} ${step}`).slice(0, (process.stderr.columns || 80) - 1)}`);
  progressShownAt = Date.now();
}
