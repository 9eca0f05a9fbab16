// What every component can reach: topics, commands, the theme and the run's status.

import { createContext } from "preact";
import { useContext, useEffect, useReducer, useRef } from "preact/hooks";
import type { Link, Outcome } from "./link";
import { termColor } from "./theme";

export type Mode = "stable" | "eager" | "captured";
export type Numbers = Float32Array | Float64Array;
/** A step or a time, and what was changed there. */
export type Mark = [number, string];

export interface Status {
  title: string;
  tasks: string[];
  device: string;
  num_envs: number;
  step: number;
  step_dt: number;
  selected: number;
  playing: boolean;
  real_time: boolean;
  rate: number;
  error: string | null;
  driver: string | null;
  moment: { kind: "live" | "stored" | "resimulated"; step: number; episode_start: number | null };
  colors: Record<string, number>;
  recording?: boolean;
  policy?: string;
  policies?: string[];
  notices?: string[];
  /** The last edit, if no step has been taken under it yet. */
  pending?: string[];
  bad_resets?: number | null;
}

export interface App {
  link: Link;
  dark: boolean;
  /** What `useKept` holds. */
  kept: Map<string, unknown>;
  send(name: string, args?: object, gesture?: string): Promise<Outcome>;
  say(text: string, isError: boolean): void;
  open(view: string): void;
}

export const AppContext = createContext<App>(null!);
export const useApp = (): App => useContext(AppContext);

/** A topic's data, or why it could not be computed. Python computes it only while some component uses it. */
export function useAnswer<T>(name: string, args?: object): { data?: T; failed?: string } {
  const { link } = useApp();
  const key = args ? `${name} ${JSON.stringify(args)}` : name;
  const [, redraw] = useReducer((count: number, _: void) => count + 1, 0);
  useEffect(() => link.subscribe(key, redraw), [link, key]);
  // The answer to the arguments before bridges the instant until the new one is there.
  const last = useRef<(T & { failed?: string }) | undefined>(undefined);
  last.current = (link.data(key) as typeof last.current) ?? last.current;
  return last.current?.failed === undefined ? { data: last.current } : { failed: last.current.failed };
}

export const useTopic = <T>(name: string, args?: object): T | undefined => useAnswer<T>(name, args).data;

/** Views are mounted only once there is a status. */
export const useStatus = (): Status => useTopic<Status>("status")!;

/** Like `useState`, for a choice or a form that is still there on coming back to its view. Each task has its own. */
export function useKept<T>(name: string, initial: T): [T, (value: T) => void] {
  const [{ kept }, key] = [useApp(), `${useStatus().title}\n${name}`];
  const [, redraw] = useReducer((count: number, _: void) => count + 1, 0);
  return [kept.has(key) ? (kept.get(key) as T) : initial, (value) => (kept.set(key, value), redraw())];
}

/** The past step on show, which charts mark with a line. There is none while the present is shown. */
export function useCursor(): number | undefined {
  const { moment } = useStatus();
  return moment.kind === "live" ? undefined : moment.step;
}

export function useColors(): (term: string) => string {
  const { colors } = useStatus();
  return (term) => termColor(Object.hasOwn(colors, term) ? colors[term] : undefined);
}
