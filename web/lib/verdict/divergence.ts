// How far one language model's odds for the next token stray from another's.
import { likeliest } from '../generation/sampling.js';

/** Logits that hold a NaN, or rule out a likely token, are infinitely far off, which no mean can take. */
const MOST_NATS = 100;

/** The Kullback-Leibler divergence of one row of logits from the expected one, in nats. */
export function divergenceOf(expected: Float32Array, actual: Float32Array): number {
  if (actual.length !== expected.length) return MOST_NATS;
  const [topOfExpected, topOfActual] = [expected[likeliest(expected)]!, actual[likeliest(actual)]!];
  let [sumOfExpected, sumOfActual, weighted] = [0, 0, 0];
  for (let token = 0; token < expected.length; token++) {
    const wanted = expected[token]! - topOfExpected;
    const given = actual[token]! - topOfActual;
    const odds = Math.exp(wanted);
    sumOfExpected += odds;
    sumOfActual += Math.exp(given);
    if (odds > 0) weighted += odds * (wanted - given);
  }
  const nats = weighted / sumOfExpected + Math.log(sumOfActual / sumOfExpected);
  return nats < MOST_NATS ? Math.max(nats, 0) : MOST_NATS;
}
