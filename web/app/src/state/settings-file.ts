// Opens the settings file of `netfold optimize`.
import { readSettings } from '../../../recipe/file.js';
import { FLAGS, isPath, longName, PRINT_FLAGS, SETTING_NAMES } from '../../../recipe/flags.js';
import { quantizes, type Settings, type SettingsFile } from '../../../recipe/settings.js';
import * as format from '../format.js';
import { without } from '../recipe.js';
import type { GivenFile } from '../work/types.js';
import { DEFAULT_SETTINGS } from './store.js';

const MOST_BYTES = 2 ** 20;
/** These would change the model, and the page has no place for their files. */
const UNSUPPORTED = ['rules', 'ranges'] as const;

async function objectIn(file: File): Promise<Record<string, unknown>> {
  if (file.size > MOST_BYTES) throw new Error(`a settings file is at most ${format.bytes(MOST_BYTES)} long`);
  const bytes = new Uint8Array(await file.arrayBuffer());
  let json: unknown;
  try {
    json = JSON.parse(new TextDecoder(bytes[0] === 0xff && bytes[1] === 0xfe ? 'utf-16le' : 'utf-8').decode(bytes));
  } catch (error) {
    throw new Error(`it is not valid JSON: ${(error as Error).message}`, { cause: error });
  }
  if (typeof json !== 'object' || json === null || Array.isArray(json)) throw new Error('it must hold a JSON object');
  return json as Record<string, unknown>;
}

/** By its name, or else by holding valid settings and nothing else. */
async function isSettingsFile({ name, media }: GivenFile): Promise<boolean> {
  if (!/\.json$/i.test(name)) return false;
  if (/(^|[./])netfold( ?\(\d+\))?\.json$/i.test(name)) return true;
  const settings = await objectIn(media)
    .then((json) => readSettings(json, name))
    .catch(() => ({}));
  return Object.keys(settings).length > 0;
}

/** The first settings file among these, and the files that are none. */
export async function takeSettingsFile(
  all: readonly GivenFile[],
): Promise<{ settingsFile?: GivenFile; files: GivenFile[] }> {
  const areSettings = await Promise.all(all.map(isSettingsFile));
  return { settingsFile: all[areSettings.indexOf(true)], files: all.filter((_, i) => !areSettings[i]) };
}

export async function readSettingsFile({
  name,
  media,
}: GivenFile): Promise<{ settings: Settings; file: SettingsFile }> {
  const file = readSettings(await objectIn(media), name);
  const unsupported = UNSUPPORTED.find((setting) => file[setting] !== undefined);
  if (unsupported) throw new Error(`only the command can read the files that ${longName(FLAGS[unsupported])} names`);
  const settings = without(file, [...SETTING_NAMES.filter((each) => isPath(FLAGS[each])), ...Object.keys(PRINT_FLAGS)]);
  const quantize = file.quantize ?? (quantizes(file) ? 'static' : DEFAULT_SETTINGS.quantize);
  return { settings: { ...settings, quantize }, file };
}
