import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Plugin } from 'vite';
import { noticeOf } from '../../../tools/lib/notice.js';

const root = fileURLToPath(new URL('../../..', import.meta.url));

/** The folders of the packages in the page or its workers. The font comes in by CSS, where no plugin sees it. */
const bundled = new Set([join(root, 'node_modules/@fontsource-variable/inter')]);

/** Notes the packages that a bundle holds. */
export function notePackages(): Plugin {
  return {
    name: 'note-packages',
    renderChunk(_code, { moduleIds }) {
      for (const id of moduleIds) {
        const [folder] = /^[^\0]*\/node_modules\/(@[^/]+\/)?[^/]+/.exec(id) ?? [];
        if (folder) bundled.add(folder);
      }
    },
  };
}

/** Writes licences.txt: netfold's own, those of the noted packages, and those of the code inside the package. */
export function licences(): Plugin {
  return {
    name: 'licences',
    generateBundle() {
      const inside = ['wasm', 'lib/libraries'].map((folder) => join(root, 'dist', folder, 'THIRD-PARTY-LICENSES.txt'));
      const notices = [root, ...[...bundled].sort()].map(noticeOf);
      notices.push(...inside.filter(existsSync).map((file) => readFileSync(file, 'utf8')));
      this.emitFile({ type: 'asset', fileName: 'licences.txt', source: notices.join(`\n${'-'.repeat(80)}\n\n`) });
    },
  };
}
