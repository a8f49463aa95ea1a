import { join } from 'node:path';
import { serveStatic } from '../../../tools/lib/static-server.js';
import { OPEN_PAGE } from '../support/browsers.js';
import { describeWith, distDir, root } from '../support/environment.js';
import { testEngine } from './cases.js';

describeWith(['webkit', 'shared', 'python'], "Safari's engine", () => {
  let server, page;
  afterAll(() => {
    page?.close();
    server?.close();
  });

  testEngine('simd', async (cases) => {
    server = await serveStatic(new Map(Object.entries({ dist: distDir, engines: join(root, 'tests/web/engines') })));
    page = await OPEN_PAGE.webkit(server.url);
    return page.evaluate(`(async () => {
      const { runCases } = await import('/engines/run-cases.js');
      return runCases(await import('/dist/lib/index.js'), ${JSON.stringify(cases)});
    })()`);
  });
});
