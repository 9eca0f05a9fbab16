// How episodes end.

import type { VNode } from "preact";
import { type Mark, type Numbers, useAnswer, useApp, useColors, useStatus, useTopic } from "../app";
import { type Bins, Histogram } from "../charts/Histogram";
import { Legend, Lines } from "../charts/Lines";
import { count, num, percent } from "../format";
import { Bar, Card, Download, Empty, Loading, NO_STEPS, Stat, TermName } from "../parts";
import { ACCENT } from "../theme";
import { EditTools, TermSettings } from "./panels/Settings";

export interface TerminationData {
  causes: { name: string; count: number; rate: Numbers }[];
  steps: Numbers;
  episodes: number;
  failures: number;
  mean_s: number | null;
  lengths: Bins;
  edits: Mark[];
  smoothing: number;
}

interface Episode {
  step: number;
  env: number;
  length: number;
  causes: string[];
}

const NO_DATA = "no data";

export function Causes({ data, editable }: { data: TerminationData; editable?: boolean }): VNode {
  const color = useColors();
  const { episodes, failures } = data;
  if (!data.causes.length) return <Empty>This task has no termination terms, so its episodes never end.</Empty>;
  return (
    <>
      <div class="stats">
        <Stat label="episodes" name="episodes">
          {count(episodes)}
        </Stat>
        <Stat label="timed out" name="timed-out">
          {episodes ? percent(1 - failures / episodes) : NO_DATA}
        </Stat>
        <Stat label="terminated" name="failed">
          {episodes ? percent(failures / episodes) : NO_DATA}
        </Stat>
        <Stat label="mean length" name="episode-length">
          {data.mean_s === null ? NO_DATA : `${num(data.mean_s, 3)} s`}
        </Stat>
      </div>
      <div class={`scroll causes ${editable ? "editable" : ""}`} data-name="causes">
        {data.causes.map(({ name, count: ended }) => (
          <div class="row" key={name} data-term={name}>
            <TermName name={name} />
            <b class="right" data-name="count">
              {count(ended)}
            </b>
            <Bar share={episodes && ended / episodes} color={color(name)} />
            <span class="right muted" title="One episode can end by several causes">
              {episodes ? percent(ended / episodes) : NO_DATA}
            </span>
            {editable && <TermSettings manager="termination" term={name} />}
          </div>
        ))}
      </div>
    </>
  );
}

function Episodes(): VNode {
  const [{ send, open }, { step_dt }] = [useApp(), useStatus()];
  const episodes = useTopic<{ episodes: Episode[] }>("episodes")?.episodes;
  if (!episodes?.length) return <Empty>No episode has ended since the last reset, in the steps that are kept.</Empty>;
  // On the press, because a running list may have moved on by the time of the release.
  const replay =
    ({ step, env }: Episode) =>
    () =>
      send("scrub", { step, env }).then(({ error }) => error || open("replay"));
  return (
    <div class="scroll">
      <table data-name="latest-episodes">
        <thead>
          <tr>
            <th class="right">Step</th>
            <th class="right">Env</th>
            <th class="right">Length [s]</th>
            <th style="width:40%">Ended by</th>
            <th />
          </tr>
        </thead>
        <tbody>
          {episodes.map((episode) => (
            <tr key={`${episode.step} ${episode.env}`} class="pickable" onPointerDown={replay(episode)}>
              <td class="right">{count(episode.step)}</td>
              <td class="right">{episode.env}</td>
              <td class="right">{(episode.length * step_dt).toFixed(2)}</td>
              <td>
                {episode.causes.map((name) => (
                  <TermName name={name} />
                ))}
              </td>
              <td class="right">
                <button class="plain link" onKeyDown={(event) => event.key === "Enter" && replay(episode)()}>
                  Replay
                </button>
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export function Terminations(): VNode {
  const color = useColors();
  const { data, failed } = useAnswer<TerminationData>("terminations");
  if (!data) return <Loading failed={failed} />;
  const lines = data.causes.map(({ name, rate }) => ({ name, color: color(name), values: rate }));
  return (
    <div class="view quarters">
      <Card
        title="Causes, since the last reset"
        tools={
          <>
            <EditTools />
            <Download name="terminations" />
          </>
        }
      >
        <Causes data={data} editable />
      </Card>
      <Card title={`Rates, over ${data.smoothing} steps`} tools={<Download name="termination_counts" />}>
        {data.steps.length ? (
          <Lines
            name="rates"
            x={data.steps}
            lines={lines}
            xLabel="step"
            yLabel="ends per env and minute"
            marks={data.edits}
            fromZero
          />
        ) : (
          <Empty>{NO_STEPS}</Empty>
        )}
        <Legend lines={lines} />
      </Card>
      <Card title="Latest episodes">
        <Episodes />
      </Card>
      <Card title="Episode lengths" tools={<Download name="episode_lengths" />}>
        {data.episodes ? (
          <Histogram name="lengths" bins={data.lengths} color={ACCENT} xLabel="length [s]" yLabel="episodes" />
        ) : (
          <Empty>No episode has ended yet.</Empty>
        )}
      </Card>
    </div>
  );
}
