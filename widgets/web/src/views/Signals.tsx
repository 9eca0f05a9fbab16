// The watched signals of the selected env, over the kept steps.

import type { VNode } from "preact";
import { type Numbers, useAnswer, useApp, useCursor, useStatus } from "../app";
import { Lines } from "../charts/Lines";
import { num } from "../format";
import { Action, Card, Download, Empty, Loading, Swatch } from "../parts";
import { termColor } from "../theme";

interface Signal {
  name: string;
  unit: string;
  width: number;
  steps: Numbers;
  lines: { name: string; values: Numbers; now: number | null }[];
}

export function Signals(): VNode {
  const [{ send, open }, { recording }, cursor] = [useApp(), useStatus(), useCursor()];
  const { data, failed } = useAnswer<{ env: number; signals: Signal[] }>("signals");
  if (!data) return <Loading failed={failed} />;
  if (!data.signals.length)
    return recording ? (
      <Empty>No signal was watched while this was recorded.</Empty>
    ) : (
      <Empty>
        Nothing is watched yet. Pick any number under{" "}
        <button class="plain link" onClick={() => open("buffers")}>
          Buffers
        </button>{" "}
        and press Watch, or call bench.watch(name, func) with a torch function of the env.
      </Empty>
    );
  return (
    <div class="view curves signals">
      {data.signals.map(({ name, unit, width, steps, lines }) => (
        <Card
          key={name}
          title={
            <span class="term" title={name} data-signal={name}>
              {name}
            </span>
          }
          tools={
            <>
              <Download name={name} />
              {!recording && (
                <Action command="unwatch" args={{ name }} title={`Stop watching ${name}`}>
                  Remove
                </Action>
              )}
            </>
          }
        >
          {steps.length ? (
            <Lines
              name={name}
              x={steps}
              lines={lines.map((line, k) => ({ ...line, color: termColor(k) }))}
              xLabel="step"
              yLabel={`env ${data.env}${unit && ` [${unit}]`}`}
              cursor={cursor}
              onPick={(step) => send("scrub", { step })}
            />
          ) : (
            <Empty>It is kept from the next step on.</Empty>
          )}
          <div class="legend">
            {lines.map((line, k) => (
              <span class="term" title={line.name}>
                <Swatch color={termColor(k)} />
                {width > 1 && line.name} <b data-name="signal-now">{num(line.now, 3)}</b>
              </span>
            ))}
            {width > lines.length && <span class="muted">and {width - lines.length} more in the CSV</span>}
          </div>
        </Card>
      ))}
    </div>
  );
}
