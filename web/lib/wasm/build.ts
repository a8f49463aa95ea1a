// Fetches, compiles and instantiates one of the WebAssembly builds.
import { fetchUrl } from '../download.js';
import { fail, messageOf, rethrowKnown } from '../errors.js';
import { isNode } from '../platform.js';
import { readSource } from '../source.js';

interface EmscriptenOptions {
  instantiateWasm(
    imports: WebAssembly.Imports,
    done: (instance: WebAssembly.Instance, module: WebAssembly.Module) => void,
  ): void;
}

/** Both are spelled out where they are declared, so that bundlers find the files. */
export interface Build {
  readonly wasm: () => URL;
  readonly glue: () => Promise<{ default: unknown }>;
}

/** Whether the engine accepts a function of one vector that applies these instructions to it. */
function accepts(...instructions: number[]): boolean {
  const header = [0, 0x61, 0x73, 0x6d, 1, 0, 0, 0];
  const signature = [1, 6, 1, 0x60, 1, 0x7b, 1, 0x7b, 3, 2, 1, 0];
  const body = [0, 0x20, 0, ...instructions, 0x0b];
  return WebAssembly.validate(new Uint8Array([...header, ...signature, 10, body.length + 2, 1, body.length, ...body]));
}

const RELAXED_TRUNCATE = [0xfd, 0x81, 0x02];

export function bestSimd(): 'relaxed' | 'simd' {
  if (typeof WebAssembly !== 'object' || !accepts()) {
    fail('unsupported-environment', 'netfold needs WebAssembly with SIMD; use a current browser, or Node 20 or later');
  }
  return accepts(...RELAXED_TRUNCATE) ? 'relaxed' : 'simd';
}

async function compile(url: URL): Promise<WebAssembly.Module> {
  const response = isNode ? undefined : await fetchUrl(url);
  const streams = response?.ok && response.headers.get('content-type') === 'application/wasm';
  if (streams) return WebAssembly.compileStreaming(response);
  return WebAssembly.compile((await readSource(response ?? url)) as Uint8Array<ArrayBuffer>);
}

const compiled = new Map<Build, Promise<WebAssembly.Module>>();

function failToStart(error: unknown): never {
  rethrowKnown(error);
  const reason = messageOf(error);
  if (error instanceof TypeError && /fetch|import|network/i.test(reason)) {
    fail('io', `could not download netfold's WebAssembly module: ${reason}`, error);
  }
  const advice = /CSP|Content Security/i.test(reason)
    ? "allow 'wasm-unsafe-eval' in the page's script-src"
    : "check that the package's dist/wasm folder is served whole, and that the browser is current";
  return fail('unsupported-environment', `could not start WebAssembly (${reason}); ${advice}`, error);
}

export async function instantiate<Module>(build: Build): Promise<Module> {
  const compiling = compiled.get(build) ?? compile(build.wasm());
  compiled.set(build, compiling);
  try {
    const [code, glue] = await Promise.all([compiling, build.glue()]);
    const create = glue.default as (options: EmscriptenOptions) => Promise<Module>;
    return await new Promise<Module>((resolve, reject) => {
      create({
        instantiateWasm(imports, done) {
          WebAssembly.instantiate(code, imports)
            .then((instance) => done(instance, code))
            .catch(reject);
        },
      }).then(resolve, reject);
    });
  } catch (error) {
    // The next call tries again: the network may be back.
    compiled.delete(build);
    return failToStart(error);
  }
}
