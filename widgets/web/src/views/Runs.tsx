// Training runs side by side: their curves, their settings, their measures, and their policies.

import type { VNode } from "preact";
import { type Numbers, useAnswer, useKept, useTopic } from "../app";
import { Lines } from "../charts/Lines";
import { count } from "../format";
import { Action, Card, Check, Empty, Loading, Segmented, Swatch } from "../parts";
import { ReportTable, type Row } from "../ReportTable";
import { Pair, type PairData } from "../scene/Pair";
import { termColor } from "../theme";

interface Listing {
  folder: string;
  version: number;
  runs: { name: string; saved: number | null }[];
}

interface Comparison {
  curves: { name: string; x: Numbers; lines: { name: string; values: Numbers }[] }[];
  differences: Row[];
  measures: Row[];
  episodes: number | null;
  problems: string[];
}

const MOST_CHOSEN = 12;
const PARTS = ["Curves", "Tables", "3D"] as const;

function Tables({ data, names }: { data: Comparison; names: string[] }): VNode {
  const evaluate = (
    <Action command="evaluate_runs" args={{ names }} primary={!data.measures.length}>
      Evaluate
    </Action>
  );
  return (
    <>
      <Card class="differences" title="Settings that differ">
        {data.differences.length ? (
          <ReportTable name="differences" rows={data.differences} format={String} />
        ) : (
          <p class="muted note">None.</p>
        )}
      </Card>
      <Card
        class="grow"
        title={data.episodes ? `Each measure's mean and 95% interval, over ${data.episodes} episodes` : "Measures"}
        tools={evaluate}
      >
        {data.measures.length ? (
          <ReportTable name="measures" rows={data.measures} />
        ) : (
          <Empty>Evaluate runs each one's last policy from the same starts, and measures it by the task's goals.</Empty>
        )}
      </Card>
    </>
  );
}

function Policies({ names, color }: { names: string[]; color(run: string): string }): VNode {
  const pair = useTopic<Partial<PairData>>("pair");
  const play = (
    <Action command="play_pair" args={{ names }} primary={!pair?.poses} disabled={names.length !== 2}>
      Play side by side
    </Action>
  );
  return (
    <Card class="grow" title="Two policies from the same start" tools={play}>
      {pair?.poses ? (
        <Pair data={pair as PairData} colors={pair.names!.map(color)} />
      ) : (
        <Empty>Choose two runs. Their last policies get the same start, commands and pushes for ten seconds.</Empty>
      )}
    </Card>
  );
}

function Chosen(props: { names: string[]; version: number; part: string; color(run: string): string }): VNode {
  const { names, version, part, color } = props;
  const { data, failed } = useAnswer<Comparison>("comparison", { names, version });
  if (!data) return <Loading failed={failed} />;
  return (
    <div class="stack">
      {data.problems.map((problem) => (
        <p class="banner warn" data-name="run-problem">
          {problem}
        </p>
      ))}
      {part === "Tables" && <Tables data={data} names={names} />}
      {part === "3D" && <Policies names={names} color={color} />}
      {part === "Curves" && (
        <div class="curves grow">
          {data.curves.map(({ name, x, lines }) => (
            <Card
              key={name}
              title={
                <span class="term" title={name}>
                  {name}
                </span>
              }
            >
              <Lines
                name={name}
                x={x}
                lines={lines.map((line) => ({ ...line, color: color(line.name) }))}
                xLabel="iteration"
                bridge
              />
            </Card>
          ))}
        </div>
      )}
    </div>
  );
}

export function Runs(): VNode {
  const { data, failed } = useAnswer<Listing>("runs");
  const [picked, pick] = useKept<string[] | null>("chosen runs", null);
  const [part, setPart] = useKept<(typeof PARTS)[number]>("part of the comparison", "Curves");
  if (!data) return <Loading failed={failed} />;
  if (!data.runs.length)
    return (
      <Empty>
        There is no run in {data.folder} yet. Those of the Training view, of workbench train and of workbench sweep show
        here.
      </Empty>
    );
  const all = data.runs.map(({ name }) => name);
  const names = all.filter((name) => (picked ?? all.slice(-2)).includes(name));
  const color = (run: string): string => termColor(all.includes(run) ? all.indexOf(run) : undefined);
  return (
    <div class="view runs">
      <Card title="Runs" tools={<Segmented label="What to compare" options={PARTS} value={part} onChange={setPart} />}>
        <div class="scroll" data-name="runs">
          {data.runs.map(({ name, saved }) => (
            <fieldset key={name} title={name} disabled={names.length >= MOST_CHOSEN && !names.includes(name)}>
              <Check
                checked={names.includes(name)}
                onChange={(on) => pick(on ? [...names, name] : names.filter((other) => other !== name))}
              >
                <Swatch color={color(name)} />
                <span class="name">{name}</span>
              </Check>
              <span class="muted" title="The iteration of its last checkpoint">
                {saved === null ? "not saved" : count(saved)}
              </span>
            </fieldset>
          ))}
        </div>
        <p class="muted note term" title={data.folder}>
          In {data.folder}
        </p>
      </Card>
      {names.length ? (
        <Chosen names={names} version={data.version} part={part} color={color} />
      ) : (
        <Empty>Choose some runs.</Empty>
      )}
    </div>
  );
}
