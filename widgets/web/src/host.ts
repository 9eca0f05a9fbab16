// What the page around a view tells about itself.

import type { Model } from "./link";

export const KERNEL_GONE = "The kernel was restarted or shut down. Run this cell again.";

/** A shadow root inside `el`, so that neither the host page's styles nor ours reach the other. */
export function isolated(el: HTMLElement, css: string): HTMLElement {
  const host = el.appendChild(document.createElement("div"));
  const root = host.attachShadow({ mode: "open" });
  root.append(Object.assign(document.createElement("style"), { textContent: css }));
  // JupyterLab cannot see a text field in there, and would take its keys for shortcuts.
  host.dataset.lmSuppressShortcuts = "true";
  host.addEventListener("keydown", (event) => event.stopPropagation());
  return root.appendChild(document.createElement("div"));
}

/** Only ipywidgets has this event, which it sends when a widget loses its kernel. Returns how to stop watching. */
export function whenKernelIsGone(model: Model, el: HTMLElement, callback: () => void): () => void {
  if (!el.classList.contains("lm-Widget")) return () => {};
  model.on("comm_live_update", callback);
  return () => model.off("comm_live_update", callback);
}

let swatch: CanvasRenderingContext2D | undefined;

/** Whether the nearest painted background behind `el` is dark. That follows any host's theme, whatever it is called. */
export function onDarkBackground(el: Element): boolean {
  swatch ??= document.createElement("canvas").getContext("2d", { willReadFrequently: true })!;
  for (let at: Element | undefined = el; at; at = at.parentElement ?? (at.getRootNode() as ShadowRoot).host) {
    swatch.clearRect(0, 0, 1, 1);
    swatch.fillStyle = getComputedStyle(at).backgroundColor;
    swatch.fillRect(0, 0, 1, 1);
    const [red, green, blue, alpha] = swatch.getImageData(0, 0, 1, 1).data;
    if (alpha > 127) return 0.3 * red + 0.59 * green + 0.11 * blue < 128;
  }
  return false;
}
