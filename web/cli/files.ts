import { randomBytes } from 'node:crypto';
import { rmSync, writeFileSync } from 'node:fs';
import { mkdir, readFile, realpath, rename, rm, stat, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { type Model, NetfoldError } from 'netfold';
import { refuseUsage } from './exit.js';

const ENDING_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT'] as const;

/** A system error's words, without its code and its call. */
export function reasonOf(error: unknown): string {
  return (error as Error).message.replace(/^\w+: |, \w+( '.*)?$/gs, '');
}

function failTo(verb: string, path: string, error: unknown): never {
  throw new NetfoldError('io', `could not ${verb} ${JSON.stringify(path)}: ${reasonOf(error)}`, { cause: error });
}

/** The bytes of the model's file, or of its encoder's and its decoder's. Undefined for a download. */
export function sizeOfGraphs({ files }: Model): number | undefined {
  const sizes = files.filter(({ role }) => role === 'model').map(({ bytes }) => bytes ?? NaN);
  return sizes.reduce((sum, size) => sum + size, 0) || undefined;
}

export async function readBytes(path: string): Promise<Uint8Array> {
  return readFile(path).catch((error: unknown) => failTo('read', path, error));
}

/** Without a byte order mark. */
export async function readText(path: string): Promise<string> {
  const bytes = await readBytes(path);
  return new TextDecoder(bytes[0] === 0xff && bytes[1] === 0xfe ? 'utf-16le' : 'utf-8').decode(bytes);
}

export async function readJsonObject(path: string): Promise<Record<string, unknown>> {
  const text = await readText(path);
  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch (error) {
    refuseUsage(`${JSON.stringify(path)} is not valid JSON: ${(error as Error).message}`);
  }
  if (typeof json !== 'object' || json === null || Array.isArray(json)) {
    refuseUsage(`${JSON.stringify(path)} must hold a JSON object`);
  }
  return json as Record<string, unknown>;
}

/** Before any work is done. Files are compared by identity, which sees through links and other spellings. */
export async function checkOutput(output: string, inputs: readonly (string | undefined)[]): Promise<void> {
  const identify = (path: string) => stat(path, { bigint: true }).catch(() => undefined);
  const existing = await identify(output);
  if (!existing) return;
  if (!existing.isFile()) refuseUsage(`the output ${JSON.stringify(output)} is not a plain file; name a file to write`);
  for (const input of inputs) {
    const other = input === undefined ? undefined : await identify(input);
    if (other?.ino !== existing.ino || other.dev !== existing.dev) continue;
    refuseUsage(`the output would overwrite the input ${JSON.stringify(input)}; give it another name`);
  }
}

/** Runs `cleanUp` if a signal ends the process during the work. At other times no handler may be set: it could not interrupt wasm. */
async function cleaningUpOnSignal(cleanUp: () => void, work: () => Promise<void>): Promise<void> {
  const release = (): void => ENDING_SIGNALS.forEach((signal) => process.off(signal, end));
  const end = (signal: NodeJS.Signals): void => {
    cleanUp();
    release();
    process.kill(process.pid, signal);
  };
  for (const signal of ENDING_SIGNALS) process.on(signal, end);
  await work().finally(release);
}

/** The file is either as it was or complete, whatever happens meanwhile. */
export async function writeAtomically(path: string, bytes: Uint8Array | AsyncIterable<Uint8Array>): Promise<void> {
  const target = await realpath(path).catch(() => path);
  const temporary = join(dirname(target), `.${basename(target).slice(0, 40)}.${randomBytes(6).toString('hex')}.tmp`);
  const write = async (): Promise<void> => {
    // Made at once, and only opened afterwards, so that it cannot come into being after it was removed.
    writeFileSync(temporary, '', { flag: 'wx' });
    await writeFile(temporary, bytes, { flag: 'r+', flush: true });
    await rename(temporary, target);
  };
  try {
    await mkdir(dirname(target), { recursive: true });
    await cleaningUpOnSignal(() => rmSync(temporary, { force: true }), write);
  } catch (error) {
    await rm(temporary, { force: true }).catch(() => undefined);
    failTo('write', path, error);
  }
}
