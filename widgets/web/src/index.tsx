// The entry point, in the form that both Panel and anywidget load.

import { render } from "preact";
import plotStyle from "uplot/dist/uPlot.min.css";
import chartStyle from "./charts/charts.css";
import { Link, type Model } from "./link";
import { Shell } from "./Shell";
import baseStyle from "./style.css";
import viewStyle from "./views.css";

const links = new Map<unknown, Link>();

export default {
  render({ model, el }: { model: Model; el: HTMLElement }): () => void {
    // In a shadow root, so that neither the host page's styles nor ours reach the other.
    const host = el.appendChild(document.createElement("div"));
    const root = host.attachShadow({ mode: "open" });
    root.append(
      Object.assign(document.createElement("style"), { textContent: plotStyle + baseStyle + chartStyle + viewStyle }),
    );
    // JupyterLab cannot see a text field in there, and would take its keys for shortcuts.
    host.dataset.lmSuppressShortcuts = "true";
    host.addEventListener("keydown", (event) => event.stopPropagation());
    el.style.width = "100%";

    const [channel, fullPage] = [model.get("channel"), !!model.get("full_page")];
    const link = links.get(channel) ?? new Link();
    links.set(channel, link);
    let visible = true;
    const watcher = new IntersectionObserver((entries) => (visible = fullPage || entries.at(-1)!.isIntersecting));
    watcher.observe(host);
    const leave = link.join(model, () => visible);
    const mount = root.appendChild(document.createElement("div"));
    render(<Shell link={link} only={model.get("view") as string} fullPage={fullPage} />, mount);
    return () => [render(null, mount), watcher.disconnect(), leave()];
  },
};
