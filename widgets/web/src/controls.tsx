// The two parts of the native notebook controls that stock ipywidgets cannot be.
// workbench_widgets/control_parts.py says why.

import { render, type VNode } from "preact";
import style from "./styles/controls.css";
import { newGesture } from "./gesture";
import { isolated, KERNEL_GONE, whenKernelIsGone } from "./host";
import { Refusal, Weight } from "./inputs";
import type { Model } from "./link";

interface Widget extends Model {
  on(event: string, callback: (content: { done: string }) => void): void;
  send(content: object): void;
}

function weight(model: Widget): (gone: boolean) => VNode {
  const waiting = new Map<string, () => void>();
  model.on("msg:custom", ({ done }) => (waiting.get(done)?.(), waiting.delete(done)));
  const edit = (value: number, gesture = newGesture()): Promise<void> =>
    new Promise((resolve) => {
      const ticket = newGesture();
      waiting.set(ticket, resolve);
      model.send({ ticket, value, gesture });
    });
  const refuse = (refusal: string): void => model.send({ refusal });
  return (gone) => (
    <fieldset disabled={gone || !!model.get("disabled")}>
      <Refusal.Provider value={refuse}>
        <Weight term={model.get("term") as string} value={model.get("weight") as number} onChange={edit} />
      </Refusal.Provider>
    </fieldset>
  );
}

function status(model: Widget): (gone: boolean) => VNode {
  return (gone) => {
    const [step, text] = [model.get("step") as string, model.get("text") as string];
    return (
      <span data-name="native-status">
        {step && !gone && (
          <>
            Step <b data-name="native-step">{step}</b> ·{" "}
          </>
        )}
        {gone ? KERNEL_GONE : text}
      </span>
    );
  };
}

export default {
  render({ model, el }: { model: Widget; el: HTMLElement }): () => void {
    const [mount, content] = [isolated(el, style), (model.get("part") === "weight" ? weight : status)(model)];
    let gone = false;
    const draw = (): void => render(content(gone), mount);
    model.on("change", draw);
    const unwatch = whenKernelIsGone(model, el, () => ((gone = true), draw()));
    draw();
    return () => [render(null, mount), unwatch()];
  },
};
