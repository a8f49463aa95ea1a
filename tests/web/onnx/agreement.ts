// Ways for outputs to agree with the expected ones. Each gives a sentence on what differs, or nothing.

// Under Jest, each read of a global is slow.
const { Math, Number } = globalThis;

function fromFloat16(bits) {
  const [exponent, fraction] = [(bits >> 10) & 31, bits & 1023];
  const finite = exponent === 0 ? fraction * 2 ** -24 : (1024 + fraction) * 2 ** (exponent - 25);
  return (bits >> 15 ? -1 : 1) * (exponent < 31 ? finite : fraction === 0 ? Infinity : NaN);
}

const numbersOf = ({ type, data }) => (type === 'float16' ? Float32Array.from(data, fromFloat16) : data);
const isSame = (a, b) => a === b || (a !== a && b !== b);

export function decibelsOf(expected, actual) {
  let [signal, noise] = [0, 0];
  for (let i = 0; i < expected.length; i++) {
    if (Number.isFinite(Number(expected[i]))) signal += Number(expected[i]) ** 2;
    if (!isSame(expected[i], actual[i])) noise += Number(expected[i] - actual[i]) ** 2;
  }
  return noise === 0 ? Infinity : 10 * Math.log10(signal / noise);
}

export const withinDecibels = (least) => (expected, actual) => {
  const decibels = decibelsOf(numbersOf(expected), numbersOf(actual));
  return decibels >= least ? undefined : `has ${decibels.toFixed(1)} dB, not ${least}`;
};

/** Floats within a tolerance of each element, and integers equal. */
export const withinTolerance = (relative, absolute) => (expected, actual) => {
  const [wanted, given] = [numbersOf(expected), numbersOf(actual)];
  const isNear = (a, b) =>
    expected.type.startsWith('float') && Number.isFinite(a) && Math.abs(a - b) <= absolute + relative * Math.abs(a);
  const at = wanted.findIndex((value, i) => !isSame(value, given[i]) && !isNear(value, given[i]));
  return at < 0 ? undefined : `has ${given[at]} at ${at}, not ${wanted[at]}`;
};

/** Everything that differs between a case's expected outputs and `results`, which has an entry for each run. */
export function differences({ runs }, results, compare) {
  const signature = (tensors) =>
    Object.entries(tensors ?? {})
      .map(([name, { type, dims }]) => `${name}: ${type}[${dims}]`)
      .sort()
      .join(', ');
  return runs.flatMap(({ outputs }, run) => {
    const [wanted, given] = [signature(outputs), signature(results[run])];
    if (wanted !== given) return [`run ${run} gives ${given}, not ${wanted}`];
    return Object.entries(outputs).flatMap(([name, tensor]) => {
      const fault = compare(tensor, results[run][name], { run, name });
      return fault ? [`run ${run}: ${name} ${fault}`] : [];
    });
  });
}
