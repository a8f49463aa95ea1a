// The types with which native.ts, which the build generates from src/bindings, holds both sides to the same keys.

/** A C++ object. */
export interface Handle<Kind extends string = string> {
  readonly kind?: Kind;
  delete(): void;
}

type Leaf = string | number | boolean | undefined | Uint8Array | Handle | ((...parameters: never[]) => unknown);
type ItemOf<List> = List extends readonly (infer Item)[] ? Item : never;

/** What C++ takes for a `T`. It changes nothing in it, and a field that is left out keeps its default. */
export type Given<T> = T extends Uint8Array
  ? Uint8Array
  : T extends Leaf
    ? T
    : T extends unknown[]
      ? Readonly<{ [Index in keyof T]: Given<T[Index]> }>
      : { readonly [Key in keyof T]?: Given<T[Key]> };

/** The keys, at any depth, that `Actual` has and `Known` lacks. Assignment alone would let an optional one pass. */
export type StrayKeys<Actual, Known> = Actual extends Leaf
  ? never
  : Actual extends readonly (infer Item)[]
    ? StrayKeys<Item, ItemOf<Known>>
    : {
        [Key in keyof Actual]-?: Key extends keyof Known ? StrayKeys<Actual[Key], NonNullable<Known[Key]>> : Key;
      }[keyof Actual];

/** `Actual` can be assigned to this only if it has no stray keys. The compiler's message names them. */
export type KnownKeys<Actual, Known> = [StrayKeys<Actual, Known>] extends [never]
  ? unknown
  : { unknownKey: StrayKeys<Actual, Known> };
