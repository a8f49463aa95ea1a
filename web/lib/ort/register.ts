// "netfold/ort/register": in Node, a library that requires onnxruntime gets "netfold/ort" from here on.
import Module from 'node:module';
import * as ort from '../ort.js';

const ONNXRUNTIME = /^onnxruntime-(node|web)(\/[a-z]+)?$/;

// Node 20 has no hook for `require`, so the method is wrapped.
const prototype: { require: (this: Module, id: string) => unknown } = Module.prototype;
const { require } = prototype;
prototype.require = function (id) {
  return ONNXRUNTIME.test(id) ? ort : require.call(this, id);
};
