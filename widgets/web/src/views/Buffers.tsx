// Tier 1 and Tier 2 side by side, the other buffers, and the chosen one in detail.

import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { useAnswer, useStatus, useTopic } from "../app";
import { count, num } from "../format";
import { Badge, Card, Empty, Loading, Segmented } from "../parts";
import { type About, BufferDetail, CacheBadge } from "./BufferDetail";

type Listed = About & { minimum?: number; mean?: number; maximum?: number; non_finite?: number; open_limits?: boolean };
type Listing = { buffers: Listed[] };
interface Choice {
  search: string;
  chosen: string;
  /** What the chosen buffer derives from, or what derives from it. */
  related(buffer: Listed): boolean;
  choose(name: string): void;
}

const TITLES = { tier1: "Tier 1", tier2: "Tier 2", managers: "Managers", solver: "Solver and internals" };
const NOTES = {
  tier1: "the solver's own state, always current",
  tier2: "derived on read and cached; true values shown",
  managers: "",
  solver: "",
};
const GROUPS = { Tiers: ["tier1", "tier2"], Managers: ["managers"], Solver: ["solver"] } as const;

function List({ group, choice }: { group: keyof typeof TITLES; choice: Choice }): VNode {
  const { data, failed } = useAnswer<Listing>("buffers", { group });
  const found = data?.buffers.filter(({ name }) => name.toLowerCase().includes(choice.search.toLowerCase()));
  return (
    <Card
      title={
        <>
          {TITLES[group]} <span class="muted light">{NOTES[group]}</span>
        </>
      }
    >
      {!found ? (
        <Loading failed={failed} />
      ) : !found.length ? (
        <Empty>No buffer here has "{choice.search}" in its name.</Empty>
      ) : (
        <div class="scroll">
          <table data-name={group}>
            <thead>
              <tr>
                <th>Buffer</th>
                <th style="width:104px">{group === "tier2" ? "Cache" : ""}</th>
                {["Min", "Mean", "Max"].map((name) => (
                  <th class={`right statistic ${name === "Mean" ? "" : "extreme"}`}>{name}</th>
                ))}
              </tr>
            </thead>
            <tbody>
              {found.map((buffer) => (
                <tr
                  key={buffer.name}
                  data-buffer={buffer.name}
                  class={`pickable ${buffer.name === choice.chosen ? "chosen" : choice.related(buffer) ? "related" : ""}`}
                  onClick={() => choice.choose(buffer.name)}
                >
                  <td title={[buffer.name, ...(buffer.inputs ?? [])].join("\n← ")}>
                    <button class="plain">{buffer.name}</button>
                  </td>
                  <td>
                    {buffer.non_finite && !buffer.open_limits ? (
                      <Badge kind="bad">{count(buffer.non_finite)} not finite</Badge>
                    ) : buffer.cache ? (
                      <CacheBadge about={buffer} />
                    ) : (
                      <span
                        class="muted"
                        title={buffer.open_limits ? "The statistics leave out its open limits, ±∞" : undefined}
                      >
                        {choice.related(buffer) && group === "tier1" ? "→ an input" : buffer.role}
                      </span>
                    )}
                  </td>
                  {buffer.mean === undefined
                    ? [0, 1, 2].map((k) => (
                        <td class={`right muted ${k === 1 ? "" : "extreme"}`} title="It is not kept for past steps">
                          {k === 1 && "not kept"}
                        </td>
                      ))
                    : [buffer.minimum, buffer.mean, buffer.maximum].map((value, k) => (
                        <td class={`right ${k === 1 ? "" : "extreme"}`}>{num(value, 3)}</td>
                      ))}
                </tr>
              ))}
            </tbody>
          </table>
        </div>
      )}
    </Card>
  );
}

export function Buffers(): VNode {
  const { recording } = useStatus();
  const [search, setSearch] = useState("");
  const [tab, setTab] = useState<keyof typeof GROUPS>("Tiers");
  const [picked, choose] = useState<string | null>(null);
  const groups = recording ? (["tier1", "managers"] as const) : GROUPS[tab];
  const [first, last] = [groups[0], groups.at(-1)].map(
    (group) => useTopic<Listing>("buffers", { group })?.buffers ?? [],
  );
  const chosen = picked ?? (first.find(({ name }) => name.endsWith("/joint_pos")) ?? first[0])?.name;
  const inputs = last.find(({ name }) => name === chosen)?.inputs ?? [];
  const related = (buffer: Listed): boolean => inputs.includes(buffer.name) || !!buffer.inputs?.includes(chosen);
  return (
    <div class="view buffers">
      <div class="group tools">
        {!recording && (
          <Segmented label="Buffers" options={Object.keys(GROUPS) as (typeof tab)[]} value={tab} onChange={setTab} />
        )}
        <input
          type="search"
          aria-label="Search buffers"
          placeholder="Search by name"
          value={search}
          onInput={(event) => setSearch(event.currentTarget.value)}
        />
        <span class="muted term">Statistics are over all envs. Looking refreshes no cache.</span>
      </div>
      <div class="lists">
        {groups.map((group) => (
          <List key={group} group={group} choice={{ search, chosen, related, choose }} />
        ))}
      </div>
      {chosen && <BufferDetail key={chosen} name={chosen} onChoose={choose} />}
    </div>
  );
}
