// Turns a conversation into the text that a model was trained on. The template library is fetched with the first one.
import { fail, messageOf, quote, rethrowKnown } from '../errors.js';
import { isListOf, isRecord, isString } from '../options.js';
import type { ChatInput, ChatMessage, ModelInfo } from '../types/index.js';
import { takesText, tokenizerSettingsOf } from './ports.js';

/** Whether it is meant as a conversation. `renderChat` checks its messages. */
export function isChat(media: unknown): media is ChatInput {
  return isRecord(media) && Array.isArray(media.messages);
}

function isMessage(message: unknown): message is ChatMessage {
  return isRecord(message) && isString(message.role) && isString(message.content);
}

/** Some models have several templates, by name. */
function templateOf({ chat_template: stated }: Readonly<Record<string, unknown>>): string | undefined {
  const named = isListOf(stated, isRecord) ? stated.find(({ name }) => name === 'default') : undefined;
  return [stated, named?.template].find(isString);
}

/** Whether the model has a chat template, and so takes `{ messages }`. */
export function takesMessages(info: ModelInfo): boolean {
  return takesText(info) && templateOf(tokenizerSettingsOf(info)?.config ?? {}) !== undefined;
}

/** `config` is the tokenizer's. The text ends where the assistant is to speak. */
export async function renderChat(config: Readonly<Record<string, unknown>>, { messages }: ChatInput): Promise<string> {
  if (!isListOf(messages, isMessage) || messages.length === 0) {
    fail('invalid-input', "messages must be one or more of { role: 'user', content: 'Hello' }, with strings for both");
  }
  const template = templateOf(config) ?? fail('invalid-input', 'the model has no chat template; give it { text }');
  const { Template } = await import('../libraries/jinja.js').catch((error: unknown) =>
    fail('io', `could not fetch the code for chat templates: ${messageOf(error)}`, error),
  );
  const specialTokens = Object.entries(config)
    .filter(([key]) => key.endsWith('_token'))
    .map(([key, token]): [string, unknown] => [key, isRecord(token) ? token.content : token]);
  const values = { messages, add_generation_prompt: true };
  try {
    // Git on Windows changes a template's line ends, which Python's Jinja changes back.
    return new Template(template.replace(/\r\n/g, '\n')).render({ ...Object.fromEntries(specialTokens), ...values });
  } catch (error) {
    rethrowKnown(error);
    return fail(
      'invalid-input',
      `the model's chat template fails on these messages: ${quote(messageOf(error))}`,
      error,
    );
  }
}
