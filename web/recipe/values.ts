// Reads the values of flags. Each function throws a sentence that says what it expected.
import type { LayerSettings, Task } from 'netfold';

export type Shapes = Record<string, number[]>;
export type Modules = Record<string, LayerSettings>;

export function expect(what: string): never {
  throw new Error(`Expected ${what}.`);
}

export function number(text: string): number {
  return text.trim() !== '' && Number.isFinite(Number(text)) ? Number(text) : expect('a number');
}

export function count(text: string): number {
  return /^[1-9]\d{0,8}$/.test(text) ? Number(text) : expect('a whole number above 0');
}

export function share(text: string): number {
  const value = text.endsWith('%') ? number(text.slice(0, -1)) / 100 : number(text);
  return value >= 0 && value <= 1 ? value : expect('a share from 0 to 1, or a percentage such as 98%');
}

export function bits(text: string): number {
  return /^[78]$/.test(text) ? Number(text) : expect('7 or 8');
}

export function numbers(text: string): number[] {
  return text.split(',').map(number);
}

export function size(text: string): { width: number; height: number } {
  const [, width, height = width] = /^(\d+)(?:[x,](\d+))?$/.exec(text) ?? expect('a size such as 224 or 320x240');
  return { width: Number(width), height: Number(height) };
}

/** For a flag that may be repeated. */
export function each(text: string, earlier: string[] = []): string[] {
  return [...earlier, text];
}

/** For a flag that may be repeated, and takes a list with commas. */
export function list(text: string, earlier: string[] = []): string[] {
  return [
    ...earlier,
    ...text
      .split(',')
      .map((item) => item.trim())
      .filter(Boolean),
  ];
}

export function shape(text: string, earlier: Shapes = {}): Shapes {
  const [, name, sizes] =
    /^(.+)=\[?(\d+(?: *[,x] *\d+)*)?\]?$/s.exec(text) ?? expect('an input and its sizes, such as x=1,3,224,224');
  return { ...earlier, [name!]: sizes?.split(/[,x]/).map(Number) ?? [] };
}

export function moduleSettings(text: string, earlier: Modules = {}): Modules {
  const [, path, value] = /^(.+?)=(\{.*\}|[\w-]+)$/s.exec(text) ?? [];
  try {
    const settings = (value!.startsWith('{') ? JSON.parse(value!) : { precision: value }) as LayerSettings;
    return { ...earlier, [path!]: settings };
  } catch {
    return expect('PATH=PRECISION, or PATH={"observer": "mse"}');
  }
}

function jsonOrText(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/** A kind, `field=value` or a JSON object, added to the earlier ones. The library checks them against the model. */
export function task(text: string, earlier: Partial<Task> = {}): Partial<Task> {
  const [, field, value = ''] = /^(\w+)=(.*)$/s.exec(text) ?? [];
  // An output may be named with a number.
  if (field) return { ...earlier, [field]: field === 'output' ? value : jsonOrText(value) };
  const given = /^[a-z]+$/.test(text) ? { kind: text } : jsonOrText(text);
  if (typeof given === 'object' && given !== null && !Array.isArray(given)) return { ...earlier, ...given };
  return expect('a kind such as detect, a field such as threshold=0.5, or a JSON object');
}
