import { testSuiteMatches } from '../onnx/matching.js';
import { referenceSuite } from '../onnx/suite.js';
import { describeWith } from '../support/environment.js';
import { scriptPath } from './trial.js';

describeWith(['python'], 'what random ONNX graphs found', () => {
  testSuiteMatches(referenceSuite(scriptPath('found')));
});
