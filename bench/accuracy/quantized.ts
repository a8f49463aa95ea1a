import { statSync } from 'node:fs';
import { load, type Model } from 'netfold';
import { CALIBRATION, Photos, SCORED } from './photos.js';
import type { Subject } from './subjects.js';

/** A subject before and after quantizing on the calibration photos, in the mode `auto`. */
export class Quantized {
  private constructor(
    readonly path: string,
    readonly photos: Photos,
    readonly float: Model,
    readonly int8: Model,
  ) {}

  static async of(subject: Subject): Promise<Quantized> {
    const [path, photos] = [await subject.path(), await Photos.open(subject.recipe)];
    const source = await load(path);
    const float = await source.optimize();
    source.dispose();
    const calibration = photos.feeds(float.inputs[0]?.name ?? '', CALIBRATION);
    return new Quantized(path, photos, float, await float.quantize({ calibration, mode: 'auto' }));
  }

  /** Against the source file. */
  async timesSmaller(): Promise<number> {
    return statSync(this.path).size / (await this.int8.save()).length;
  }

  /** Such as "18 of 21". */
  get int8Layers(): string {
    const weighted = this.int8.quantization?.layers.filter(({ op }) => /^(Conv|Linear)/.test(op)) ?? [];
    return `${String(weighted.filter(({ int8 }) => int8).length)} of ${String(weighted.length)}`;
  }

  /** Saves one of the two models, and runs that file on the photos. */
  async answers<T>(which: 'float' | 'int8', read: (outputs: Float32Array[]) => T, indices = SCORED): Promise<T[]> {
    const session = await this[which].createSession();
    const answers: T[] = [];
    for (const feeds of this.photos.feeds(session.inputs[0]?.name ?? '', indices)) {
      answers.push(read(Object.values(await session.run(feeds)).map(({ data }) => data as Float32Array)));
    }
    session.dispose();
    return answers;
  }

  dispose(): void {
    this.float.dispose();
    this.int8.dispose();
  }
}
