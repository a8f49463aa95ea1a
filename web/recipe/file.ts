// A settings file is a JSON object of flags: {"calibrate": "photos", "skip": ["a", "b"], "fallback": false}.
import { NetfoldError } from 'netfold/data';
import { type Flag, FLAGS, isDefault, isPath, isSwitch, longName, SETTING_NAMES } from './flags.js';
import type { DataSettings, SettingsFile } from './settings.js';
import { expect, numbers, task } from './values.js';

export interface ReadOptions {
  /** Where a path in the file leads. */
  readonly locate?: (path: string) => string;
  /** Settings for which this holds are neither checked nor read. */
  readonly isOverridden?: (name: keyof SettingsFile) => boolean;
}

/** Each as it would be typed after the flag. */
export function argumentsOf(flag: Flag, value: unknown): string[] {
  if (Array.isArray(value) && flag.read === numbers) return [value.join()];
  if (flag.read === task && typeof value === 'object' && !Array.isArray(value)) return [JSON.stringify(value)];
  const items: unknown[] = Array.isArray(value) ? value : [value];
  return items.flatMap((item) => {
    if (typeof item === 'string' || typeof item === 'number') return [String(item)];
    if (typeof item !== 'object' || item === null) return expect('a string or a number');
    return Object.entries(item).map(([name, each]) => {
      return `${name}=${typeof each === 'object' && !Array.isArray(each) ? JSON.stringify(each) : String(each)}`;
    });
  });
}

function valueOf(flag: Flag, value: unknown, { locate }: ReadOptions): unknown {
  if (isSwitch(flag)) return typeof value === 'boolean' ? value : expect('true or false');
  let result: unknown;
  for (const given of argumentsOf(flag, value)) {
    if (flag.choices?.includes(given) === false) expect(`one of ${flag.choices.join(', ')}`);
    const text = locate && isPath(flag) ? locate(given) : given;
    result = flag.read ? flag.read(text, result as never) : text;
  }
  return result;
}

/** Checks the parsed contents of a settings file. A key is a setting's name, or its flag without the dashes. */
export function readSettings(json: Record<string, unknown>, fileName: string, options: ReadOptions = {}): SettingsFile {
  const settings: Record<string, unknown> = {};
  for (const [key, value] of Object.entries(json)) {
    const refuse = (problem: string): never => {
      throw new NetfoldError('invalid-argument', `${JSON.stringify(key)} in ${JSON.stringify(fileName)} ${problem}`);
    };
    const name =
      SETTING_NAMES.find((each) => each === key || longName(FLAGS[each]) === `--${key}`) ??
      refuse('is no flag of "netfold optimize"; see --help');
    if (options.isOverridden?.(name)) continue;
    try {
      const read = valueOf(FLAGS[name], value, options);
      settings[name] = key.startsWith('no-') ? !read : read;
    } catch (error) {
      refuse(`is invalid. ${(error as Error).message}`);
    }
  }
  return settings;
}

/** The contents of the file that `readSettings` reads back. Equal settings give equal contents, in the same order. */
export function writeSettings(settings: SettingsFile): Partial<Record<keyof SettingsFile, unknown>> {
  const showSize = ({ size }: DataSettings): string => `${size!.width}x${size!.height}`;
  const given = SETTING_NAMES.filter((name) => !isDefault(FLAGS[name], settings[name]));
  return Object.fromEntries(given.map((name) => [name, name === 'size' ? showSize(settings) : settings[name]]));
}
