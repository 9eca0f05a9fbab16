// How the selected robot moves: its gait, and its joints against their limits.

import type { VNode } from "preact";
import { type Numbers, useAnswer, useApp, useCursor, useStatus } from "../app";
import { Footfalls } from "../charts/Footfalls";
import { Legend, Lines } from "../charts/Lines";
import { count, num, percent } from "../format";
import { Bar, Card, Download, Empty, Loading, NO_STEPS, Stat } from "../parts";
import { ReportTable, type Row } from "../ReportTable";
import { Picture } from "../scene/Picture";
import { ACCENT, NEUTRAL, termColor } from "../theme";
import { Hints } from "./panels/Hints";

interface MotionData {
  env: number;
  steps: Numbers;
  no_gait: string | null;
  figures: { figure: string; value: number | null; unit: string }[];
  feet: Row[];
  joints: Record<string, number | null>[];
  down?: Numbers[];
  /** Each foot's, and then the trunk's. */
  heights?: Numbers[];
  is_flat?: boolean;
}

const TOO_MUCH = termColor(3);
const share = (value: number | null): string => (value === null ? "" : percent(value));

function Against({ peak, limit }: { peak: number | null; limit: number | null }): VNode {
  return (
    <td>
      <span class="group">
        {limit !== null && <Bar share={(peak ?? 0) / limit} color={(peak ?? 0) > 1.001 * limit ? TOO_MUCH : ACCENT} />}
        <span class="against">
          {num(peak, 3)}
          {limit !== null && <span class="muted"> of {num(limit, 3)}</span>}
        </span>
      </span>
    </td>
  );
}

const Joints = ({ joints }: MotionData): VNode => (
  <div class="scroll">
    <table data-name="joints">
      <thead>
        <tr>
          <th style="width:18%">Joint</th>
          <th style="width:24%" title="In rad/s or m/s">
            Peak speed
          </th>
          <th style="width:24%" title="In N m or N">
            Peak effort
          </th>
          <th class="right" style="width:13%" title="The share of the time at its largest effort">
            Saturated
          </th>
          <th class="right" style="width:12%" title="The share of the time within 2% of an end of its range">
            At a limit
          </th>
          <th class="right" title="The root mean square of the action's change per step">
            Jitter
          </th>
        </tr>
      </thead>
      <tbody>
        {joints.map((row) => (
          <tr data-joint={row.joint}>
            <td title={String(row.joint)}>{row.joint}</td>
            <Against peak={row["peak speed"]} limit={row["speed limit"]} />
            <Against peak={row["peak effort"]} limit={row["effort limit"]} />
            <td class="right">{share(row.saturated)}</td>
            <td class="right">{share(row["at a limit"])}</td>
            <td class="right">{num(row["action jitter"], 2)}</td>
          </tr>
        ))}
      </tbody>
    </table>
  </div>
);

function Gait({ steps, feet, down, heights, is_flat }: MotionData): VNode {
  const [{ send }, cursor] = [useApp(), useCursor()];
  const scrub = (step: number): unknown => send("scrub", { step });
  const names = feet.map(({ foot }) => String(foot));
  const lines = heights!
    .map((values, k) => ({ name: names[k] ?? "trunk", color: k < names.length ? termColor(k) : NEUTRAL, values }))
    .slice(is_flat ? 0 : -1);
  return (
    <Card class="gait" title="Gait: a bar is filled while its foot is down" tools={<Download name="footfalls" />}>
      <Footfalls steps={steps} feet={names} down={down!} cursor={cursor} onPick={scrub} />
      <Lines
        name="heights"
        x={steps}
        lines={lines}
        xLabel="step"
        yLabel="height [m]"
        cursor={cursor}
        onPick={scrub}
        fromZero
      />
      <Legend lines={lines} />
      <ReportTable
        name="feet"
        rows={feet}
        format={(value, key) => (key === "duty factor" ? percent(value) : num(value, 2))}
      />
    </Card>
  );
}

export function Motion(): VNode {
  const { recording } = useStatus();
  const { data, failed } = useAnswer<MotionData>("motion");
  const hints = !recording && <Hints />;
  if (!data?.steps.length)
    return (
      <div class="stack grow">
        {hints}
        {data ? <Empty>{NO_STEPS}</Empty> : <Loading failed={failed} />}
      </div>
    );
  return (
    <div class="view motion">
      {hints}
      <div class="stack">
        <Card
          title={`Env ${data.env}, steps ${count(data.steps[0])} to ${count(data.steps.at(-1)!)}`}
          tools={<Download name="motion" />}
        >
          <div class="group wrap figures">
            {data.figures
              .filter(({ value }) => value !== null)
              .map(({ figure, value, unit }) => (
                <Stat label={figure + (unit && ` [${unit}]`)} name={figure}>
                  {num(value, 3)}
                </Stat>
              ))}
          </div>
        </Card>
        {data.down ? (
          <Gait {...data} />
        ) : (
          <Card class="grow" title="Joints" tools={<Download name="joints" />}>
            <Joints {...data} />
            <p class="muted note">{data.no_gait}</p>
          </Card>
        )}
      </div>
      <div class="stack">
        <section class="card stage grow">
          <Picture />
        </section>
        {data.down && (
          <Card class="grow" title="Joints" tools={<Download name="joints" />}>
            <Joints {...data} />
          </Card>
        )}
      </div>
    </div>
  );
}
