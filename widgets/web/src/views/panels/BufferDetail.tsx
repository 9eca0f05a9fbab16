// One buffer: over the envs, over its elements and over time.

import type { VNode } from "preact";
import { type Numbers, useAnswer, useApp, useCursor, useKept, useStatus } from "../../app";
import { HeatMap } from "../../charts/HeatMap";
import { type Bins, Histogram } from "../../charts/Histogram";
import { Legend, Lines } from "../../charts/Lines";
import { bytes, count, num, plural } from "../../format";
import { NumberField } from "../../inputs";
import { Action, Badge, Card, Download, Empty, Loading } from "../../parts";
import { ACCENT, termColor } from "../../theme";

export interface About {
  name: string;
  role: string;
  shape: number[];
  unit: string;
  tier?: number | null;
  dtype?: string;
  nbytes?: number;
  address?: string;
  frame?: string;
  cache?: string | null;
  age?: number | null;
  inputs?: string[];
}

interface Detail extends About {
  row_name: "env" | "row";
  row: number;
  rows: number;
  /** What a value that is not finite means here, if that is no fault. */
  blank: "open limit" | "not written yet" | null;
  element: number;
  elements: number;
  first_row: number;
  first_element: number;
  labels: string[];
  heat: Float32Array;
  values: number[];
  cached: number[] | null;
  histogram: Bins;
  steps: Numbers;
  lines: Record<string, Numbers>;
  every_step: boolean;
}

const short = (name: string): string => name.slice(name.indexOf("/") + 1);

export function CacheBadge({ about: { cache, age } }: { about: About }): VNode | null {
  if (!cache) return null;
  return (
    <Badge
      kind={cache.replace(" ", "-")}
      name="cache"
      title={cache === "stale" ? `Last refreshed ${plural(age!, "step")} ago` : undefined}
    >
      {cache === "stale" ? `stale ${count(age!)}` : cache}
    </Badge>
  );
}

export function BufferDetail({ name, onChoose }: { name: string; onChoose(name: string): void }): VNode {
  const [{ send }, { recording }, cursor] = [useApp(), useStatus(), useCursor()];
  const [element, setElement] = useKept(`element of ${name}`, 0);
  const [row, setRow] = useKept(`row of ${name}`, 0);
  const { data, failed } = useAnswer<Detail>("buffer", { name, element, row });
  if (!data)
    return (
      <Card title={name}>
        <Loading failed={failed} />
      </Card>
    );

  const [column, unit, whose] = [
    data.element - data.first_element,
    data.unit && ` [${data.unit}]`,
    `${data.row_name} ${data.row}`,
  ];
  const facts = [
    data.tier ? `tier ${data.tier}` : data.role,
    `${data.shape.join(" × ")} ${data.dtype ?? ""}`,
    data.nbytes && bytes(data.nbytes),
    data.address,
    data.frame && `${data.frame} frame`,
    data.unit,
  ];
  const lines = Object.entries(data.lines).map(([label, values], k) => ({
    name: label || "value",
    color: termColor(k),
    values,
    width: label === data.labels[column] ? 2 : 1,
  }));
  const pick = (picked: number, at: number): void => {
    setElement(data.first_element + at);
    if (data.row_name === "env") send("select", { env: picked });
    else setRow(picked);
  };
  const isBlank = (value: number): boolean =>
    data.blank === "open limit" ? Math.abs(value) === Infinity : data.blank !== null && Number.isNaN(value);
  const text = (value: number): string => (isBlank(value) && Number.isNaN(value) ? "–" : num(value, 3));
  const paging = data.elements > data.labels.length && (
    <label class="group">
      <span class="muted">Element, of {count(data.elements)}</span>
      <NumberField label="Element" whole value={data.element} onChange={(at) => setElement(Math.max(at, 0))} />
    </label>
  );
  return (
    <Card
      class="detail"
      title={<span data-name="buffer-name">{name}</span>}
      tools={
        <>
          <CacheBadge about={data} />
          {data.row_name === "row" && data.rows > 1 && (
            <label class="group">
              <span class="muted">Row, of {count(data.rows)}</span>
              <NumberField label="Row" whole value={data.row} onChange={(at) => setRow(Math.max(at, 0))} />
            </label>
          )}
          {paging}
          {!recording && !name.startsWith("signal/") && (
            <Action
              command="watch"
              args={{ buffer: name, element: data.element, row: data.row }}
              title={`Keep ${data.labels[column] || "it"} for every step, as a signal`}
            >
              Watch
            </Action>
          )}
          <Download name={name} row={data.row} />
        </>
      }
    >
      <p class="muted note" data-name="facts">
        {facts.filter(Boolean).join(" · ")}
        {data.inputs?.map((input, k) => (
          <>
            {k ? ", " : " · from "}
            <button class="plain link" onClick={() => onChoose(input)}>
              {short(input)}
            </button>
          </>
        ))}
      </p>
      <div class="panes">
        <HeatMap
          values={data.heat}
          labels={data.labels}
          rowName={data.row_name}
          firstRow={data.first_row}
          row={data.row}
          blank={(value) => (isBlank(value) ? data.blank : null)}
          column={column}
          unit={data.unit}
          onPick={pick}
        />
        <div class="scroll">
          <table data-name="elements">
            <thead>
              <tr>
                <th style={{ width: data.cached ? "42%" : "66%" }}>In {whose}</th>
                <th class="right">{data.tier === 2 ? "True" : "Value"}</th>
                {data.cached && <th class="right">Cached</th>}
              </tr>
            </thead>
            <tbody>
              {data.labels.map((label, k) => (
                <tr
                  class={`pickable ${k === column ? "chosen" : ""}`}
                  onClick={() => setElement(data.first_element + k)}
                >
                  <td title={label}>{label || "value"}</td>
                  <td class="right">{text(Number(data.values[k]))}</td>
                  {data.cached && (
                    <td class={`right ${data.cached[k] === data.values[k] ? "" : "differs"}`}>
                      {num(data.cached[k], 3)}
                    </td>
                  )}
                </tr>
              ))}
            </tbody>
          </table>
        </div>
        <div class="stack tight">
          {data.steps.length ? (
            <Lines
              name="series"
              x={data.steps}
              lines={lines}
              xLabel={data.every_step ? "step" : "step, sampled while on show"}
              yLabel={whose + unit}
              cursor={cursor}
            />
          ) : (
            <Empty>Its history shows once steps have been taken.</Empty>
          )}
          <Legend lines={lines} />
        </div>
        <Histogram
          name="distribution"
          bins={data.histogram}
          color={ACCENT}
          xLabel={(data.labels[column] || "value") + unit}
          yLabel={`${data.row_name}s`}
        />
      </div>
    </Card>
  );
}
