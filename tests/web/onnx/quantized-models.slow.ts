// npm run test:large
import { describeWith } from '../support/environment.js';
import { testQuantizedModels } from './quantized.js';

describeWith(['shared', 'python'], 'all the shared float models after quantize_static', () => {
  // quantize_static fails on these, whose weights are Constant nodes.
  testQuantizedModels([], /^ppocr.*QOperator/);
});
