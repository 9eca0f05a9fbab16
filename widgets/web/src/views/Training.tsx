// Starting and stopping training, its curves, and the reward weights beside them.

import type { VNode } from "preact";
import { type Mark, type Numbers, useAnswer, useApp, useColors, useKept, useStatus } from "../app";
import { Legend, Lines } from "../charts/Lines";
import { count, num } from "../format";
import { NumberField } from "../inputs";
import { Action, Card, Check, Download, Empty, Loading, Segmented, TermName } from "../parts";
import { ACCENT, termColor } from "../theme";
import { type AgentSetting, AgentSettings } from "./panels/AgentSettings";
import { EditTools, TermSettings, useSettings } from "./panels/Settings";

interface TrainingData {
  default_iterations: number;
  agent: AgentSetting[];
  unit?: string;
  curves?: Record<string, Numbers>;
  edits?: Mark[];
  iteration?: number;
  iterations?: number;
  folder?: string;
  stopping?: boolean;
}

// The start of a curve's name, the chart's title and its y axis. Charts without a curve are left out.
const CHARTS = [
  ["Train/return", "Return", "per episode"],
  ["Train/reward", "Reward", "per step"],
  ["Train/steps", "Episode length", "steps"],
  ["Episode_Reward/", "Reward terms", "episode sum / longest time [1/s]"],
  ["Reward/", "Reward terms", "value × weight [1/s]"],
  ["Episode_Termination/", "How episodes end", "share"],
  ["Loss/value", "Value loss", "loss"],
  ["Loss/entropy", "Entropy loss", "−entropy [nats]"],
  ["Metrics/", "Command metrics", "mean at an episode's end"],
  ["Curriculum/", "Curriculum", "value"],
];

function Curves({
  data: { unit, curves, edits },
}: {
  data: Required<Pick<TrainingData, "unit" | "curves" | "edits">>;
}): VNode {
  const color = useColors();
  return (
    <div class="curves">
      {CHARTS.map(([start, title, yLabel]) => {
        const lines = Object.entries(curves)
          .filter(([name]) => name.startsWith(start))
          .map(([full, values], k) => {
            const name = full.slice(start.length);
            return {
              name: name || title,
              values,
              color: !name ? ACCENT : /Reward|Termination/.test(start) ? color(name) : termColor(k),
            };
          });
        const single = !start.endsWith("/");
        return (
          lines.length > 0 && (
            <Card
              key={start}
              title={title}
              tools={single && <b data-name={start}>{num([...lines[0].values].findLast(Number.isFinite))}</b>}
            >
              <Lines name={title} x={curves[unit]} lines={lines} xLabel={unit} yLabel={yLabel} marks={edits} bridge />
              {!single && !start.includes("Reward") && <Legend lines={lines} />}
            </Card>
          )
        );
      })}
    </div>
  );
}

export function Training(): VNode {
  const [{ send }, { driver, bad_resets, playing }, settings] = [useApp(), useStatus(), useSettings()];
  const { data, failed } = useAnswer<TrainingData>("training");
  const [wanted, setWanted] = useKept<number | null>("iterations", null);
  const [shown, show] = useKept<"curves" | "settings">("training-shows", "curves");
  if (!data) return <Loading failed={failed} />;
  const { unit, curves, edits, iteration, iterations, folder } = data;
  const waiting = !driver
    ? "Train starts a new policy with PPO on this env. Every view stays live, and reward edits are marked on the curves."
    : playing
      ? "The curves start with the first results."
      : "The run is paused. Press Play to go on.";
  return (
    <div class="view training">
      <section class="card wide group wrap">
        {driver === "training" && (
          <Action command="stop_training" disabled={data.stopping}>
            {data.stopping ? "Stopping" : "Stop and save"}
          </Action>
        )}
        {!driver && (
          <>
            <Action command="train" args={{ iterations: wanted ?? data.default_iterations }} primary>
              Train
            </Action>
            <NumberField
              label="The number of iterations"
              whole
              value={wanted ?? data.default_iterations}
              onChange={setWanted}
            />
            <span class="muted">iterations</span>
          </>
        )}
        {iterations && (
          <>
            <progress value={iteration} max={iterations} />
            <span data-name="iteration">
              Iteration {count(iteration!)} of {count(iterations)}
            </span>
          </>
        )}
        <span class="muted term push" title={folder}>
          {folder
            ? `Logs and checkpoints: ${folder}`
            : driver && "Your own loop trains; these curves are counted from its steps."}
        </span>
        <Check checked={bad_resets !== null} onChange={(on) => send("reset_bad_envs", { on })}>
          Reset envs with a NaN or a blow-up, and carry on
          {bad_resets !== null && <b data-name="bad-resets">: {count(bad_resets!)} so far</b>}
        </Check>
        {driver !== "your own loop" && (
          <Segmented label="What to show" options={["curves", "settings"] as const} value={shown} onChange={show} />
        )}
        {curves && <Download name="training" />}
      </section>
      {shown === "settings" && driver !== "your own loop" ? (
        <AgentSettings settings={data.agent} locked={!!driver} />
      ) : unit && curves?.[unit] && edits ? (
        <Curves data={{ unit, curves, edits }} />
      ) : (
        <section class="card">
          <Empty>{waiting}</Empty>
        </section>
      )}
      <Card title="Weights" tools={<EditTools />}>
        <div class="scroll weights">
          {Object.keys(settings?.reward ?? {}).map((term) => (
            <div key={term} data-term={term}>
              <TermName name={term} />
              <TermSettings manager="reward" term={term} />
            </div>
          ))}
        </div>
        {!!edits?.length && (
          <div class="edits muted note" data-name="edits">
            {edits.toReversed().map(([at, text]) => (
              <p>
                {unit} {num(at, 3)}: {text}
              </p>
            ))}
          </div>
        )}
      </Card>
    </div>
  );
}
