// Sorts the files that the user gives into a model, examples and settings.
import { type FileOrFolder, listFiles } from 'netfold/data';
import { isCompanion, isMedia, isModel, isText } from '../file-kinds.js';
import { newId } from '../id.js';
import type { GivenFile } from '../work/types.js';
import { openExamples, tellOfUnused } from './examples.js';
import { incomplete, openModel, openSettings } from './model.js';
import { complain } from './notice.js';
import { isQueued } from './queue.js';
import { takeSettingsFile } from './settings-file.js';
import { model } from './store.js';

export async function listed(items: Iterable<FileOrFolder>): Promise<GivenFile[]> {
  const drop = newId();
  return (await listFiles(items)).map((file) => ({ ...file, drop }));
}

/** A drop's contents can be taken only while its event is being handled. */
export function takeItems({ items }: DataTransfer): FileOrFolder[] {
  return Array.from(items).flatMap((item): FileOrFolder[] => {
    const entry = item.webkitGetAsEntry();
    const taken = entry?.isDirectory ? entry : item.getAsFile();
    return taken ? [taken] : [];
  });
}

/** In a folder, a file without an extension may well be a picture. */
const mayBeExample = (file: GivenFile): boolean => isMedia(file) || isText(file) || /\/[^./]+$/.test(file.name);

async function sort(all: readonly GivenFile[]): Promise<void> {
  if (all.length === 0) throw new Error('there are no files in it');
  const { settingsFile, files } = await takeSettingsFile(all);
  const [examples, unknown] = [files.filter(mayBeExample), files.filter((file) => !mayBeExample(file))];

  // Unknown files are tried as a model, of which the package then says what it is, unless there is one to lose.
  const mayStart = incomplete.value.length > 0 || (!model.value && !isQueued('model'));
  if (files.some(isModel) || (mayStart && examples.length === 0 && unknown.length > 0)) return openModel(all);
  if (settingsFile) openSettings(settingsFile);
  if (files.length > 0 && files.every(isCompanion)) return openModel(files);
  if (examples.length > 0) openExamples(examples);
  else if (unknown.length > 0) tellOfUnused(unknown, 'If one is a model by another name, pick it under Model file.');
}

/** An example that comes alone goes to `useAlone`, if there is one. */
export async function openDropped(items: FileOrFolder[], useAlone?: (file: GivenFile) => void): Promise<void> {
  try {
    const files = await listed(items);
    if (useAlone && files.length === 1 && isMedia(files[0]!)) useAlone(files[0]!);
    else await sort(files);
  } catch (error) {
    complain('Could not use what was dropped', error);
  }
}

/** Files from a picker are listed at once, so that jobs keep the order in which the user asked for them. */
export function picked(files: readonly File[]): GivenFile[] {
  const drop = newId();
  return files.map((media) => ({ name: media.webkitRelativePath || media.name, media, drop }));
}
