// A model's tokenizer files, as the metadata that text is tokenized by.
import { decodeText } from '../data/text-encoding.js';
import { isRecord, isSize, isString } from '../options.js';
import { TOKENIZER_KEY, TOKENIZER_SETTINGS_KEY, type TokenizerSettings } from '../text/ports.js';
import { type Companions, type Json, parseObject } from './companions.js';

const DEFAULT_LENGTH = 512;
/** Transformers writes a huge number where it knows no limit. */
const MAX_STATED_LENGTH = 1_000_000;
const COUNTS_FROM_PADDING = /roberta|camembert|mpnet|longformer/;
const WORD_PIECE_CLASS = /^(Bert|DistilBert|MobileBert|SqueezeBert|ConvBert|Electra)Tokenizer(Fast)?$/;

const isLength = (value: unknown): value is number => isSize(value) && value > 0 && value <= MAX_STATED_LENGTH;
const fieldOf = (value: unknown, key: string): unknown => (isRecord(value) ? value[key] : undefined);

function parseTokenizer(bytes: Uint8Array): Json {
  const json = parseObject(bytes);
  if (!fieldOf(json.model, 'vocab')) throw new Error('it holds no vocabulary, as one of Hugging Face does');
  return { normalizer: null, pre_tokenizer: null, post_processor: null, decoder: null, added_tokens: [], ...json };
}

/** A special token is its text, or an object with that as `content`. */
function tokenAt(config: Json, key: string): string | undefined {
  return [config[key], fieldOf(config[key], 'content')].find(isString);
}

/** The tokenizer.json that BERT's vocab.txt stands for. */
export function fromVocabulary(bytes: Uint8Array, config: Json): Json {
  if (!WORD_PIECE_CLASS.test([config.tokenizer_class, 'BertTokenizer'].find(isString)!)) {
    throw new Error("it is not for BERT's tokenizer; save the tokenizer as tokenizer.json");
  }
  const words = decodeText(bytes)
    .replace(/\r?\n$/, '')
    .split(/\r?\n/);
  const vocab = new Map(words.map((word, id) => [word, id]));
  const special = (key: string): string => tokenAt(config, `${key}_token`) ?? `[${key.toUpperCase()}]`;
  const missing = ['unk', 'cls', 'sep'].map(special).find((token) => !vocab.has(token));
  if (missing !== undefined) throw new Error("it lacks one of BERT's special tokens, such as [CLS]");
  const withId = (key: string) => [special(key), vocab.get(special(key))];
  const added = Object.entries(isRecord(config.added_tokens_decoder) ? config.added_tokens_decoder : {});
  const specials = ['pad', 'unk', 'cls', 'sep', 'mask'].map(special).filter((token) => vocab.has(token));
  return {
    added_tokens: [
      ...specials.map((content) => ({ id: vocab.get(content), content, special: true, normalized: false })),
      ...added.map(([id, token]) => ({ ...(token as object), id: Number(id) })),
    ],
    normalizer: {
      type: 'BertNormalizer',
      clean_text: true,
      handle_chinese_chars: config.tokenize_chinese_chars ?? true,
      strip_accents: config.strip_accents ?? null,
      lowercase: config.do_lower_case ?? !words.some((word) => /^\p{Lu}\p{Ll}/u.test(word)),
    },
    pre_tokenizer: { type: 'BertPreTokenizer' },
    post_processor: { type: 'BertProcessing', cls: withId('cls'), sep: withId('sep') },
    decoder: { type: 'WordPiece', prefix: '##', cleanup: true },
    model: {
      type: 'WordPiece',
      unk_token: special('unk'),
      continuing_subword_prefix: '##',
      vocab: Object.fromEntries(vocab),
    },
  };
}

function padIdOf(tokenizer: Json, config: Json, modelConfig: Json): number {
  const token = tokenAt(config, 'pad_token');
  const added: unknown[] = Array.isArray(tokenizer.added_tokens) ? tokenizer.added_tokens : [];
  const entry = added.find((each) => fieldOf(each, 'content') === token);
  return [fieldOf(entry, 'id'), modelConfig.pad_token_id, fieldOf(tokenizer.padding, 'pad_id')].find(isSize) ?? 0;
}

/** `config` is from tokenizer_config.json, `modelConfig` from config.json, and `sentence` from sentence-transformers. */
export function tokenizerEntries(
  tokenizer: Json,
  config: Json = {},
  modelConfig: Json = {},
  sentence: Json = {},
): Record<string, string> {
  const padId = padIdOf(tokenizer, config, modelConfig);
  const firstPosition = COUNTS_FROM_PADDING.test(String(modelConfig.model_type)) ? padId + 1 : 0;
  const positions = [modelConfig.max_position_embeddings, modelConfig.n_positions].find(isLength);
  const room = positions === undefined ? undefined : positions - firstPosition;
  // The truncation in tokenizer.json is whatever was last asked for, so it counts least.
  const stated = [sentence.max_seq_length, config.model_max_length, room, fieldOf(tokenizer.truncation, 'max_length')];
  const settings: TokenizerSettings = {
    maxLength: Math.min(stated.find(isLength) ?? DEFAULT_LENGTH, room ?? Infinity),
    padId,
    firstPosition,
    hasTypes: modelConfig.type_vocab_size !== 1 && fieldOf(tokenizer.post_processor, 'type') !== 'RobertaProcessing',
    prompt: [fieldOf(sentence.prompts, String(sentence.default_prompt_name)), ''].find(isString)!,
    lowercase: sentence.do_lower_case === true,
    config,
  };
  return { [TOKENIZER_KEY]: JSON.stringify(tokenizer), [TOKENIZER_SETTINGS_KEY]: JSON.stringify(settings) };
}

export async function readTokenizer(companions: Companions, modelConfig?: Json): Promise<Record<string, string>> {
  const config = await companions.read('tokenizer_config.json', parseObject);
  const warnings = companions.warnings.length;
  let tokenizer = await companions.read('tokenizer.json', parseTokenizer);
  // A tokenizer.json that is damaged may have differed from the vocabulary beside it.
  if (companions.warnings.length === warnings) {
    tokenizer ??= await companions.read('vocab.txt', (bytes) => fromVocabulary(bytes, config ?? {}));
  }
  if (!tokenizer) return {};
  const sentence = {
    ...(await companions.read('sentence_bert_config.json', parseObject)),
    ...(await companions.read('config_sentence_transformers.json', parseObject)),
  };
  const template =
    (await companions.read('chat_template.jinja', decodeText)) ??
    (await companions.read('chat_template.json', parseObject))?.chat_template;
  return tokenizerEntries(tokenizer, template ? { ...config, chat_template: template } : config, modelConfig, sentence);
}
