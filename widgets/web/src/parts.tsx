// The small pieces that all views are made of.

import type { ComponentChildren as Children, VNode } from "preact";
import { useState } from "preact/hooks";
import { useApp, useColors } from "./app";
import { num } from "./format";

export function Card(props: { title: Children; tools?: Children; class?: string; children?: Children }): VNode {
  return (
    <section class={`card ${props.class ?? ""}`}>
      <header>
        <h2>{props.title}</h2>
        {props.tools}
      </header>
      {props.children}
    </section>
  );
}

export const NO_STEPS = "No step has been counted yet. Press Play or Step.";

export const Empty = (props: { children: Children }): VNode => (
  <p class="empty">
    <span>{props.children}</span>
  </p>
);
export const Loading = (props: { failed?: string }): VNode => (
  <Empty>{props.failed ?? "Waiting for the first frame."}</Empty>
);

export const Badge = (props: { kind: string; name?: string; title?: string; children?: Children }): VNode => (
  <span class={`badge ${props.kind}`} data-name={props.name} title={props.title}>
    {props.children ?? props.kind}
  </span>
);

export const Swatch = (props: { color: string }): VNode => <i class="swatch" style={{ background: props.color }} />;

export const TermName = (props: { name: string }): VNode => (
  <span class="term" title={props.name}>
    <Swatch color={useColors()(props.name)} />
    {props.name}
  </span>
);

/** Each term's value in one step. */
export const Latest = (props: { values: [string, number | null][] }): VNode => (
  <div class="latest" data-name="latest">
    {props.values.map(([name, value]) => (
      <div key={name} data-term={name}>
        <TermName name={name} />
        <b>{num(value)}</b>
      </div>
    ))}
  </div>
);

export const Bar = (props: { share: number; color: string }): VNode => (
  <span class="bar">
    <i style={{ width: `${100 * Math.min(Math.abs(props.share), 1)}%`, background: props.color }} />
  </span>
);

export const Stat = (props: { label: string; name?: string; children: Children }): VNode => (
  <div class="stat">
    <b data-name={props.name}>{props.children}</b>
    <span>{props.label}</span>
  </div>
);

/** A button that sends a command, and stays disabled until that is done. */
export function Action(props: {
  command: string;
  args?: object;
  primary?: boolean;
  disabled?: boolean;
  title?: string;
  children: Children;
}): VNode {
  const { send } = useApp();
  const [running, setRunning] = useState(false);
  const run = (): void => {
    setRunning(true);
    send(props.command, props.args).then(() => setRunning(false));
  };
  return (
    <button
      class={props.primary ? "primary" : ""}
      disabled={props.disabled || running}
      title={props.title}
      onClick={run}
    >
      {props.children}
    </button>
  );
}

export const Download = (props: { name: string; row?: number; children?: Children }): VNode => (
  <Action command="download" args={{ name: props.name, row: props.row }} title={`Download ${props.name}`}>
    {props.children ?? "CSV"}
  </Action>
);

export function Segmented<T extends string>(props: {
  label: string;
  options: readonly T[];
  value: T | null;
  onChange(value: NoInfer<T>): void;
}): VNode {
  return (
    <span class="segmented" role="group" aria-label={props.label}>
      {props.options.map((option) => (
        <button
          key={option}
          data-option={option}
          aria-pressed={option === props.value}
          onClick={() => props.onChange(option)}
        >
          {option}
        </button>
      ))}
    </span>
  );
}

export function Select(props: {
  label: string;
  options: readonly string[];
  value: string;
  disabled?: boolean;
  onChange(value: string): unknown;
}): VNode {
  // What was picked stays on show until the command is done; after a refusal the true value comes back.
  const [picked, setPicked] = useState<string | null>(null);
  const pick = (value: string): void => {
    setPicked(value);
    Promise.resolve(props.onChange(value)).then(() => setPicked(null));
  };
  return (
    <select
      aria-label={props.label}
      title={`${props.label}: ${props.value}`}
      disabled={props.disabled}
      value={picked ?? props.value}
      onChange={(event) => pick(event.currentTarget.value)}
    >
      {props.options.map((option) => (
        <option key={option} value={option}>
          {option}
        </option>
      ))}
    </select>
  );
}

/** Like `Select`, it shows what was ticked until the command is done, and then the true state. */
export function Check(props: { checked: boolean; onChange(checked: boolean): unknown; children: Children }): VNode {
  const [ticked, setTicked] = useState<{ checked: boolean } | null>(null);
  const tick = (checked: boolean): void => {
    const mine = { checked };
    setTicked(mine);
    Promise.resolve(props.onChange(checked)).then(() => setTicked((now) => (now === mine ? null : now)));
  };
  return (
    <label class="check">
      <input
        type="checkbox"
        checked={ticked?.checked ?? props.checked}
        onChange={(event) => tick(event.currentTarget.checked)}
      />
      {props.children}
    </label>
  );
}
