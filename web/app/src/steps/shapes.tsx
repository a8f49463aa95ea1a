import type { VNode } from 'preact';
import { useId } from 'preact/hooks';
import { openWithShapes, shapeless } from '../state/model.js';

/** Asks for the shapes that a TorchScript file lacks. */
export function ShapesForm(): VNode | null {
  const id = useId();
  const waiting = shapeless.value;
  if (!waiting) return null;

  const submit = (event: Event & { currentTarget: HTMLFormElement }): void => {
    event.preventDefault();
    openWithShapes(waiting, new FormData(event.currentTarget).getAll('shape') as string[]);
  };
  return (
    <form class="pin" aria-label="Shapes of the inputs" onSubmit={submit}>
      <p>This TorchScript file does not say what shapes its inputs have. Give their sizes, with the batch first.</p>
      {waiting.inputs.map((input, i) => (
        <div class="field" key={input}>
          <label for={`${id}-${i}`}>Shape of {input}</label>
          <input id={`${id}-${i}`} name="shape" type="text" required placeholder="1, 3, 224, 224" />
        </div>
      ))}
      <button type="submit" class="button">
        Open the model
      </button>
    </form>
  );
}
