import type { Tokenizer } from '../libraries/tokenizers.js';

/** A token's text depends on those just before it, which may hold a character's first bytes or make it start a word. */
const CONTEXT_TOKENS = 4;

/** Turns tokens into text as they come, in pieces that add up to the whole. */
export class Detokenizer {
  text = '';
  /** The last tokens whose text was given out, and then those whose text was not. */
  #given: readonly number[];
  #waiting: number[] = [];

  /** `before` is the text that the tokens go on from. */
  constructor(
    readonly tokenizer: Tokenizer,
    readonly onText?: (piece: string) => void,
    before: readonly number[] = [],
  ) {
    this.#given = before.slice(-CONTEXT_TOKENS);
  }

  #decode(tokens: readonly number[]): string {
    // A model may score more tokens than its vocabulary has.
    const known = tokens.filter((token) => this.tokenizer.id_to_token(token) !== undefined);
    if (known.length === 0) return '';
    return this.tokenizer.decode(known, { skip_special_tokens: true, clean_up_tokenization_spaces: false });
  }

  #give(isLast: boolean): void {
    const piece = this.#decode([...this.#given, ...this.#waiting]).slice(this.#decode(this.#given).length);
    if (piece === '' || (piece.endsWith('\ufffd') && !isLast)) return;
    [this.#given, this.#waiting] = [this.#waiting, []];
    this.text += piece;
    this.onText?.(piece);
  }

  /** Half a character is held back until its other bytes come. */
  add(token: number): void {
    this.#waiting.push(token);
    this.#give(false);
  }

  finish(): string {
    this.#give(true);
    return this.text;
  }
}
