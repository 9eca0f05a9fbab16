// Tier 1 and Tier 2 side by side, the other buffers, and the chosen one in detail.

import type { VNode } from "preact";
import { useAnswer, useKept, useStatus, useTopic } from "../app";
import { count, num } from "../format";
import { Badge, Card, Empty, Loading, Segmented } from "../parts";
import { type About, BufferDetail, CacheBadge } from "./panels/BufferDetail";

type Listed = About & {
  minimum?: number;
  mean?: number;
  maximum?: number;
  non_finite?: number;
  open_limits?: boolean;
  empty?: boolean;
};
type Listing = { buffers: Listed[] };
interface Choice {
  search: string;
  chosen: string;
  /** What the chosen buffer derives from, or what derives from it. */
  related(buffer: Listed): boolean;
  choose(name: string): void;
}

const TITLES = {
  tier1: "Tier 1",
  tier2: "Tier 2",
  managers: "Managers",
  solver: "Solver and internals",
  all: "Found in all groups",
};
const NOTES = {
  tier1: "the simulation's state, always current",
  tier2: "derived on read and cached; true values shown",
  managers: "",
  solver: "",
  all: "",
};
const GROUPS = { Tiers: ["tier1", "tier2"], Managers: ["managers"], Solver: ["solver"] } as const;

function List({ group, choice }: { group: keyof typeof TITLES; choice: Choice }): VNode {
  const { data, failed } = useAnswer<Listing>("buffers", { group, search: choice.search });
  const found = data?.buffers;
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
        <Empty>
          {choice.search ? `No buffer has "${choice.search}" in its name.` : "There is no buffer of this kind."}
        </Empty>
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
                  {buffer.mean === undefined || buffer.empty
                    ? [0, 1, 2].map((k) => (
                        <td
                          class={`right muted ${k === 1 ? "" : "extreme"}`}
                          title={buffer.empty ? "Nothing has been written to it yet" : "It is not kept for past steps"}
                        >
                          {k === 1 && (buffer.empty ? "empty" : "not kept")}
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
  const [typed, setTyped] = useKept("search for buffers", "");
  const [tab, setTab] = useKept<keyof typeof GROUPS>("group of buffers", "Tiers");
  const [picked, choose] = useKept<string | null>("buffer", null);
  const search = typed.trim();
  const groups = recording ? (["tier1", "managers"] as const) : GROUPS[tab];
  const [first, last] = [groups[0], groups.at(-1)].map(
    (group) => useTopic<Listing>("buffers", { group, search: "" })?.buffers ?? [],
  );
  const chosen = picked ?? (first.find(({ name }) => name.endsWith("/joint_pos")) ?? first[0])?.name;
  const inputs = last.find(({ name }) => name === chosen)?.inputs ?? [];
  const related = (buffer: Listed): boolean => inputs.includes(buffer.name) || !!buffer.inputs?.includes(chosen);
  return (
    <div class="view buffers">
      <div class="group tools">
        {!recording && (
          <Segmented
            label="Buffers"
            options={Object.keys(GROUPS) as (typeof tab)[]}
            value={search ? null : tab}
            onChange={(to) => (setTyped(""), setTab(to))}
          />
        )}
        <input
          type="search"
          aria-label="Search buffers"
          placeholder="Search by name"
          value={typed}
          onInput={(event) => setTyped(event.currentTarget.value)}
        />
        <span class="muted term">Statistics are over all envs. Looking refreshes no cache.</span>
      </div>
      <div class="lists">
        {(search ? (["all"] as const) : groups).map((group) => (
          <List key={group} group={group} choice={{ search, chosen, related, choose }} />
        ))}
      </div>
      {chosen && <BufferDetail key={chosen} name={chosen} onChoose={choose} />}
    </div>
  );
}
