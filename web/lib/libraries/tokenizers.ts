import { Tokenizer as Untyped } from '@huggingface/tokenizers';

/** The part that is used. The package's own declarations do not resolve in Node's manner. */
export interface Tokenizer {
  readonly model: { readonly unk_token_id?: number } | null;
  readonly post_processor: {
    post_process(
      tokens: string[],
      pair: string[] | null,
      addsSpecialTokens: boolean,
    ): { tokens: string[]; tokens_pair?: string[] | null; token_type_ids?: number[] };
  } | null;
  /** Without special tokens. */
  tokenize(text: string): string[];
  encode(text: string, options: { text_pair?: string; add_special_tokens?: boolean }): { ids: number[] };
  /** There must be a token at least. */
  decode(ids: number[], options: { skip_special_tokens: boolean; clean_up_tokenization_spaces: boolean }): string;
  token_to_id(token: string): number | undefined;
  id_to_token(id: number): string | undefined;
}

export const Tokenizer = Untyped as new (tokenizer: object, config: object) => Tokenizer;
