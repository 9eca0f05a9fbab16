// Plays the kept steps by moving the scrubber, in real time or in slow motion.
import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { useApp, useKept, useStatus } from "../../app";
import { Select } from "../../parts";

const SPEEDS: Record<string, number> = { "1×": 1, "0.25×": 0.25, "0.1×": 0.1 };
const TICK_MS = 30;

export function Watch(props: { first: number; last: number }): VNode {
  const [{ send }, status] = [useApp(), useStatus()];
  const [speed, setSpeed] = useKept("speed of watching", "1×");
  // While watching, the last step to show.
  const [until, setUntil] = useState<number | null>(null);
  const start = useRef<number | null>(null);
  const on = until !== null;
  // At the end of an episode, which is where a click on one leads, it is that episode that plays.
  const begin = (): void => {
    const { kind, step, episode_start } = status.moment;
    const episode = episode_start !== null && episode_start < step && step > props.first;
    start.current = episode
      ? Math.max(episode_start, props.first)
      : kind === "live" || step >= props.last
        ? props.first
        : step;
    setUntil(episode ? step : Infinity);
  };
  const latest = useRef({ ...props, ...status });
  latest.current = { ...props, ...status };
  useEffect(() => {
    let stopped = false;
    const run = async (): Promise<void> => {
      const { moment, step_dt } = latest.current;
      const [from, began] = [start.current ?? moment.step, performance.now()];
      start.current = null; // so that a change of speed goes on from the step on show
      for (let step = from; !stopped;) {
        const { error } = await send("scrub", { step });
        await new Promise((resolve) => setTimeout(resolve, TICK_MS));
        // Whoever else moves the scrubber or plays the run takes over.
        const [shown, last] = [latest.current.moment, Math.min(latest.current.last, until!)];
        if (error || step >= last || shown.kind !== "stored" || shown.step !== step) break;
        step = Math.min(from + Math.floor(((performance.now() - began) / 1e3 / step_dt) * SPEEDS[speed]), last);
      }
      if (!stopped) setUntil(null);
    };
    if (on) run();
    return () => (stopped = true);
  }, [on, speed]);
  return (
    <>
      <button
        class="play"
        title="Play the kept steps from the scrubber, or the episode that ends there"
        onClick={() => (on ? setUntil(null) : begin())}
      >
        {on ? "Stop" : "Watch"}
      </button>
      <Select label="Speed of watching" options={Object.keys(SPEEDS)} value={speed} onChange={setSpeed} />
    </>
  );
}
