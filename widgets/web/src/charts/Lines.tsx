// A line chart that fills its box, with bands, marks for edits, a cursor and a tooltip.

import type { VNode } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import { type Mark, type Numbers, useApp } from "../app";
import { count, num } from "../format";
import { Swatch } from "../parts";
import { inks, translucent } from "../theme";

export interface Line {
  name: string;
  color: string;
  values: Numbers;
  /** Half the height of a band around the line. */
  spread?: Numbers;
  width?: number;
  dashed?: boolean;
}

interface Props {
  name?: string;
  x: Numbers;
  lines: Line[];
  /** Without labels it is a small chart in a table, whose heading names the axes. */
  xLabel?: string;
  yLabel?: string;
  marks?: Mark[];
  cursor?: number;
  /** Draw across the points where a line has no value. */
  bridge?: boolean;
  fromZero?: boolean;
  onPick?(x: number): void;
}

/** 'signed' is like a logarithm on both sides of zero, for values that are not all positive. */
type Scale = "linear" | "log" | "signed";

type Zoom = [number, number];

const FONT = "11px system-ui, sans-serif";
const SMALL_POINTS = 200;
const MAX_TIP_LINES = 12;
const finite = (value: number): number | null => (Number.isFinite(value) ? value : null);

function data({ x, lines }: Props): uPlot.AlignedData {
  const edges = lines.flatMap(({ values, spread }) =>
    spread ? [1, -1].map((sign) => Array.from(values, (v, i) => finite(v + sign * spread[i]))) : [],
  );
  return [Array.from(x), ...lines.map((line) => Array.from(line.values, finite)), ...edges];
}

/** The power of ten below which a signed log scale is linear: a thousandth of the largest value. */
function threshold(lines: Line[]): number {
  const largest = Math.max(
    0,
    ...lines.map(({ values }) => Math.max(0, ...values.map(Math.abs).filter(Number.isFinite))),
  );
  return 10 ** Math.floor(Math.log10(largest || 1) - 3);
}

function drawMarks(plot: uPlot, { marks = [], cursor, xLabel }: Props, dark: boolean): void {
  const { ctx, bbox } = plot;
  const [scale, ink] = [uPlot.pxRatio, inks(dark)];
  const rule = (value: number, color: string, dash: number[]): number => {
    const x = Math.round(plot.valToPos(value, "x", true));
    if (!(x >= bbox.left && x <= bbox.left + bbox.width + 1)) return NaN;
    Object.assign(ctx, { strokeStyle: color, fillStyle: color, lineWidth: scale });
    ctx.setLineDash(dash.map((length) => length * scale));
    ctx.stroke(new Path2D(`M${x + 0.5} ${bbox.top}v${bbox.height}`));
    return x;
  };
  ctx.save();
  Object.assign(ctx, { font: `${10 * scale}px system-ui, sans-serif`, textBaseline: "top", textAlign: "left" });
  // Newest first, and a label only where it has room; the tooltip has them all.
  let free = bbox.left + bbox.width;
  for (const [at, edit] of marks.toReversed()) {
    const [x, text] = [rule(at, ink.muted, [3, 3]), edit.replace(/^\w+ term |'|was /g, "")];
    const width = ctx.measureText(text).width + 8 * scale;
    const left = x + width <= free ? x : x - width;
    if (xLabel && left >= bbox.left && left + width <= free) {
      ctx.fillText(text, left + 4 * scale, bbox.top - 12 * scale);
      free = left;
    }
  }
  if (cursor !== undefined) rule(cursor, ink.text, []);
  ctx.restore();
}

function options(
  current: () => Props,
  dark: boolean,
  scale: Scale,
  onHover: (index: number | null, left: number) => void,
  onZoom: (range: Zoom) => void,
): uPlot.Options {
  const { lines, xLabel, yLabel, bridge, fromZero, marks } = current();
  const ink = inks(dark);
  const axis = {
    stroke: ink.muted,
    font: FONT,
    labelFont: FONT,
    labelSize: 16,
    gap: 3,
    ticks: { show: false },
    grid: { stroke: ink.grid, width: 1 },
  };
  const banded = lines.filter((line) => line.spread);
  const edge = { stroke: "transparent", points: { show: false } };
  const range: uPlot.Range.Function = (_, low, high) =>
    low === null || !(low || high)
      ? [0, 1]
      : uPlot.rangeNum(fromZero ? Math.min(low, 0) : low, fromZero && !high ? 1 : high, 0.08, true);
  return {
    width: 100,
    height: 100,
    legend: { show: false },
    padding: xLabel ? [marks ? 16 : 8, 24, 0, 0] : [6, 4, 6, 0],
    scales: {
      x: {
        time: false,
        range: (_, low, high) => (low === null ? [0, 1] : low < high ? [low, high] : [low - 1, high + 1]),
      },
      y: scale === "linear" ? { range } : scale === "log" ? { distr: 3 } : { distr: 4, asinh: threshold(lines) },
    },
    cursor: { y: false, points: { show: false }, drag: { x: !!xLabel, y: false, dist: 8, setScale: false } },
    axes: [
      {
        ...axis,
        show: !!xLabel,
        label: xLabel,
        size: 20,
        space: 56,
        values: (_, ticks) => ticks.map((tick) => (Number.isInteger(tick) ? count(tick) : "")),
      },
      {
        ...axis,
        label: yLabel,
        size: 50,
        space: yLabel ? 28 : 17,
        values: (_, ticks) => ticks.map((tick) => num(tick)),
      },
    ],
    series: [
      {},
      ...lines.map((line) => ({
        stroke: line.color,
        width: line.width ?? 1.5,
        dash: line.dashed ? [5, 4] : undefined,
        spanGaps: bridge,
        points: { show: (plot: uPlot, k: number) => [...plot.data[k]].filter((y) => y !== null).length < 3, size: 5 },
      })),
      ...banded.flatMap(() => [edge, edge]),
    ],
    bands: banded.map((line, k) => ({
      series: [lines.length + 2 * k + 1, lines.length + 2 * k + 2],
      fill: translucent(line.color, 20),
    })),
    hooks: {
      draw: [(plot) => drawMarks(plot, current(), dark)],
      setSelect: [
        (plot) => {
          const { left, width } = plot.select;
          if (width) onZoom([plot.posToVal(left, "x"), plot.posToVal(left + width, "x")]);
          plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
        },
      ],
      setCursor: [(plot) => onHover(plot.cursor.idx ?? null, plot.cursor.left ?? 0)],
    },
  };
}

function Tip({ chart, index, onLeft }: { chart: Props; index: number; onLeft: boolean }): VNode {
  const size = (line: Line): number => Math.abs(line.values[index]) || 0;
  const [x, reach] = [chart.x[index], (chart.x.at(-1)! - chart.x[0]) / 60];
  return (
    <div class={`tip ${onLeft ? "left" : ""}`}>
      <b>
        {chart.xLabel ?? "step"} {num(x)}
      </b>
      {chart.marks
        ?.filter(([at]) => Math.abs(at - x) <= reach)
        .map(([, text]) => (
          <div class="muted">{text}</div>
        ))}
      {chart.lines
        .toSorted((a, b) => size(b) - size(a))
        .slice(0, MAX_TIP_LINES)
        .map((line) => (
          <div>
            <span class="term">
              <Swatch color={line.color} />
              {line.name}
            </span>
            {num(line.values[index])}
            {line.spread && ` ± ${num(line.spread[index], 3)}`}
          </div>
        ))}
    </div>
  );
}

type Points = Pick<Props, "x" | "lines">;

function only({ x, lines }: Points, keep: (k: number) => boolean): Points {
  const kept = (values: Numbers): Numbers => values.filter((_, k) => keep(k));
  return {
    x: kept(x),
    lines: lines.map((line) => ({ ...line, values: kept(line.values), spread: line.spread && kept(line.spread) })),
  };
}

/** A small chart has fewer pixels than points. It keeps the same steps from frame to frame, and the newest. */
function thinned(all: Points): Points {
  const stride = Math.ceil(all.x.length / SMALL_POINTS);
  return only(all, (k) => all.x[k] % stride === 0 || k === all.x.length - 1);
}

/** Nothing once the run has moved on past the range. */
function zoomed(all: Points, [from, to]: Zoom): Points | null {
  const inside = only(all, (k) => all.x[k] >= from && all.x[k] <= to);
  return inside.x.length > 1 ? inside : null;
}

/** Each value becomes the mean of those within a fortieth of the chart, on either side. */
function smoothed({ x, lines }: Points): Points {
  const reach = Math.max(Math.round(x.length / 40), 1);
  const mean = (values: Numbers): Numbers =>
    values.map((value, k) => {
      const near = [...values.subarray(Math.max(k - reach, 0), k + reach + 1)].filter(Number.isFinite);
      return Number.isFinite(value) ? near.reduce((sum, each) => sum + each) / near.length : value;
    });
  return {
    x,
    lines: lines.map((line) => ({ ...line, values: mean(line.values), spread: line.spread && mean(line.spread) })),
  };
}

export function Lines(given: Props): VNode {
  const [zoom, setZoom] = useState<Zoom | null>(null);
  const shown = useMemo(
    () => (!given.xLabel ? thinned(given) : zoom && zoomed(given, zoom)),
    [given.x, given.lines[0]?.values, given.lines[0]?.color, zoom],
  );
  const [[log, setLog], [smooth, setSmooth]] = [useState(false), useState(false)];
  const eased = useMemo(
    () => (smooth ? smoothed(shown ?? given) : null),
    [smooth, shown, given.x, given.lines[0]?.values],
  );
  const props = { ...given, ...shown, ...eased };
  const positive = (): boolean =>
    props.lines.every((line) => !line.spread && line.values.every((value) => !(value <= 0)));
  const scale: Scale = !log ? "linear" : positive() ? "log" : "signed";
  const { dark } = useApp();
  const box = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot | null>(null);
  const latest = useRef(props);
  const [hover, setHover] = useState<{ index: number; onLeft: boolean } | null>(null);
  const [inView, setInView] = useState(false);
  latest.current = props;
  const look = JSON.stringify([
    dark,
    scale === "signed" ? threshold(props.lines) : scale,
    props.xLabel,
    props.yLabel,
    props.lines.map((line) => [line.color, line.width, line.dashed, !line.spread]),
  ]);

  useEffect(() => {
    const element = box.current!;
    const onHover = (index: number | null, left: number): void =>
      setHover(index === null ? null : { index, onLeft: left > element.clientWidth / 2 - 50 });
    const made = (plot.current = new uPlot(
      options(() => latest.current, dark, scale, onHover, setZoom),
      data(latest.current),
      element,
    ));
    made.over.addEventListener(
      "click",
      () => made.cursor.idx != null && latest.current.onPick?.(latest.current.x[made.cursor.idx]),
    );
    made.over.addEventListener("dblclick", () => setZoom(null));
    const sizes = new ResizeObserver(() => made.setSize({ width: element.clientWidth, height: element.clientHeight }));
    const views = new IntersectionObserver((entries) => setInView(entries.at(-1)!.isIntersecting), {
      rootMargin: "200px",
    });
    sizes.observe(element);
    views.observe(element);
    return () => [sizes.disconnect(), views.disconnect(), made.destroy()];
  }, [look]);

  // The parent redraws with every status, which is no reason to paint the same numbers again.
  useEffect(() => {
    if (inView) plot.current?.setData(data(props));
  }, [inView, props.x, props.cursor, props.marks?.length, props.lines[0]?.values]);

  return (
    <div
      class={`chart ${props.onPick ? "pickable" : ""}`}
      data-name={props.name}
      data-points={props.x.length}
      data-marks={props.marks?.length}
      data-scale={scale}
    >
      <div ref={box} class="fill" />
      {props.xLabel && (
        <span class="chart-tools">
          {zoom && shown && (
            <button class="unzoom" onClick={() => setZoom(null)}>
              Zoom out
            </button>
          )}
          <button aria-pressed={log} title="A log scale, on both sides of zero if need be" onClick={() => setLog(!log)}>
            log
          </button>
          <button
            aria-pressed={smooth}
            title="A moving mean over a twentieth of the chart"
            onClick={() => setSmooth(!smooth)}
          >
            smooth
          </button>
        </span>
      )}
      {hover && hover.index < props.x.length && <Tip chart={props} {...hover} />}
    </div>
  );
}

export const Legend = (props: { lines: Pick<Line, "name" | "color" | "dashed">[] }): VNode => (
  <div class="legend">
    {props.lines.map((line) => (
      <span class="term" title={line.name}>
        <i class="stroke" style={{ borderTop: `2px ${line.dashed ? "dashed" : "solid"} ${line.color}` }} />
        {line.name}
      </span>
    ))}
  </div>
);
