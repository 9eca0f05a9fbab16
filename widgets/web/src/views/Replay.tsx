// The kept steps: a timeline whose scrubber drives the 3D view and the buffers.

import type { VNode } from "preact";
import { type Mark, type Numbers, useAnswer, useApp, useColors, useKept, useStatus } from "../app";
import { Lines } from "../charts/Lines";
import { count } from "../format";
import { NumberField, Slider } from "../inputs";
import { Action, Card, Download, Empty, Loading, Select, Latest } from "../parts";
import { Picture } from "../scene/Picture";
import { Resimulate } from "./panels/Resimulate";
import { Watch } from "./panels/Watch";

interface Timeline {
  first: number | null;
  last: number;
  steps: Numbers;
  rewards: Record<string, Numbers>;
  ends: Record<string, Numbers>;
  edits: Mark[];
  now: Record<string, number>;
}

const ANY = "any cause";

/** A tick wherever episodes ended, in the colour of their cause. */
function Endings({ data }: { data: Timeline }): VNode {
  const color = useColors();
  const ticks = (counts: Numbers, row: number): string =>
    Array.from(counts, (n, k) => (n ? `M${data.steps[k] - data.first!} ${row}v1` : "")).join("");
  const causes = Object.entries(data.ends);
  return (
    <svg
      class="endings"
      viewBox={`0 0 ${data.last - data.first! || 1} ${causes.length || 1}`}
      preserveAspectRatio="none"
    >
      <title>Steps in which episodes ended, in any env</title>
      {causes.map(([name, counts], row) => (
        <path d={ticks(counts, row)} stroke={color(name)} stroke-width="2" vector-effect="non-scaling-stroke" />
      ))}
    </svg>
  );
}

export function Replay(): VNode {
  const [{ send }, { moment, selected, recording }, color] = [useApp(), useStatus(), useColors()];
  const { data, failed } = useAnswer<Timeline>("timeline");
  const [cause, setCause] = useKept("cause to jump to", ANY);
  if (!data) return <Loading failed={failed} />;
  if (data.first === null)
    return <Empty>Steps are kept as they are taken, and there is none yet. Press Play or Step.</Empty>;

  const scrub = (step: number, gesture?: string): Promise<unknown> => send("scrub", { step }, gesture);
  const lines = Object.entries(data.rewards).map(([name, values]) => ({ name, color: color(name), values }));
  const tools = (
    <>
      <Watch first={data.first} last={data.last} />
      <button aria-label="Step before" disabled={moment.step <= data.first} onClick={() => scrub(moment.step - 1)}>
        ‹
      </button>
      <NumberField label="The step on show" whole value={moment.step} onChange={scrub} />
      <button aria-label="Step after" disabled={moment.step >= data.last} onClick={() => scrub(moment.step + 1)}>
        ›
      </button>
      <Action command="jump" args={{ cause: cause === ANY ? null : cause }}>
        Last episode ended by
      </Action>
      <Select label="Cause to jump to" options={[ANY, ...Object.keys(data.ends)]} value={cause} onChange={setCause} />
      {!recording && (
        <Action command="save_recording" title="Write the kept steps into the output folder">
          Save recording
        </Action>
      )}
      <Download name="timeline" />
    </>
  );
  return (
    <div class={`view replay ${recording ? "recorded" : ""}`}>
      <section class="card stage">
        <Picture />
      </section>
      {!recording && <Resimulate possible={moment.kind !== "live" && moment.step < data.last} />}
      <Card
        class="wide"
        title={
          <span data-name="kept">
            Steps {count(data.first)} to {count(data.last)}, env {selected}
          </span>
        }
        tools={tools}
      >
        <div class="timeline">
          <div class="stack tight">
            <Lines
              name="timeline"
              x={data.steps}
              lines={lines}
              xLabel="step"
              yLabel="value × weight [1/s]"
              marks={data.edits}
              cursor={moment.step}
              onPick={scrub}
            />
            <div class="scrubber">
              <Endings data={data} />
              <Slider label="Scrubber" min={data.first} max={data.last} step={1} value={moment.step} onChange={scrub} />
            </div>
          </div>
          <Latest values={Object.entries(data.now)} />
        </div>
      </Card>
    </div>
  );
}
