import type { VNode } from "preact";
import { count, num } from "../format";

export interface Bins {
  low: number;
  high: number;
  counts: Float32Array;
}

/** With `xLabel` and `yLabel` it has axes; without, only its range. */
export function Histogram(props: {
  name?: string;
  bins: Bins;
  color: string;
  xLabel?: string;
  yLabel?: string;
}): VNode {
  const { low, high, counts } = props.bins;
  const [most, width] = [Math.max(...counts), (high - low) / counts.length];
  const path = Array.from(counts, (n, k) => (n ? `M${k + 0.08} 1h0.84v${-Math.max(n / most, 0.02)}h-0.84z` : "")).join(
    "",
  );
  const tell = (event: MouseEvent): void => {
    const bars = event.currentTarget as HTMLElement;
    const k = Math.min(Math.floor((event.offsetX / bars.clientWidth) * counts.length), counts.length - 1);
    bars.title = `${count(counts[k])} from ${num(low + k * width, 3)} to ${num(low + (k + 1) * width, 3)}`;
  };
  return (
    <div
      class={`histogram ${props.yLabel ? "labelled" : ""}`}
      data-name={props.name}
      data-total={counts.reduce((a, b) => a + b, 0)}
    >
      {props.yLabel && (
        <div class="y">
          <span>{count(most)}</span>
          <span class="turned">{props.yLabel}</span>
          <span>0</span>
        </div>
      )}
      <div class="bars" onMouseMove={tell}>
        <svg
          class="fill"
          viewBox={counts.length > 1 ? `0 0 ${counts.length} 1` : "-11.5 0 24 1"}
          preserveAspectRatio="none"
        >
          <path d={path} fill={props.color} />
        </svg>
      </div>
      <div class="x">
        {counts.length > 1 ? (
          [<span>{num(low, 3)}</span>, <span>{props.xLabel}</span>, <span>{num(high, 3)}</span>]
        ) : (
          <span class="alone">{most ? `all ${num(low, 3)}` : "none finite"}</span>
        )}
      </div>
    </div>
  );
}
