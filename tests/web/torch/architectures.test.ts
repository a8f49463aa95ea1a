import { describeWith } from '../support/environment.js';
import { casesOf, testAgainstOnnx, testAgainstPyTorch } from './suite.js';

const cases = await casesOf('architectures', ['tiny']);

describeWith(['python'], 'tiny models of common architectures', () => {
  testAgainstPyTorch(cases);
  testAgainstOnnx(cases);
});
