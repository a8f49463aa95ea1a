import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ensureSmallSources, ensureSources } from '../setup/sources.js';
import type { Toolchain } from '../setup/toolchain.js';

/** Writes the licences of all that is linked into the WebAssembly modules. */
export async function writeLicences({ emscripten }: Toolchain, path: string): Promise<void> {
  const sources = await ensureSources();
  const small = await ensureSmallSources();
  const read = (...parts: string[]): string => readFileSync(join(...parts), 'utf8').trim();
  const licences = {
    XNNPACK: read(sources, 'xnnpack/LICENSE'),
    pthreadpool: read(sources, 'pthreadpool/LICENSE'),
    FXdiv: read(sources, 'fxdiv/LICENSE'),
    protozero: read(sources, 'protozero/LICENSE.md'),
    xxHash: read(small, 'xxhash/LICENSE'),
    'zlib and minizip': read(small, 'zlib/LICENSE'),
    yyjson: read(small, 'yyjson/LICENSE'),
    FlatBuffers: 'Copyright Google Inc. Licensed under the Apache License, Version 2.0, whose text follows.',
    "LLVM's libc++, libc++abi, libunwind and compiler-rt": read(emscripten, 'system/lib/libcxx/LICENSE.TXT'),
    Emscripten: read(emscripten, 'LICENSE'),
    musl: read(emscripten, 'system/lib/libc/musl/COPYRIGHT'),
    mimalloc: read(emscripten, 'system/lib/mimalloc/LICENSE'),
  };
  const sections = Object.entries(licences).map(([name, text]) => `${name}\n${'='.repeat(name.length)}\n\n${text}\n`);
  writeFileSync(path, sections.join('\n\n'));
}
