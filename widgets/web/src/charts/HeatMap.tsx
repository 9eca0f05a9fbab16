// Envs by elements. Blue is negative, orange positive, magenta not finite, and grey blank.

import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { useApp } from "../app";
import { num } from "../format";

interface Props {
  values: Float32Array;
  labels: string[];
  rowName: string;
  firstRow: number;
  row: number;
  column: number;
  unit: string;
  /** Why a value stands for no number, where that is no fault. */
  blank(value: number): string | null;
  onPick(row: number, column: number): void;
}

const [NEGATIVE, POSITIVE, BAD, BLANK] = [
  [59, 130, 246],
  [249, 115, 22],
  [255, 0, 200],
  [135, 146, 162],
];
const MAX_LABELS = 8;

export function HeatMap(props: Props): VNode {
  const { values, labels, firstRow } = props;
  const [columns, rows] = [labels.length, values.length / labels.length];
  const reach = values.reduce((most, value) => (Number.isFinite(value) ? Math.max(most, Math.abs(value)) : most), 0);
  const zero = useApp().dark ? [30, 35, 44] : [244, 246, 249];
  const canvas = useRef<HTMLCanvasElement>(null);
  const [hover, setHover] = useState<[number, number] | null>(null);

  useEffect(() => {
    const image = new ImageData(columns, rows);
    values.forEach((value, k) => {
      const [color, part] = Number.isFinite(value)
        ? [value < 0 ? NEGATIVE : POSITIVE, Math.abs(value) / (reach || 1)]
        : props.blank(value)
          ? [BLANK, 0.4]
          : [BAD, 1];
      image.data.set([...zero.map((from, channel) => from + part * (color[channel] - from)), 255], 4 * k);
    });
    canvas.current!.getContext("2d")!.putImageData(image, 0, 0);
  }, [values, zero[0]]);

  const cell = (event: MouseEvent): [number, number] => {
    const index = (offset: number, size: number, cells: number): number =>
      Math.max(Math.min(Math.floor((offset / size) * cells), cells - 1), 0);
    return [
      index(event.offsetY, canvas.current!.clientHeight, rows),
      index(event.offsetX, canvas.current!.clientWidth, columns),
    ];
  };
  const [row, column] = hover && hover[0] < rows && hover[1] < columns ? hover : [props.row - firstRow, props.column];
  const pointed = values[row * columns + column];
  const every = columns <= MAX_LABELS ? 1 : Math.ceil(columns / (MAX_LABELS / 2));
  return (
    <div class="heatmap" data-name="heatmap" data-shape={`${rows}x${columns}`}>
      <div class="y">
        <span>{firstRow}</span>
        <span class="turned">{props.rowName}</span>
        <span>{firstRow + rows - 1}</span>
      </div>
      <div class="cells">
        <canvas
          ref={canvas}
          class="fill"
          width={columns}
          height={rows}
          onMouseMove={(event) => setHover(cell(event))}
          onMouseLeave={() => setHover(null)}
          onClick={(event) => props.onPick(firstRow + cell(event)[0], cell(event)[1])}
        />
        <i style={{ top: `${(100 * (props.row - firstRow)) / rows}%`, height: `${100 / rows}%`, left: 0, right: 0 }} />
        <i style={{ left: `${(100 * props.column) / columns}%`, width: `${100 / columns}%`, top: 0, bottom: 0 }} />
      </div>
      <div class="names">
        {labels.map(
          (label, k) =>
            k % every === 0 && (
              <span title={label} class={every > 1 ? "ticked" : ""} style={{ flexGrow: Math.min(every, columns - k) }}>
                {label}
              </span>
            ),
        )}
      </div>
      <div class="scale">
        <span class="term">
          {props.rowName} {firstRow + row}, {labels[column] || "value"}: <b>{props.blank(pointed) ?? num(pointed)}</b>
        </span>
        {num(-reach, 3)}
        <i style={{ background: `linear-gradient(90deg, rgb(${NEGATIVE}), rgb(${zero}), rgb(${POSITIVE}))` }} />
        {num(reach, 3)} {props.unit}
      </div>
    </div>
  );
}
