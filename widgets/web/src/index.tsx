// The entry point, in the form that both Panel and anywidget load.

import { render } from "preact";
import plotStyle from "uplot/dist/uPlot.min.css";
import chartStyle from "./charts/charts.css";
import { isolated, KERNEL_GONE, whenKernelIsGone } from "./host";
import { Link, type Model } from "./link";
import { Shell } from "./Shell";
import baseStyle from "./styles/style.css";
import viewStyle from "./styles/views.css";

const links = new Map<unknown, Link>();

export default {
  render({ model, el }: { model: Model; el: HTMLElement }): () => void {
    const mount = isolated(el, plotStyle + baseStyle + chartStyle + viewStyle);
    el.style.width = "100%";

    const [channel, fullPage] = [model.get("channel"), !!model.get("full_page")];
    const link = links.get(channel) ?? new Link();
    links.set(channel, link);
    let visible = true;
    const watcher = new IntersectionObserver((entries) => (visible = fullPage || entries.at(-1)!.isIntersecting));
    watcher.observe(mount);
    const leave = link.join(model, () => visible);
    const unwatch = whenKernelIsGone(model, el, () => link.end(KERNEL_GONE));
    render(<Shell link={link} host={el} only={model.get("view") as string} fullPage={fullPage} />, mount);
    return () => [render(null, mount), watcher.disconnect(), unwatch(), leave()];
  },
};
