// Simulating stored steps again, as they were or with one change.

import type { VNode } from "preact";
import { type Mark, type Numbers, useColors, useKept, useStatus, useTopic } from "../../app";
import { Legend, Lines } from "../../charts/Lines";
import { count, num, plural } from "../../format";
import { NumberField } from "../../inputs";
import { Action, Card, Download, Empty, Select } from "../../parts";
import { NEUTRAL } from "../../theme";
import { useSettings } from "./Settings";

type Series = Record<string, Numbers>;
type Deviation = { value: number; buffer: string | null; element: string | null };
interface Travel {
  replay: {
    from: number;
    step: number;
    launches: number;
    stages_done: number;
    stage: [string, string[]] | null;
    deviation: string;
  } | null;
  branch: {
    edit: string;
    from: number;
    seams: Mark[];
    seam_note: string;
    noise: Deviation;
    effect: Deviation;
    steps: Numbers;
    stored: Series;
    control: Series;
    edited: Series;
  } | null;
}

const ALL = "total reward";

function Overlay({ branch }: { branch: NonNullable<Travel["branch"]> }): VNode {
  const color = useColors();
  const [wanted, setTerm] = useKept("overlaid term", ALL);
  const term = Object.hasOwn(branch.edited, wanted) ? wanted : ALL;
  const of = (run: Series): Numbers =>
    run[term] ?? branch.steps.map((_, k) => Object.values(run).reduce((sum, values) => sum + (values[k] || 0), 0));
  const lines = [
    { name: "stored", color: NEUTRAL, values: of(branch.stored), width: 3 },
    { name: "unedited replay", color: "#d4a106", values: of(branch.control), dashed: true },
    { name: branch.edit, color: term === ALL ? "#3b82f6" : color(term), values: of(branch.edited), width: 2 },
  ];
  return (
    <>
      <div class="group wrap">
        <b data-name="branch-origin">Branch from step {count(branch.from)}</b>
        <Select label="Overlaid term" options={[ALL, ...Object.keys(branch.edited)]} value={term} onChange={setTerm} />
        <Legend lines={lines} />
        <Download name="branch" />
      </div>
      <Lines
        key={term}
        name="overlay"
        x={branch.steps}
        lines={lines}
        xLabel="step, simulated again"
        yLabel="mean [1/s]"
        marks={branch.seams}
      />
      <p class="muted note" data-name="branch">
        Largest change in any number: {num(branch.effect.value, 3)} by the edit, {num(branch.noise.value, 3)} by noise.
        {branch.seam_note && ` ${branch.seam_note}`}
      </p>
    </>
  );
}

export function Resimulate({ possible }: { possible: boolean }): VNode {
  const { replay, branch } = useTopic<Travel>("travel") ?? {};
  const [settings, { moment }] = [useSettings(), useStatus()];
  const [steps, setSteps] = useKept("steps to simulate again", 50);
  const [picked, pick] = useKept<{ label?: string; value?: number | string }>("change to branch with", {});
  const changes = [
    ...(["reward", "termination"] as const).flatMap((manager) =>
      Object.entries(settings?.[manager] ?? {}).flatMap(([term, numbers]) =>
        Object.entries(numbers).map(([name, value]) => ({
          label: `${term} ${name}`,
          manager,
          term,
          name,
          value: name === "weight" ? 2 * value : value,
        })),
      ),
    ),
    ...["default", ...Object.keys(settings?.modes ?? {})].map((manager) => ({
      label: `mode of ${manager === "default" ? "all managers" : manager}`,
      manager,
      term: null,
      name: "mode",
      value: "eager",
    })),
  ];
  const { label, ...change } = changes.find((other) => other.label === picked.label) ?? changes[0];
  const value = picked.value ?? change.value;
  const setValue = (to: number | string): void => pick({ label, value: to });
  return (
    <Card title={possible ? `Simulate again from step ${count(moment.step)}` : "Simulate again"}>
      <fieldset class="stack tight" disabled={!possible}>
        <div class="group wrap">
          <Action command="resimulate">One stage</Action>
          <Action command="resimulate" args={{ steps: 1 }}>
            One step
          </Action>
          <Action command="resimulate" args={{ steps }}>
            Run
          </Action>
          <NumberField label="The number of steps" whole value={steps} onChange={setSteps} />
          <span class="muted">steps, under the stored actions</span>
        </div>
        <div class="group wrap">
          <Action command="branch" args={{ ...change, steps, value }} primary>
            Branch
          </Action>
          <span class="muted">with</span>
          <Select
            label="What to change"
            options={changes.map((other) => other.label)}
            value={label}
            onChange={(to) => pick({ label: to })}
          />
          <span class="group">
            <span class="muted">=</span>
            {typeof value === "number" ? (
              <NumberField label="The branch's value" value={value} onChange={setValue} />
            ) : (
              <Select
                label="The branch's mode"
                options={["stable", "eager", "captured"]}
                value={value}
                onChange={setValue}
              />
            )}
          </span>
        </div>
      </fieldset>
      {replay && (
        <p class="banner note" data-name="resimulation">
          {replay.stage && (
            <>
              Stage {replay.stages_done || "last"}, <b>{replay.stage[0]}</b>, changed{" "}
              {replay.stage[1].join(", ") || "no state"}.{" "}
            </>
          )}
          {replay.step > replay.from &&
            `${plural(replay.step - replay.from, "step")} in ${plural(replay.launches, "graph launch", "graph launches")}. ${replay.deviation}`}
        </p>
      )}
      {branch ? (
        <Overlay key={branch.edit} branch={branch} />
      ) : (
        <Empty>
          {possible
            ? "A branch runs those steps twice, with the change and without, and overlays them. The run itself stays as it is."
            : "Scrub back on the timeline to simulate again from there."}
        </Empty>
      )}
    </Card>
  );
}
