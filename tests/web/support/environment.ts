// What a suite may need from outside the checkout. Without it the suite is skipped, except in CI, where it fails.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import { describe, test } from '@jest/globals';
import { findChromium, findShared, root, setting, which } from '../../../tools/lib/paths.js';
import { findArmNode } from '../../../tools/setup/arm-node.js';
import { modelPath } from '../../../tools/setup/models.js';
import { findPython } from '../../../tools/setup/python.js';
import { canSpeak } from '../../../tools/setup/speech.js';

export { cacheDir, distDir, root } from '../../../tools/lib/paths.js';
export { modelPath };

export const sharedDir = findShared();
export const python = findPython();
export const chromiumPath = findChromium();
export const firefoxPath = which('firefox-esr', 'firefox');
const ARM_LIBRARIES = '/usr/aarch64-linux-gnu';
/** Starts Node for Arm. */
export const armCommand = [which('qemu-aarch64'), '-L', ARM_LIBRARIES, findArmNode()];

const SET_UP = 'run `npm run setup -- --references`';
const NEEDS = {
  shared: { met: sharedDir, remedy: 'set NETFOLD_SHARED to the folder of shared models and photos' },
  python: { met: python, remedy: SET_UP },
  models: { met: existsSync(modelPath('resnet18')), remedy: SET_UP },
  chromium: { met: chromiumPath, remedy: 'install Chromium, or name it in NETFOLD_CHROMIUM' },
  speech: { met: canSpeak(), remedy: 'install espeak-ng and sox' },
  firefox: { met: firefoxPath, remedy: 'install Firefox' },
  webkit: {
    met: which('WebKitWebDriver') && which('xvfb-run') && which('xauth'),
    remedy: "install Debian's webkit2gtk-driver, xvfb and xauth",
  },
  arm: {
    met: armCommand.every(Boolean) && existsSync(join(ARM_LIBRARIES, 'lib/libstdc++.so.6')),
    remedy:
      "install Debian's qemu-user, libc6-arm64-cross and libstdc++6-arm64-cross, then run `npm run setup -- --arm`",
  },
};

/** `describe`, for a suite with needs. `body` is not called unless they are met. */
export function describeWith(needs: (keyof typeof NEEDS)[], title: string, body: () => void) {
  const remedies = new Set(needs.filter((need) => !NEEDS[need].met).map((need) => NEEDS[need].remedy));
  if (remedies.size === 0) return describe(title, body);
  const message = `To run "${title}", ${[...remedies].join(' and ')}.`;
  if (setting('NETFOLD_NO_SKIPS')) throw new Error(message);
  process.stderr.write(`Skipped. ${message}\n`);
  test.skip(title, () => {});
}

export function sharedPath(...parts: string[]) {
  return join(sharedDir ?? 'shared', ...parts);
}

/** Runs the reference Python in the checkout's root, and returns what it printed. */
export function runPython(...args: string[]) {
  if (!python) throw new Error(`${basename(args[0] ?? '')} needs Python: ${SET_UP}.`);
  return execFileSync(python, args, { cwd: root, encoding: 'utf8', maxBuffer: 2 ** 28 });
}

export async function launchChromium(args: string[] = []) {
  return (await import('../../../tools/lib/chromium.js')).launchChromium(args);
}
