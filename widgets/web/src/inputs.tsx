// Fields and sliders. They report only what a person does, and never a value that they were given.

import { createContext, type VNode } from "preact";
import { useContext, useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { num } from "./format";
import { newGesture } from "./gesture";

/** Where a field tells why it did not send what was typed. */
export const Refusal = createContext<(text: string) => void>(() => {});

/** Shows the true value, except while it is being typed in. Enter or leaving the field sends it; Escape does not. */
export function NumberField(props: {
  label: string;
  value: number;
  whole?: boolean;
  onChange(value: number): unknown;
}): VNode {
  const refuse = useContext(Refusal);
  const [draft, setDraft] = useState<{ text: string; sent: boolean } | null>(null);
  // A new true value would undo a selection, and what is typed next would be added to it instead of replacing it.
  const input = useRef<HTMLInputElement>(null);
  const before = input.current;
  const selected = !draft && before?.matches(":focus") && before.selectionEnd! > before.selectionStart!;
  const shown = before?.value;
  useLayoutEffect(() => void (selected && before?.value !== shown && before?.select()));
  const commit = async (text: string): Promise<void> => {
    if (!draft || draft.sent) return;
    const value = text.trim() ? Number(text.replace("−", "-")) : NaN;
    if (props.whole ? Number.isInteger(value) : Number.isFinite(value)) {
      setDraft({ text, sent: true });
      await props.onChange(value);
    } else refuse(`${props.label} must be a ${props.whole ? "whole" : "finite"} number, got '${text}'.`);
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
      ref={input}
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
  onChange(value: number, gesture: string): Promise<unknown>;
}): VNode {
  const [held, setHeld] = useState<{ value: number } | null>(null);
  // A gesture lasts from the press of the pointer or a key until its release.
  const gesture = useRef<string | null>(null);
  const [begin, end] = [() => (gesture.current = newGesture()), () => (gesture.current = null)];
  const move = (value: number): void => {
    const mine = { value };
    setHeld(mine);
    props.onChange(value, gesture.current ?? newGesture()).then(() => setHeld((now) => (now === mine ? null : now)));
  };
  const zero = useId();
  return (
    <>
      <input
        type="range"
        list={props.min < 0 ? zero : undefined}
        title={`${num(props.min)} to ${num(props.max)}`}
        aria-label={props.label}
        min={props.min}
        max={props.max}
        step={props.step ?? Number(((props.max - props.min) / 200).toPrecision(6))}
        value={held?.value ?? props.value}
        onPointerDown={begin}
        onKeyDown={(event) => event.repeat || begin()}
        onKeyUp={end}
        onBlur={end}
        onInput={(event) => move(event.currentTarget.valueAsNumber)}
      />
      <datalist id={zero}>
        <option value="0" />
      </datalist>
    </>
  );
}

/** About four times the weight, as a round number, so that zero is one of the slider's notches. */
const reachFor = (weight: number): number => Number((4 * Math.abs(weight)).toPrecision(1));

/** A slider for feeling around, and a field with the exact value. The range fits any value that the slider did not set. */
export function Weight(props: {
  term: string;
  value: number;
  onChange(value: number, gesture?: string): Promise<unknown>;
}): VNode {
  // A weight of zero has no scale of its own, so it gets that of the first weight that had one.
  const range = useRef({ first: 0, reach: 0, slidTo: new Set<number>() }).current;
  range.first ||= reachFor(props.value);
  if (!range.slidTo.has(props.value)) {
    range.reach = reachFor(props.value) || range.first || 1;
    range.slidTo = new Set([props.value]);
  }
  const slide = (value: number, gesture: string): Promise<unknown> => {
    range.first ||= range.reach;
    range.slidTo.add(value);
    return props.onChange(value, gesture);
  };
  const type = (value: number): Promise<unknown> => {
    range.slidTo.delete(value);
    return props.onChange(value);
  };
  return (
    <span class="group weight">
      <Slider
        label={`Slide the weight of ${props.term}`}
        min={-range.reach}
        max={range.reach}
        value={props.value}
        onChange={slide}
      />
      <NumberField label={`The weight of ${props.term}`} value={props.value} onChange={type} />
    </span>
  );
}
