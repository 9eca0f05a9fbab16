// One buffer: over the envs, over its elements and over time.

import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { type Numbers, useAnswer, useApp, useStatus } from "../app";
import { HeatMap } from "../charts/HeatMap";
import { type Bins, Histogram } from "../charts/Histogram";
import { Legend, Lines } from "../charts/Lines";
import { bytes, count, num, plural } from "../format";
import { Badge, Card, Download, Empty, Loading, NumberField } from "../parts";
import { ACCENT, termColor } from "../theme";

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
  per_env: boolean;
  element: number;
  elements: number;
  first_env: number;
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

export const short = (name: string): string => name.slice(name.indexOf("/") + 1);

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
  const [{ send }, { selected, moment }] = [useApp(), useStatus()];
  const [element, setElement] = useState(0);
  const { data, failed } = useAnswer<Detail>("buffer", { name, element });
  if (!data)
    return (
      <Card title={name}>
        <Loading failed={failed} />
      </Card>
    );

  const [column, unit, whose] = [
    data.element - data.first_element,
    data.unit && ` [${data.unit}]`,
    data.per_env ? `env ${selected}` : "row 0",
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
  const pick = (env: number, at: number): void => {
    setElement(data.first_element + at);
    if (data.per_env) send("select", { env });
  };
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
          {paging}
          <Download name={name} />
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
          rowName={data.per_env ? "env" : "row"}
          firstRow={data.first_env}
          row={data.per_env ? selected : 0}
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
                  <td class="right">{num(Number(data.values[k]), 3)}</td>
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
              cursor={moment.kind === "live" ? undefined : moment.step}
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
          yLabel={data.per_env ? "envs" : "rows"}
        />
      </div>
    </Card>
  );
}
