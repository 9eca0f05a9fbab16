// The step program as a strip, a switch per manager, the throughput, and the parity check.

import type { VNode } from "preact";
import { type Mark, type Mode, type Numbers, useAnswer, useApp, useTopic } from "../app";
import { Legend, Lines } from "../charts/Lines";
import { num, plural } from "../format";
import { Action, Badge, Card, Download, Empty, Loading, Segmented } from "../parts";
import { ReportTable, type Row } from "../ReportTable";
import { ACCENT, NEUTRAL } from "../theme";

interface Manager {
  name: string;
  choices: Mode[];
  requested: Mode;
  effective: Mode;
  reason: string | null;
  ms: number | null;
  idle: boolean;
}

interface Span {
  captured: boolean;
  reason: string | null;
  stages: { name: string; owner: string; mode: Mode; ms: number | null }[];
}

interface ModesData {
  managers: Manager[];
  spans: Span[];
  captures: number;
  cause: string | null;
  throughput: { seconds: Numbers; actual: Numbers; flat_out: Numbers };
  switches: Mark[];
}

const MEANINGS = { stable: "torch", eager: "Warp, kernel by kernel", captured: "Warp, replayed as a graph" };
const total = (span: Span): number => span.stages.reduce((sum, stage) => sum + (stage.ms ?? 0), 0);

function Strip({ spans }: { spans: Span[] }): VNode {
  const whole = spans.reduce((sum, span) => sum + total(span), 0) || 1;
  let graphs = 0;
  return (
    <div class="strip" data-name="strip">
      {spans.map((span) => {
        const name = span.captured ? `graph ${++graphs}` : "Python";
        return (
          <div
            class={`span ${span.captured ? "graph" : ""}`}
            style={{ flexGrow: (1e3 * total(span)) / whole + 1 }}
            title={span.reason ?? name}
          >
            <div class="stages">
              {span.stages.map(({ name, owner, mode, ms }) => (
                <span
                  class={mode}
                  style={{ flexGrow: (1e3 * (ms ?? 0)) / (total(span) || 1) + 1 }}
                  title={`${name} (${owner}, ${mode}): ${ms === null ? "measuring" : `${num(ms, 3)} ms`}`}
                >
                  <i>{name}</i>
                </span>
              ))}
            </div>
            <small data-name="span">
              {name}
              <br />
              {total(span).toFixed(3)} ms
            </small>
          </div>
        );
      })}
    </div>
  );
}

function Switches({ managers }: { managers: Manager[] }): VNode {
  const { send } = useApp();
  const own = managers.filter(({ name }) => name !== "scene");
  const shared = own.every(({ requested }) => requested === own[0].requested) ? own[0].requested : null;
  return (
    <div class="scroll switches">
      <div class="row">
        <b>All managers</b>
        <Segmented
          label="All managers"
          options={own[0].choices}
          value={shared}
          onChange={(mode) => send("mode", { manager: "default", mode })}
        />
        <span class="muted">Runs</span>
        <span class="right muted">ms per step</span>
      </div>
      {managers.map(({ name, choices, requested, effective, reason, ms, idle }) => (
        <div class="row" key={name}>
          <span>{name}</span>
          <Segmented
            label={name}
            options={choices}
            value={requested}
            onChange={(mode) => send("mode", { manager: name, mode })}
          />
          <span>
            <Badge kind={effective} name={`effective-${name}`} />
          </span>
          <span class={`right ${idle ? "muted" : ""}`} data-name={`cost-${name}`}>
            {idle ? "no terms" : ms === null ? "measuring" : ms.toFixed(3)}
          </span>
          {reason && (
            <p class="reason" data-name={`reason-${name}`}>
              {reason}
            </p>
          )}
        </div>
      ))}
    </div>
  );
}

function Parity(): VNode {
  const report = useTopic<{ report: { title: string; ok: boolean; rows: Row[] } | null }>("parity")?.report;
  return (
    <Card
      title="Parity"
      tools={
        <>
          {report && <Download name="parity" />}
          <Action command="parity" primary>
            Check parity
          </Action>
        </>
      }
    >
      {report ? (
        <>
          <p class={`banner ${report.ok ? "good" : "bad"}`} data-name="parity">
            {report.title}.
          </p>
          <ReportTable name="parity-terms" rows={report.rows} failed={(row) => !!row.cause} />
        </>
      ) : (
        <Empty>
          Runs every term in every mode on the same state, and reports the largest error of each. The run is not
          changed.
        </Empty>
      )}
    </Card>
  );
}

export function Modes(): VNode {
  const { data, failed } = useAnswer<ModesData>("modes");
  if (!data) return <Loading failed={failed} />;
  const { seconds, actual, flat_out } = data.throughput;
  const lines = [
    { name: "actual", color: ACCENT, values: actual },
    { name: "without waits and views", color: NEUTRAL, values: flat_out, dashed: true },
  ];
  const launches = plural(data.spans.filter((span) => span.captured).length, "graph launch", "graph launches");
  return (
    <div class="view modes">
      <Card
        class="wide"
        title={<span data-name="graphs">A step is {launches}</span>}
        tools={Object.entries(MEANINGS).map(([mode, meaning]) => (
          <span class="muted">
            <Badge kind={mode} /> {meaning}
          </span>
        ))}
      >
        <Strip spans={data.spans} />
        <p class="muted note">
          Widths are each stage's best time by itself, without Python's share or the policy.{" "}
          {plural(data.captures, "capture")} so far
          {data.captures > 1 && `; the last followed: ${data.cause}`}.
        </p>
      </Card>
      <Card class="tall" title="Mode of each manager">
        <Switches managers={data.managers} />
      </Card>
      <Card
        title="Throughput"
        tools={
          <>
            <Legend lines={lines} />
            <Download name="throughput" />
          </>
        }
      >
        {seconds.length ? (
          <Lines
            name="throughput"
            x={seconds}
            lines={lines}
            marks={data.switches}
            xLabel="time from now [s]"
            yLabel="steps/s"
            fromZero
          />
        ) : (
          <Empty>It is measured while the run plays.</Empty>
        )}
      </Card>
      <Parity />
    </div>
  );
}
