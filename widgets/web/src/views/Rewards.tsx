// Every reward term over time and over the envs, beside its controls.

import type { VNode } from "preact";
import { type Mark, type Numbers, useAnswer, useApp, useColors, useCursor, useKept, useStatus } from "../app";
import { type Bins, Histogram } from "../charts/Histogram";
import { Legend, type Line, Lines } from "../charts/Lines";
import { num, percent, plural } from "../format";
import { Badge, Bar, Card, Download, Empty, Loading, NO_STEPS, Segmented, TermName } from "../parts";
import { inks } from "../theme";
import { EditTools, TermSettings } from "./panels/Settings";

interface Term {
  name: string;
  mean: Numbers;
  now: number | null;
  /** Its weight in the step on show, if it has another now. */
  weight_then?: number | null;
  share: number;
  hint: string | null;
  spread?: Numbers;
  selected?: Numbers;
  histogram?: Bins | null;
}

export interface RewardData {
  weighted: boolean;
  env: number;
  steps: Numbers;
  terms: Term[];
  edits: Mark[];
}

export const NO_TERMS = "This task has no reward terms. Add one with env.reward_manager.set_term.";
const HINTS: Record<string, string> = {
  "always zero": "It has been 0 in every env for all the steps shown, so it teaches nothing yet.",
  constant: "It has had one value in every env for all the steps shown, so it only rewards staying alive.",
  dominant: "It makes up over 80% of the return, so the other terms hardly count.",
  "not finite": "It was NaN or infinite in some env in the steps shown.",
};

export function Rewards(): VNode {
  const [kind, setKind] = useKept<"Weighted" | "Raw">("kind of rewards", "Weighted");
  const [focus, setFocus] = useKept<string | null>("reward in focus", null);
  const { data, failed } = useAnswer<RewardData>("rewards", { weighted: kind === "Weighted", detailed: true });
  const [color, { num_envs }, { dark }, cursor] = [useColors(), useStatus(), useApp(), useCursor()];
  if (!data) return <Loading failed={failed} />;
  if (!data.terms.length) return <Empty>{NO_TERMS}</Empty>;

  // From the data, since the answer to the last choice is on show until the new one is there.
  const [selected, unit] = [data.env, data.weighted ? "value × weight [1/s]" : "raw value"];
  const when = cursor === undefined ? "now" : "then";
  const detail = (term: Term): Line[] => [
    ...(term.selected ? [{ name: `env ${selected}`, color: inks(dark).muted, values: term.selected, width: 0.8 }] : []),
    { name: "mean ± deviation", color: color(term.name), values: term.mean, spread: term.spread },
  ];
  const focused = data.terms.find((term) => term.name === focus);
  const lines = focused
    ? detail(focused)
    : data.terms.map(({ name, mean }) => ({ name, color: color(name), values: mean }));
  const tools = (
    <>
      {focused && (
        <>
          <Legend lines={lines} />
          <button onClick={() => setFocus(null)}>All terms</button>
        </>
      )}
      <Segmented label="Values" options={["Weighted", "Raw"]} value={kind} onChange={setKind} />
      <EditTools />
      <Download name="rewards" />
    </>
  );
  return (
    <div class="view rewards">
      <Card
        title={
          focused ? (
            <TermName name={focused.name} />
          ) : (
            `${plural(data.terms.length, "term")}, mean of ${plural(num_envs, "env")}`
          )
        }
        tools={tools}
      >
        {data.steps.length ? (
          <Lines
            name="reward-chart"
            x={data.steps}
            lines={lines}
            xLabel="step"
            yLabel={unit}
            marks={data.edits}
            cursor={cursor}
          />
        ) : (
          <Empty>{NO_STEPS}</Empty>
        )}
      </Card>
      <section class="card scroll terms" data-name="terms">
        <div class="row head">
          <span>Term and mean {when}</span>
          <span>
            Mean ± deviation, and env {selected} in grey: {unit} by step
          </span>
          <span>Over the envs {when}</span>
          <span title={`Over the last ${plural(data.steps.length, "step")}, at the weights in force`}>
            Share of return
          </span>
          <span>Weight and parameters</span>
        </div>
        {data.terms.map((term) => (
          <div class={`row ${term === focused ? "chosen" : ""}`} key={term.name} data-term={term.name}>
            <button
              class="plain name"
              title="Show this term above"
              onClick={() => setFocus(term === focused ? null : term.name)}
            >
              <TermName name={term.name} />
              <span class="group">
                <b data-name="mean">{num(term.now) || "no data"}</b>
                {typeof term.weight_then === "number" && (
                  <span class="muted" data-name="weight-then">
                    at weight {num(term.weight_then)}
                  </span>
                )}
                {term.hint && (
                  <Badge kind="stale" name="hint" title={HINTS[term.hint]}>
                    {term.hint}
                  </Badge>
                )}
              </span>
            </button>
            <Lines
              x={data.steps}
              lines={detail(term)}
              cursor={cursor}
              marks={data.edits.filter(([, text]) => text.includes(`'${term.name}'`))}
            />
            {term.histogram ? (
              <Histogram name="distribution" bins={term.histogram} color={color(term.name)} />
            ) : (
              <span />
            )}
            <span class="group">
              <Bar share={term.share} color={color(term.name)} />
              <span class="share" data-name="share">
                {percent(term.share)}
              </span>
            </span>
            <TermSettings manager="reward" term={term.name} />
          </div>
        ))}
      </section>
    </div>
  );
}
