// Numbers and names as the page shows them.
import type { Change, Dim } from 'netfold';

const digits = (most: number) => new Intl.NumberFormat('en', { maximumSignificantDigits: most });
const [two, three, four] = [digits(2), digits(3), digits(4)];
const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });
const conjunction = new Intl.ListFormat('en-GB');

/** A ratio nearer to 1 than this is no change worth telling of. */
const NOTICEABLE = 1.1;
const MOST_LISTED = 5;
const LONGEST_SIZE_NAME = 24;

/** A size that follows from others may be a formula of several lines. */
export const size = (dim: Dim): string => (String(dim).length > LONGEST_SIZE_NAME ? 'dynamic' : String(dim));

export const count = (value: number): string => value.toLocaleString('en');
export const roughly = (value: number): string => compact.format(value);
export const times = (ratio: number): string => `${ratio.toFixed(1)}×`;
export const shape = (dims: readonly Dim[]): string => (dims.length > 0 ? dims.map(size).join(' × ') : 'scalar');
export const plural = (value: number, noun: string): string => `${count(value)} ${noun}${value === 1 ? '' : 's'}`;
export const milliseconds = (value: number): string => `${(value < 1 ? two : three).format(value)} ms`;

export function bytes(value: number): string {
  if (value < 1000) return `${value} B`;
  return value < 999_500 ? `${three.format(value / 1e3)} kB` : `${three.format(value / 1e6)} MB`;
}

/** As the package's sentences do, so that nothing short of a limit reads as reaching it. */
const roundedDown = (value: number): number => Math.floor(value * 10 + 1e-6) / 10;

export const percent = (share: number): string =>
  share > 0 && share < 0.001 ? '<0.1%' : `${roundedDown(share * 100)}%`;
export const decibels = (value: number): string => (value === Infinity ? 'exact' : `${roundedDown(value)} dB`);

export function number(value: number): string {
  const magnitude = Math.abs(value);
  return magnitude !== 0 && Number.isFinite(magnitude) && (magnitude < 1e-3 || magnitude >= 1e6)
    ? value.toExponential(2)
    : four.format(value);
}

/** The size of an error relative to the signal, from their ratio in decibels. */
export function relativeError(signalToNoise: number): string {
  return `${two.format(100 * 10 ** (-signalToNoise / 20))}%`;
}

export const capital = (text: string): string => text.replace(/^(?!netfold|int\d|float\d)./, (c) => c.toUpperCase());

/** The package's messages are clauses. */
export function sentence(clause: string): string {
  return /[.!?]$/.test(clause) ? capital(clause) : `${capital(clause)}.`;
}

/** "a, b and c". A long list is cut short. */
export function list(items: readonly string[]): string {
  const rest = items.length - MOST_LISTED;
  return conjunction.format(rest > 1 ? [...items.slice(0, MOST_LISTED), `${count(rest)} more`] : items);
}

export const className = ({ index, label }: { index: number; label?: string }): string => label || `Class ${index}`;

/** Such as "3.5× smaller", for a figure of which less is better. */
export function gain({ before, after }: Change, better: string, worse: string, same: string): string {
  if (before >= NOTICEABLE * after) return `${times(before / after)} ${better}`;
  return after >= NOTICEABLE * before ? `${times(after / before)} ${worse}` : same;
}

/** The package names the texts of a file "name#0", "name#1" and so on. */
export const sampleName = (name: string): string => name.replace(/#(\d+)$/, (_, row) => `, text ${Number(row) + 1}`);
