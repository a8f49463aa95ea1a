// A recipe in the forms that the command takes.
import { commandLine } from '../../../recipe/command-line.js';
import { writeSettings } from '../../../recipe/file.js';
import { GATHERED, placeOf, type Recipe, settingsFileOf } from '../recipe.js';
import { type FileNames, modelPathOf } from './files.js';

export function commandOf(recipe: Recipe, { nfm }: FileNames): string {
  return commandLine(modelPathOf(recipe.model), settingsFileOf(recipe, nfm));
}

/** The same, without naming an example or the folder that they are in. */
export function sharedCommandOf(recipe: Recipe, { nfm }: FileNames): string {
  const settings = settingsFileOf(recipe, nfm);
  const calibrate = recipe.examples.length > 0 ? [`${GATHERED}/`] : undefined;
  const labels = settings.labels?.replace(/^.*\//, '');
  return commandLine(modelPathOf(recipe.model, { isFlat: true }), { ...settings, calibrate, labels });
}

export function settingsTextOf(recipe: Recipe, { nfm }: FileNames): string {
  return `${JSON.stringify(writeSettings(settingsFileOf(recipe, nfm)), undefined, 2)}\n`;
}

/** The settings file and all that the command reads, each where the command looks for it. */
export async function archiveOf(recipe: Recipe, names: FileNames): Promise<Blob> {
  const { Zip, ZipPassThrough } = await import('fflate');
  const { model, examples, labels } = recipe;
  const folder = placeOf(examples).isGathered ? `${GATHERED}/` : '';
  const files = new Map<string, Blob>([
    [names.settings, new Blob([settingsTextOf(recipe, names)])],
    ...[...model.files, labels.classes, labels.files].flatMap((file) =>
      file ? [[file.name, file.media] as const] : [],
    ),
    ...examples.map(({ name, media }) => [folder + name, media] as const),
  ]);
  const parts: Blob[] = [];
  const zip = new Zip((error, bytes) => {
    if (error) throw error;
    parts.push(new Blob([bytes]));
  });
  for (const [name, blob] of files) {
    const entry = new ZipPassThrough(name);
    zip.add(entry);
    entry.push(new Uint8Array(await blob.arrayBuffer()), true);
  }
  zip.end();
  return new Blob(parts, { type: 'application/zip' });
}
