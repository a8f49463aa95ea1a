// npm run test:large. It downloads DETR.
import { describeWith, runPython, sharedPath } from '../support/environment.js';
import { scratchFolders } from '../support/helpers.js';
import { testAnswersMatch } from './matching.js';

describeWith(['python', 'shared'], 'predict matches the decoding of Transformers for', () => {
  const printed = runPython('tests/web/tasks/large_references.py', scratchFolders()(), sharedPath());
  testAnswersMatch(JSON.parse(printed), 900_000);
});
