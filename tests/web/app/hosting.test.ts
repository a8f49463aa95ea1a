import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { serveStatic } from '../../../tools/lib/static-server.js';
import { describeWith, distDir } from '../support/environment.js';
import { samplePath } from '../support/helpers.js';
import { appears, button, card, cellsOf, idle, unfold, useChromium } from './support.js';

describeWith(['chromium'], 'where the page is hosted', () => {
  const open = useChromium();

  test('from a sub-path of a plain host it works on one thread, says why, and works on once the host is gone', async () => {
    const server = await serveStatic(new Map([['tools', join(distDir, 'app')]]), { isolated: false });
    const page = await open({ url: `${server.url}tools/`, serviceWorkers: 'allow' });
    await page.waitForFunction(() => navigator.serviceWorker.controller).finally(() => server.close());

    await page.reload();
    await button(page, 'Try the sample').press('Enter');
    await appears(button(page, 'Download int8 .nfm'));
    expect(await card(page, 'Your model').innerText()).toMatch(/one thread[^]*Cross-Origin-Opener-Policy/);
    expect(await page.evaluate(() => document.activeElement?.textContent)).toBe('Result');
    await page.keyboard.press('Tab');
    expect(await page.evaluate(() => document.activeElement?.textContent)).toBe('Download int8 .nfm');
  });

  test('the stored copy serves when the host fails or hangs, also under a query or a fragment', async () => {
    const files = await serveStatic(new Map([['tools', join(distDir, 'app')]]));
    let answer = async (request, response) => {
      const file = await fetch(new URL(request.url, files.url));
      response.writeHead(file.status, { 'Content-Type': file.headers.get('Content-Type') ?? '' });
      response.end(Buffer.from(await file.arrayBuffer()));
    };
    const host = createServer((request, response) => answer(request, response));
    await once(host.listen(0, '127.0.0.1'), 'listening');
    try {
      const url = `http://127.0.0.1:${(host.address() as AddressInfo).port}/tools/`;
      const page = await open({ url, serviceWorkers: 'allow' });
      await page.waitForFunction(() => navigator.serviceWorker.controller);
      const faults = {
        'index.html?from=mail#test': (_, response) => response.writeHead(503).end('Down'),
        '#take': () => {},
        '?half': (_, response) => response.writeHead(200, { 'Content-Type': 'text/html' }).write('<p>'),
      };
      for (const [ending, fault] of Object.entries(faults)) {
        answer = fault;
        await page.goto(url + ending, { waitUntil: 'commit' });
        await button(page, 'Try the sample').waitFor();
      }
    } finally {
      host.close().closeAllConnections();
      files.close();
    }
  });

  test('from netfold serve it can time on several threads', async () => {
    const page = await open();
    await page.getByLabel('Model file').setInputFiles(samplePath);
    await appears(page.getByText('Folded and verified'));
    await unfold(page, 'Timing');
    await page.getByLabel('Threads').selectOption('2');
    await idle(page);
    expect(await card(page, 'Your model').innerText()).toContain('on 2 threads');
    expect((await cellsOf(page, 'Time on this device'))[1]).toMatch(/ ms$/);
  });
});
