import { Template as Untyped } from '@huggingface/jinja';

/** The part that is used, so that the package's types do not depend on the library's. */
export const Template = Untyped as new (source: string) => { render(values: Record<string, unknown>): string };
