// Settings as a command for a POSIX shell.
import { argumentsOf, writeSettings } from './file.js';
import { FLAGS, isSwitch, longName } from './flags.js';
import type { SettingsFile } from './settings.js';

/** Names come from the model and from files, so a shell must take them as plain text. */
function quoted(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

export function flagsOf(settings: SettingsFile): string[] {
  return Object.entries(writeSettings(settings)).flatMap(([name, value]) => {
    const flag = FLAGS[name as keyof SettingsFile];
    if (isSwitch(flag)) return [longName(flag)];
    return argumentsOf(flag, value).map(
      (text) => `${longName(flag)}${text.startsWith('-') ? '=' : ' '}${quoted(text)}`,
    );
  });
}

/** One flag on each line. */
export function commandLine(model: string, settings: SettingsFile): string {
  const start = `netfold optimize ${quoted(model.startsWith('-') ? `./${model}` : model)}`;
  return [start, ...flagsOf(settings)].join(' \\\n  ');
}
