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

export const Empty = (props: { children: Children }): VNode => <p class="empty">{props.children}</p>;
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

export const Download = (props: { name: string; children?: Children }): VNode => (
  <Action command="download" args={{ name: props.name }} title={`Download ${props.name}`}>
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

export const Check = (props: { checked: boolean; onChange(checked: boolean): void; children: Children }): VNode => (
  <label class="check">
    <input type="checkbox" checked={props.checked} onChange={(event) => props.onChange(event.currentTarget.checked)} />
    {props.children}
  </label>
);

/** Shows the true value, except while it is being typed in. Enter or leaving the field sends it; Escape does not. */
export function NumberField(props: {
  label: string;
  value: number;
  whole?: boolean;
  onChange(value: number): unknown;
}): VNode {
  const { say } = useApp();
  const [draft, setDraft] = useState<{ text: string; sent: boolean } | null>(null);
  const commit = async (text: string): Promise<void> => {
    if (!draft || draft.sent) return;
    const value = text.trim() ? Number(text.replace("−", "-")) : NaN;
    if (props.whole ? Number.isInteger(value) : Number.isFinite(value)) {
      setDraft({ text, sent: true });
      await props.onChange(value);
    } else say(`${props.label} must be a ${props.whole ? "whole" : "finite"} number, got '${text}'.`, true);
    setDraft((now) => (now?.text === text ? null : now));
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    const step = props.whole ? { ArrowUp: 1, ArrowDown: -1 }[event.key] : undefined;
    if (event.key === "Enter") commit((event.currentTarget as HTMLInputElement).value);
    else if (event.key === "Escape") setDraft(null);
    else if (step && !draft) props.onChange(props.value + step);
  };
  return (
    <input
      class="number"
      inputMode="decimal"
      aria-label={props.label}
      value={draft?.text ?? (props.whole ? String(props.value) : num(props.value, 5))}
      onInput={(event) => setDraft({ text: event.currentTarget.value, sent: false })}
      onBlur={(event) => commit(event.currentTarget.value)}
      onKeyDown={onKeyDown}
    />
  );
}

/** Follows the true value, except from the start of a drag until its last command is done. */
export function Slider(props: {
  label: string;
  min: number;
  max: number;
  step?: number;
  value: number;
  onChange(value: number): Promise<unknown>;
}): VNode {
  const [held, setHeld] = useState<number | null>(null);
  const move = (value: number): void => {
    setHeld(value);
    props.onChange(value).then(() => setHeld((now) => (now === value ? null : now)));
  };
  return (
    <input
      type="range"
      list={props.min < 0 ? "zero" : undefined}
      title={`${num(props.min)} to ${num(props.max)}`}
      aria-label={props.label}
      min={props.min}
      max={props.max}
      step={props.step ?? Number(((props.max - props.min) / 200).toPrecision(6))}
      value={held ?? props.value}
      onInput={(event) => move(event.currentTarget.valueAsNumber)}
    />
  );
}

export type Row = Record<string, string | number | null>;

/** A report's rows, as Python's `Report.rows` gives them. */
export function ReportTable(props: { name: string; rows: Row[]; failed?(row: Row): boolean }): VNode {
  const keys = Object.keys(props.rows[0] ?? {}).filter((key) => props.rows.some((row) => row[key] !== null));
  const kind = (key: string): string => (props.rows.some((row) => typeof row[key] === "number") ? "right" : "");
  return (
    <div class="scroll">
      <table class="loose" data-name={props.name}>
        <thead>
          <tr>
            {keys.map((key) => (
              <th class={kind(key)}>{key}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {props.rows.map((row) => (
            <tr class={props.failed?.(row) ? "failed" : ""}>
              {keys.map((key) => (
                <td class={kind(key)}>{typeof row[key] === "number" ? num(row[key], 3) : row[key]}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
