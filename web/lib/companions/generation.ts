// What the files of a language or speech model say of how it generates, and of how it hears.
import { MEL_FRAME, MEL_HOP } from '../data/log-mel.js';
import { quote } from '../errors.js';
import { GENERATION_KEY, type GenerationSettings, SETTING_CHECKS } from '../generation/settings.js';
import { isListOf, isRecord, isSize, isString } from '../options.js';
import type { AudioPreprocessing, Task } from '../types/index.js';
import { type Companions, type Findings, type Json, parseObject } from './companions.js';

/** Whisper's models of English alone have one token fewer. */
const MULTILINGUAL_VOCABULARY = 51_865;

const recordIn = (json: Json | undefined, key: string): Json => (isRecord(json?.[key]) ? json[key] : {});
const listOf = (value: unknown): unknown[] => [value ?? []].flat();

/** Transformers writes null or 0 for a setting that is off. */
function settingsOf(stated: Json, hasEncoder: boolean): GenerationSettings {
  const samples = stated.do_sample === true;
  const bannedAlone = listOf(stated.bad_words_ids).filter((word) => listOf(word).length === 1);
  const settings: Record<keyof GenerationSettings, unknown> = {
    context:
      stated.max_target_positions ?? stated.max_position_embeddings ?? stated.n_positions ?? stated.context_length,
    startToken: (hasEncoder ? stated.decoder_start_token_id : undefined) ?? stated.bos_token_id,
    forcedToken: stated.forced_bos_token_id,
    endTokens: stated.eos_token_id === undefined ? undefined : listOf(stated.eos_token_id),
    suppressed: [...listOf(stated.suppress_tokens), ...bannedAlone.flat()],
    suppressedFirst: stated.begin_suppress_tokens,
    // min_length counts the prompt too, which is one token only after an encoder.
    minTokens: stated.min_new_tokens || (hasEncoder && Math.max(Number(stated.min_length) - 1, 0)) || undefined,
    maxTokens: stated.max_new_tokens,
    temperature: samples ? (stated.temperature ?? 1) : undefined,
    topK: (samples && (stated.top_k ?? 50)) || undefined,
    topP: samples ? stated.top_p : undefined,
    repetitionPenalty: stated.repetition_penalty,
    uniqueRun: stated.no_repeat_ngram_size || undefined,
    isMultilingual:
      stated.model_type === 'whisper'
        ? (stated.is_multilingual ?? Number(stated.vocab_size) >= MULTILINGUAL_VOCABULARY)
        : undefined,
  };
  for (const [name, [expected, test]] of Object.entries(SETTING_CHECKS)) {
    const value = settings[name as keyof GenerationSettings];
    if (value !== undefined && !test(value)) throw new Error(`${quote(JSON.stringify(value))} is not ${expected}`);
  }
  return settings as GenerationSettings;
}

/** The language of a Whisper that was trained for one. That of config.json is a leftover, and always English. */
function languageOf(generation: Json): string | undefined {
  const forced = isListOf(generation.forced_decoder_ids, Array.isArray) ? generation.forced_decoder_ids : [];
  const token: unknown = forced.find(([position]) => position === 1)?.[1];
  const named = Object.entries(recordIn(generation, 'lang_to_id')).find(([, id]) => id === token)?.[0];
  return [generation.language, named].find(isString)?.replace(/^<\||\|>$/g, '');
}

/** Transformers' generation_config.json comes before onnxruntime-genai's genai_config.json, and that before `config`. */
export async function readGeneration(companions: Companions, task: Task, config: Json = {}): Promise<Findings> {
  if (task.kind !== 'generate' && task.kind !== 'transcribe') return {};
  const genai = await companions.read('genai_config.json', parseObject);
  const generation = (await companions.read('generation_config.json', parseObject)) ?? {};
  const sources = [
    recordIn(config, 'decoder'),
    config,
    recordIn(genai, 'model'),
    recordIn(genai, 'search'),
    generation,
  ];
  const stated = sources.flatMap((source) => Object.entries(source)).filter(([, value]) => value !== null);
  if (stated.length === 0) return {};
  const settings = await companions.attempt("What the model's files say of generating", () =>
    settingsOf(Object.fromEntries(stated), task.decoder !== undefined),
  );
  if (isSize(generation.num_beams) && generation.num_beams > 1) {
    companions.warnings.push('The model asks for beam search, which netfold lacks, so its answers may differ.');
  }
  const language = task.kind === 'transcribe' ? languageOf(generation) : undefined;
  return {
    metadata: settings && { [GENERATION_KEY]: JSON.stringify(settings) },
    task: language === undefined ? undefined : { kind: 'transcribe', language },
  };
}

/** From preprocessor_config.json. Undefined unless that is Whisper's. */
export function parseWhisperExtractor(bytes: Uint8Array): Omit<AudioPreprocessing, 'input'> | undefined {
  const json = parseObject(bytes);
  if (json.feature_extractor_type !== 'WhisperFeatureExtractor') return undefined;
  const { feature_size: melBands = 80, sampling_rate: sampleRate = 16_000, chunk_length: seconds = 30 } = json;
  if ((json.n_fft ?? MEL_FRAME) !== MEL_FRAME || (json.hop_length ?? MEL_HOP) !== MEL_HOP) {
    throw new Error(`netfold computes log-mel for frames of ${MEL_FRAME} samples, every ${MEL_HOP}`);
  }
  if (!isSize(melBands) || !isSize(sampleRate) || !isSize(seconds)) throw new Error('its sizes are not whole numbers');
  return { kind: 'audio', sampleRate, length: seconds * sampleRate, melBands };
}
