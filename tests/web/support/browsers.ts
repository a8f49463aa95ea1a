// A page in each of three engines. `evaluate` takes the source of an expression, and gives its awaited value as JSON.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { firefoxPath, launchChromium } from './environment.js';

const PATIENCE = 280_000;

async function pageOf(browser, url) {
  const page = await browser.newPage();
  await page.goto(url);
  return { evaluate: (source) => page.evaluate(source), close: () => browser.close() };
}

async function freePort() {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** Playwright needs a WebKit of its own making. The stock one speaks WebDriver, of which three commands are enough. */
async function openWebKit(url) {
  const port = await freePort();
  const driver = spawn('xvfb-run', ['--auto-servernum', 'WebKitWebDriver', '--host=127.0.0.1', `--port=${port}`], {
    // WebKitGTK has shared memory, and so threads, only on request.
    env: { ...process.env, JSC_useSharedArrayBuffer: '1', NO_AT_BRIDGE: '1' },
    stdio: 'ignore',
    detached: true,
  });
  const close = () => void (driver.exitCode === null && process.kill(-driver.pid));
  const address = `http://127.0.0.1:${port}`;
  const send = async (path, body) => {
    const response = await fetch(address + path, { method: 'POST', body: JSON.stringify(body) });
    const { value } = await response.json();
    if (!response.ok) throw new Error(`WebKit: ${value.error}: ${value.message}`);
    return value;
  };
  try {
    while (!(await fetch(`${address}/status`).catch(() => undefined))) {
      if (driver.exitCode !== null) throw new Error(`WebKitWebDriver exited with ${driver.exitCode}.`);
      await sleep(100);
    }
    const { sessionId } = await send('/session', { capabilities: { alwaysMatch: { timeouts: { script: PATIENCE } } } });
    await send(`/session/${sessionId}/url`, { url });
    const evaluate = (source) => send(`/session/${sessionId}/execute/sync`, { script: `return ${source}`, args: [] });
    return { evaluate, close };
  } catch (error) {
    close();
    throw error;
  }
}

export const OPEN_PAGE = {
  chromium: async (url) => pageOf(await launchChromium(), url),
  async firefox(url) {
    const { launch } = await import('puppeteer-core');
    return pageOf(await launch({ browser: 'firefox', executablePath: firefoxPath, timeout: PATIENCE }), url);
  },
  webkit: openWebKit,
};
