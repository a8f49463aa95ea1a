// Reads a few fields of a FlatBuffer by their numbers. An offset that leaves the bytes throws a RangeError.
import { viewOf } from '../data/sniff.js';

export class Table {
  readonly #view: DataView;

  private constructor(
    readonly bytes: Uint8Array,
    readonly start: number,
  ) {
    this.#view = viewOf(bytes);
  }

  static rootOf(bytes: Uint8Array): Table {
    return new Table(bytes, viewOf(bytes).getUint32(0, true));
  }

  /** Undefined for a field that is left out. */
  #placeOf(field: number): number | undefined {
    const layout = this.start - this.#view.getInt32(this.start, true);
    const slot = 4 + 2 * field;
    const offset = slot < this.#view.getUint16(layout, true) ? this.#view.getUint16(layout + slot, true) : 0;
    return offset === 0 ? undefined : this.start + offset;
  }

  #follow(place: number): number {
    return place + this.#view.getUint32(place, true);
  }

  #vector(field: number, itemBytes: number): { first: number; length: number } {
    const place = this.#placeOf(field);
    if (place === undefined) return { first: 0, length: 0 };
    const [first, length] = [this.#follow(place) + 4, this.#view.getUint32(this.#follow(place), true)];
    if (first + length * itemBytes > this.bytes.length) throw new RangeError('a vector leaves the buffer');
    return { first, length };
  }

  integer(field: number, bytes: 1 | 4 | 8): number {
    const place = this.#placeOf(field);
    if (place === undefined) return 0;
    if (bytes === 8) return Number(this.#view.getBigUint64(place, true));
    return bytes === 1 ? this.#view.getUint8(place) : this.#view.getUint32(place, true);
  }

  table(field: number): Table | undefined {
    const place = this.#placeOf(field);
    return place === undefined ? undefined : new Table(this.bytes, this.#follow(place));
  }

  /** The value of a union, if it has that type. It takes two fields, the type first. */
  union(field: number, type: number): Table | undefined {
    return this.integer(field, 1) === type ? this.table(field + 1) : undefined;
  }

  tables(field: number): Table[] {
    const { first, length } = this.#vector(field, 4);
    return Array.from({ length }, (_, i) => new Table(this.bytes, this.#follow(first + 4 * i)));
  }

  floats(field: number): number[] {
    const { first, length } = this.#vector(field, 4);
    return Array.from({ length }, (_, i) => this.#view.getFloat32(first + 4 * i, true));
  }

  data(field: number): Uint8Array {
    const { first, length } = this.#vector(field, 1);
    return this.bytes.subarray(first, first + length);
  }

  text(field: number): string {
    return new TextDecoder().decode(this.data(field));
  }
}
