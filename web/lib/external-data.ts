// Finds the files in which an ONNX model keeps its weights.
import { fetchUrl } from './download.js';
import { fail, quote } from './errors.js';
import { nodeSystem } from './platform.js';
import { isOnDisk, placeOf } from './source.js';
import type { LoadOptions, Source } from './types/index.js';

export type NamedSources = readonly (readonly [name: string, source: Source])[];

export function nameSources(given: LoadOptions['externalData'] = {}): NamedSources {
  if (!(Symbol.iterator in given)) return Object.entries(given);
  return Array.from(given, (file) => {
    if (typeof file?.name !== 'string') fail('invalid-argument', 'files that are given together must be File objects');
    return [file.webkitRelativePath || file.name, file];
  });
}

function partsOf(path: string): string[] {
  return path.split(/[\\/]/).filter((part) => part !== '' && part !== '.');
}

function endsWith(path: string, end: string): boolean {
  return `/${partsOf(path).join('/')}`.endsWith(`/${partsOf(end).join('/')}`);
}

/** A dropped file has lost its folder, or gained the dropped one. Such a match counts only if it is the only one. */
function findGiven(location: string, locations: readonly string[], given: NamedSources): Source | undefined {
  const exact = given.find(([name]) => endsWith(name, location) && endsWith(location, name));
  if (exact) return exact[1];
  const fits = (name: string, wanted: string): boolean => endsWith(name, wanted) || endsWith(wanted, name);
  const [match, ...others] = given.filter(([name]) => fits(name, location));
  if (!match || others.length > 0) return undefined;
  return locations.filter((wanted) => fits(match[0], wanted)).length === 1 ? match[1] : undefined;
}

async function findBeside(model: Source, location: string, signal?: AbortSignal): Promise<Source | undefined> {
  const place = placeOf(model);
  if (place === undefined) return undefined;
  if (isOnDisk(place)) return (await nodeSystem()).findBeside(place, location);
  if (/^(data|blob):/.test(String(place))) return undefined;
  const parts = partsOf(location);
  if (parts.includes('..')) fail('invalid-model', `the external data ${quote(location)} leaves the model's folder`);
  const response = await fetchUrl(new URL(`./${parts.map(encodeURIComponent).join('/')}`, place), signal);
  // A single-page site answers with its index.html for any file that it lacks.
  if (response.status !== 404 && !response.headers.get('content-type')?.startsWith('text/html')) return response;
  await response.body?.cancel();
  return undefined;
}

/** The source for each location. One error lists all that are missing. */
export async function findExternalData(
  model: Source,
  locations: readonly string[],
  given: NamedSources,
  signal?: AbortSignal,
): Promise<NamedSources> {
  const found: [string, Source][] = [];
  const missing: string[] = [];
  for (const location of locations) {
    const source = findGiven(location, locations, given) ?? (await findBeside(model, location, signal));
    if (source === undefined) missing.push(location);
    else found.push([location, source]);
  }
  if (missing.length === 0) return found;
  const names =
    missing.slice(0, 8).map(quote).join(', ') + (missing.length > 8 ? ` and ${missing.length - 8} more` : '');
  return fail(
    'missing-data',
    `the model keeps weights in ${names}, which ${missing.length === 1 ? 'was' : 'were'} not found; ` +
      'keep them beside the model, drop them together with it, or pass them as externalData',
  );
}
