import { describeWith, runPython, sharedPath } from '../support/environment.js';
import { scratchFolders } from '../support/helpers.js';
import { testAnswersMatch } from './matching.js';

const references = (...args) => JSON.parse(runPython('tests/web/tasks/references.py', scratchFolders()(), ...args));

describeWith(['python'], 'predict matches an independent decoding of a tiny model in the layout of', () => {
  testAnswersMatch(references());
});

describeWith(['python', 'shared'], 'predict matches an independent decoding of the trained', () => {
  testAnswersMatch(references(sharedPath()));
});
