import { type Browser, chromium } from 'playwright-core';
import { findChromium } from './paths.js';
import { ToolError } from './process.js';

export function chromiumPath(): string {
  const path = findChromium();
  if (!path) throw new ToolError('Install Chromium or Chrome, or name its program in NETFOLD_CHROMIUM.');
  return path;
}

export function launchChromium(args: string[] = []): Promise<Browser> {
  return chromium.launch({ executablePath: chromiumPath(), args: ['--disable-gpu', '--disable-quic', ...args] });
}
