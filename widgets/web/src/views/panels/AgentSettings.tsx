// The settings of the next training run, in groups.

import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { useApp } from "../../app";
import { Card, Check, Select } from "../../parts";

export interface AgentSetting {
  path: string;
  value: string | boolean;
  choices: string[];
  fixed: boolean;
}

const TITLES: Record<string, string> = {
  "": "Run",
  actor: "Actor",
  critic: "Critic",
  distribution_cfg: "Exploration",
  algorithm: "PPO",
  distillation: "Distillation",
  obs_groups: "Observation groups",
};
const groupOf = (path: string): string => (path.includes(".") ? path.split(".")[0] : "");

/** Enter or leaving the field sends what was typed, and Escape drops it. An empty field stands for "not set". */
function TextField(props: { label: string; value: string; onChange(text: string): Promise<unknown> }): VNode {
  const [draft, setDraft] = useState<string | null>(null);
  return (
    <input
      class="number"
      aria-label={props.label}
      placeholder="not set"
      value={draft ?? (props.value === "null" ? "" : props.value)}
      onInput={(event) => setDraft(event.currentTarget.value)}
      onBlur={() => draft !== null && props.onChange(draft).then(() => setDraft((now) => (now === draft ? null : now)))}
      onKeyDown={(event) => {
        if (event.key === "Enter") event.currentTarget.blur();
        else if (event.key === "Escape") setDraft(null);
      }}
    />
  );
}

function Row({ path, value, choices, fixed }: AgentSetting): VNode {
  const { send } = useApp();
  const name = path.replace(/^\w+\./, "");
  const change = (to: string | boolean): Promise<unknown> => send("set_agent", { path, text: String(to) });
  return (
    <fieldset disabled={fixed} title={`agent.${path}`}>
      {typeof value === "boolean" ? (
        <Check checked={value} onChange={change}>
          {name}
        </Check>
      ) : (
        <>
          <span class="term">{name}</span>
          {choices.length ? (
            <Select label={path} options={choices} value={value} onChange={change} />
          ) : (
            <TextField label={path} value={value} onChange={change} />
          )}
        </>
      )}
    </fieldset>
  );
}

export function AgentSettings({ settings, locked }: { settings: AgentSetting[]; locked: boolean }): VNode {
  return (
    <Card
      title="Settings for training"
      tools={locked && <span class="muted">They can change once this run has ended.</span>}
    >
      <div class="scroll">
        <fieldset class="agent" disabled={locked} data-name="agent">
          {[...new Set(settings.map(({ path }) => groupOf(path)))].map((group) => (
            <div key={group}>
              <b>{TITLES[group] ?? group}</b>
              {settings
                .filter(({ path }) => groupOf(path) === group)
                .map((setting) => (
                  <Row key={setting.path} {...setting} />
                ))}
            </div>
          ))}
        </fieldset>
      </div>
    </Card>
  );
}
