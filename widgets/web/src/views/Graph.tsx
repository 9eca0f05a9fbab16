// The graph explorer and the profiler, or else the terms with their source.

import type { VNode } from "preact";
import { type Mode, useAnswer, useKept, useTopic } from "../app";
import { plural } from "../format";
import { Action, Badge, Card, Download, Empty, Loading, Segmented } from "../parts";
import { ReportTable, type Row } from "../ReportTable";
import { Forms } from "./panels/Forms";

interface Stage {
  name: string;
  owner: string;
  mode: Mode;
  terms: string[];
  kernels: { term: string | null; name: string; dim: number[]; buffers: string[] }[];
}

interface Program {
  title: string;
  spans: { captured: boolean; reasons: string[]; stages: Stage[] }[];
}

function Kernels({ stage }: { stage: Stage }): VNode {
  return (
    <Card
      title={`${stage.name}: ${plural(stage.kernels.length, "launch", "launches")}, in order`}
      tools={<Badge kind={stage.mode} />}
    >
      {stage.kernels.length ? (
        <div class="scroll">
          <table class="loose" data-name="kernels">
            <thead>
              <tr>
                <th>Term</th>
                <th style="width:26%">Kernel</th>
                <th class="right">Threads</th>
                <th>Buffers</th>
              </tr>
            </thead>
            <tbody>
              {stage.kernels.map(({ term, name, dim, buffers }) => (
                <tr>
                  <td>{term?.replace(/^\w+ terms? |'/g, "")}</td>
                  <td class="code">{name}</td>
                  <td class="right">{dim.join(" × ")}</td>
                  <td class="muted" style="width:40%">
                    {buffers.join(", ")}
                  </td>
                </tr>
              ))}
            </tbody>
          </table>
        </div>
      ) : (
        <Empty>This stage launches no Warp kernel{stage.mode === "stable" && ": it runs in torch"}.</Empty>
      )}
    </Card>
  );
}

function Profiler(): VNode {
  const report = useTopic<{ report: { title: string; rows: Row[] } | null }>("profile")?.report;
  return (
    <Card
      title="Time per stage and term"
      tools={
        <>
          {report && <Download name="profile" />}
          <Action command="time_terms" primary>
            Measure
          </Action>
        </>
      }
    >
      {report ? (
        <>
          <p class="muted note" data-name="profile-title">
            {report.title}.
          </p>
          <ReportTable
            name="profile"
            rows={report.rows}
            format={(value, key) => value.toFixed(key === "runs" ? 0 : 4)}
          />
        </>
      ) : (
        <Empty>Times every stage and term in every mode, outside the run. That takes a few seconds.</Empty>
      )}
    </Card>
  );
}

function Stages({ tools }: { tools: VNode }): VNode {
  const { data, failed } = useAnswer<Program>("graph");
  const [picked, pick] = useKept<Stage | null>("stage", null);
  if (!data) return <Loading failed={failed} />;
  const stages = data.spans.flatMap((span) => span.stages);
  const chosen =
    stages.find((stage) => stage === picked) ??
    stages.find((stage) => stage.name === (picked?.name ?? "rewards")) ??
    stages[0];
  let graphs = 0;
  return (
    <div class="view explorer">
      <Card
        class="tall"
        title="The step program"
        tools={
          <>
            <Download name="graph">Export DOT</Download>
            {tools}
          </>
        }
      >
        <p class="muted note" data-name="program">
          {data.title}
        </p>
        <div class="scroll">
          <table data-name="stages">
            {data.spans.map((span) => (
              <tbody>
                <tr>
                  <th title={span.reasons.join(" ")}>{span.captured ? `Graph ${++graphs}` : "From Python"}</th>
                  <th style="width:84px">Mode</th>
                  <th class="right" style="width:70px">
                    Launches
                  </th>
                </tr>
                {span.stages.map((stage) => (
                  <tr class={`pickable ${stage === chosen ? "chosen" : ""}`} onClick={() => pick(stage)}>
                    <td title={stage.terms.join(", ")}>
                      <button class="plain">{stage.name}</button> <span class="muted">{stage.terms.join(", ")}</span>
                    </td>
                    <td>
                      <Badge kind={stage.mode} />
                    </td>
                    <td class="right">{stage.kernels.length}</td>
                  </tr>
                ))}
              </tbody>
            ))}
          </table>
        </div>
      </Card>
      <Kernels stage={chosen} />
      <Profiler />
    </div>
  );
}

const PAGES = ["Stages", "Terms"] as const;

export function Graph(): VNode {
  const [page, setPage] = useKept<(typeof PAGES)[number]>("graph-page", "Stages");
  const tools = <Segmented label="What to list" options={PAGES} value={page} onChange={setPage} />;
  return page === "Stages" ? <Stages tools={tools} /> : <Forms tools={tools} />;
}
