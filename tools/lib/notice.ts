import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** The name and licence of the npm package in this folder. */
export function noticeOf(folder: string): string {
  const { name, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8')) as Record<string, string>;
  const file = readdirSync(folder).find((each) => /^licen[cs]e/i.test(each));
  return `${name}\n\n${file ? readFileSync(join(folder, file), 'utf8') : license}`;
}
