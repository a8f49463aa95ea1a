import { describeWith } from '../support/environment.js';
import { casesOf, testAgainstOnnx, testAgainstPyTorch } from './suite.js';

const cases = [];
for (const set of ['torchvision', 'timm', 'transformers', 'further'])
  cases.push(...(await casesOf('architectures', [set])));

describeWith(['python'], 'whole families of PyTorch models', () => {
  testAgainstPyTorch(cases);
  testAgainstOnnx(cases);
});
