import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { extname, join } from 'node:path';

const TYPES: Record<string, string> = {
  '.html': 'text/html',
  '.css': 'text/css',
  '.svg': 'image/svg+xml',
  '.js': 'text/javascript',
  '.mjs': 'text/javascript',
  '.wasm': 'application/wasm',
};
const ISOLATION = { 'Cross-Origin-Opener-Policy': 'same-origin', 'Cross-Origin-Embedder-Policy': 'require-corp' };

export interface StaticServer {
  /** Of an empty page. */
  url: string;
  /** The files that have been downloaded. */
  served: Map<string, Buffer>;
  close(): void;
}

/** Serves on loopback. `mounts` maps the first segment of a path to a folder or a file. Each file is read once. */
export async function serveStatic(mounts: Map<string, string>, { isolated = true } = {}): Promise<StaticServer> {
  const served = new Map<string, Buffer>();
  const read = async (url: string): Promise<[type: string, body: Buffer | string]> => {
    // Parsing resolves every "..", and the segments stay encoded, so no path leaves its mount.
    const [, mount = '', ...rest] = new URL(url, 'http://localhost').pathname.split('/');
    if (mount === '') return ['text/html', '<!doctype html><title>netfold</title><link rel="icon" href="data:,">'];
    const base = mounts.get(mount);
    if (!base) throw new Error(`Nothing is mounted at ${mount}.`);
    const file = join(base, ...rest, rest.at(-1) === '' ? 'index.html' : '');
    const body = served.get(file) ?? (await readFile(file));
    served.set(file, body);
    return [TYPES[extname(file)] ?? 'application/octet-stream', body];
  };
  const server = createServer((request, response) => {
    read(request.url ?? '/').then(
      ([type, body]) =>
        response
          .writeHead(200, {
            'Content-Type': type,
            'Content-Length': Buffer.byteLength(body),
            ...(isolated && ISOLATION),
          })
          .end(body),
      () => response.writeHead(404).end(),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${String((server.address() as AddressInfo).port)}/`,
    served,
    close() {
      server.close().closeAllConnections();
    },
  };
}
