// A language model, which writes one token after another.
import { pictureInputOf } from '../data/guess.js';
import { fail } from '../errors.js';
import { likeliest } from '../generation/sampling.js';
import { aFlag, aString } from '../options.js';
import { isReal } from '../tensor.js';
import { tokenPortsOf } from '../text/ports.js';
import type { GenerateTask, ModelInfo, Port } from '../types/index.js';
import type { Run, TaskDefinition } from './definition.js';
import { checkDecoder, decoderOf, needsDecoder } from './methods.js';
import { failToFit, outputsToTry, valuesOf } from './outputs.js';

/** A decoder's file, without the encoder that it attends to. */
const needsEncoder = ({ inputs }: ModelInfo): boolean => inputs.some(({ name }) => name.includes('encoder'));

const hasCache = ({ state = [] }: ModelInfo): boolean => state.some(({ input }) => input.startsWith('past'));

function findLogits(ports: readonly Port[]): Port | undefined {
  const rows = ports.filter((port) => isReal(port) && (port.unknownRank ?? port.dims.length === 3));
  return rows.find(({ name }) => name.includes('logits')) ?? rows[0];
}

/** A row of logits for each position that is no padding. */
export function logitsOf(run: Run, output: string): Float32Array[] {
  const { dims, data } = valuesOf(run, output);
  const width = dims.at(-1)!;
  const rows = Array.from({ length: data.length / width }, (_, row) => data.subarray(row * width, (row + 1) * width));
  const mask = run.feeds[tokenPortsOf(run.model)?.mask?.name ?? ''];
  return mask?.data.length === rows.length ? rows.filter((_, row) => Number(mask.data[row]) !== 0) : rows;
}

export const generate: TaskDefinition<'generate'> = {
  fields: { output: aString, cached: aFlag, decoder: aString },

  /** Without a cache, the ports are those of a model that fills in masked words, so its config must tell. */
  recognize(model): GenerateTask | undefined {
    const decoder = decoderOf(model);
    if (decoder) return (tokenPortsOf(model) ?? pictureInputOf(model)) && { kind: 'generate', decoder };
    const logits = findLogits(model.outputs);
    const fits = hasCache(model) && tokenPortsOf(model) && !needsEncoder(model) && logits?.name.includes('logits');
    return fits ? { kind: 'generate', output: logits!.name, cached: true } : undefined;
  },

  fit(model, given) {
    const decoder = given.decoder ?? decoderOf(model);
    if (decoder !== undefined) return { kind: 'generate', ...given, decoder: checkDecoder(model, decoder) };
    if (!tokenPortsOf(model)) fail('invalid-argument', 'the task "generate" needs an input for token ids');
    if (needsEncoder(model)) fail('invalid-argument', 'this decoder needs its encoder; load the folder that has both');
    const logits = findLogits(outputsToTry(model, given.output));
    if (!logits) return failToFit(model, 'the task "generate"', 'logits of the shape [batch, positions, tokens]');
    return { kind: 'generate', ...given, output: logits.name, cached: hasCache(model) };
  },

  /** One run does not write a text, but tells the likeliest next token at each position. */
  decode(run, { output }) {
    if (output === undefined) return needsDecoder();
    return { text: '', tokens: logitsOf(run, output).map(likeliest), finish: 'max-tokens' };
  },

  score({ tokens: expected }, { tokens: actual }) {
    const weight = expected.length;
    const same = expected.filter((token, i) => token === actual[i]).length;
    return { measure: 'next-token', value: weight > 0 ? same / weight : 1, weight };
  },
};
