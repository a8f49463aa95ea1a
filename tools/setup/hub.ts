// Models from Hugging Face, through its own client and cache.
import { capture } from '../lib/process.js';
import { ensurePython } from './python.js';

/** The repository's folder, with the files that match a pattern and none of those to ignore. */
export async function hubFolder(repository: string, patterns: string[], ignored: string[] = []): Promise<string> {
  const [name, allow, ignore] = [repository, patterns, ignored].map((each) => JSON.stringify(each));
  const call = `snapshot_download(${name!}, allow_patterns=${allow!}, ignore_patterns=${ignore!})`;
  const printed = await capture(await ensurePython(), [
    '-c',
    `from huggingface_hub import *; print("FOLDER", ${call})`,
  ]);
  return /^FOLDER (.*)$/m.exec(printed)![1]!;
}
