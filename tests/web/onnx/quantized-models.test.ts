import { describeWith } from '../support/environment.js';
import { testQuantizedModels } from './quantized.js';

describeWith(['shared', 'python'], 'the small shared models after quantize_static', () => {
  testQuantizedModels(['mnist_cntk', 'vww_mobilenet_float', 'yunet_n_dynamic', 'vittrack']);
});
