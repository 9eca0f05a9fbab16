// The first screen: the robot, what it earns, and how its episodes end.

import type { VNode } from "preact";
import { useAnswer, useApp, useColors, useCursor, useStatus, useTopic } from "../app";
import { Lines } from "../charts/Lines";
import { plural } from "../format";
import { Slider } from "../inputs";
import { Action, Card, Check, Empty, Latest, Loading, NO_STEPS } from "../parts";
import { Picture } from "../scene/Picture";
import { Hints } from "./panels/Hints";
import { NO_TERMS, type RewardData } from "./Rewards";
import { Causes, type TerminationData } from "./Terminations";

interface Command {
  name: string;
  labels: string[];
  values: number[];
  ranges: [number, number][];
  overridden: number;
  all_envs: boolean;
}

const AXES = [
  ["Forward", "m/s"],
  ["Sideways", "m/s"],
  ["Turn", "rad/s"],
];

function Steering({ command }: { command: Command }): VNode {
  const { send } = useApp();
  return (
    <>
      {AXES.map(([name, unit], axis) => {
        const reach = Math.max(...command.ranges[axis].map(Math.abs), 1);
        return (
          <label class="axis">
            <span>
              {name} <b data-name={command.labels[axis]}>{command.values[axis].toFixed(2)}</b>{" "}
              <span class="muted">{unit}</span>
            </span>
            <Slider
              label={name}
              min={-reach}
              max={reach}
              value={command.values[axis]}
              onChange={(value, gesture) => send("steer", { name: command.name, axis, value }, gesture)}
            />
          </label>
        );
      })}
      <Check checked={command.all_envs} onChange={(on) => send("steer_all_envs", { name: command.name, on })}>
        All envs
      </Check>
      <Action
        command="stop_steering"
        args={{ name: command.name }}
        disabled={!command.overridden}
        title={`Set by hand in ${plural(command.overridden, "env")}`}
      >
        Let go
      </Action>
    </>
  );
}

function RewardSummary(): VNode {
  const [color, cursor] = [useColors(), useCursor()];
  const { data, failed } = useAnswer<RewardData>("rewards");
  if (!data) return <Loading failed={failed} />;
  if (!data.terms.length || !data.steps.length) return <Empty>{data.terms.length ? NO_STEPS : NO_TERMS}</Empty>;
  const lines = data.terms.map(({ name, mean }) => ({ name, color: color(name), values: mean }));
  return (
    <>
      <Lines
        name="reward-chart"
        x={data.steps}
        lines={lines}
        xLabel="step"
        yLabel="value × weight [1/s]"
        marks={data.edits}
        cursor={cursor}
      />
      <Latest values={data.terms.map(({ name, now }) => [name, now])} />
    </>
  );
}

export function Scene(): VNode {
  const commands = useTopic<{ commands: Command[] }>("steering")?.commands;
  const ends = useTopic<TerminationData>("terminations");
  const { num_envs, moment } = useStatus();
  return (
    <div class="view scene">
      <section class="card stage">
        <Picture />
        <fieldset class="steering" disabled={moment.kind !== "live"}>
          <Action command="push" title="Add 1.5 m/s in a random direction; to the joints of a fixed robot">
            Push
          </Action>
          {commands?.map((command) => (
            <Steering key={command.name} command={command} />
          ))}
          {commands?.length === 0 && <span class="muted">This task has no velocity command to steer.</span>}
        </fieldset>
      </section>
      <div class="stack">
        <Hints brief />
        <Card class="grow" title={`Reward terms, mean of ${plural(num_envs, "env")}`}>
          <RewardSummary />
        </Card>
        <Card
          title={`How episodes end, since the last reset${moment.kind === "live" ? "" : " and up to the live step"}`}
        >
          {ends ? <Causes data={ends} /> : <Loading />}
        </Card>
      </div>
    </div>
  );
}
