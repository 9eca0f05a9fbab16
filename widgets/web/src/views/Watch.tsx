// Plays the kept steps by moving the scrubber, in real time or in slow motion.
import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { useApp, useStatus } from "../app";
import { Select } from "../parts";

const SPEEDS: Record<string, number> = { "1×": 1, "0.25×": 0.25, "0.1×": 0.1 };
const TICK_MS = 30;

export function Watch(props: { first: number; last: number }): VNode {
  const [{ send }, status] = [useApp(), useStatus()];
  const [speed, setSpeed] = useState("1×");
  const [on, setOn] = useState(false);
  const latest = useRef({ ...props, ...status });
  latest.current = { ...props, ...status };
  useEffect(() => {
    let stopped = !on;
    const run = async (): Promise<void> => {
      const { first, last, moment, step_dt } = latest.current;
      const [from, began] = [moment.kind !== "live" && moment.step < last ? moment.step : first, performance.now()];
      for (let step = from; !stopped;) {
        const { error } = await send("scrub", { step }, "watch");
        await new Promise((resolve) => setTimeout(resolve, TICK_MS));
        // Whoever else moves the scrubber or plays the run takes over.
        const { moment: shown, last } = latest.current;
        if (error || step >= last || shown.kind !== "stored" || shown.step !== step) break;
        step = Math.min(from + Math.floor(((performance.now() - began) / 1e3 / step_dt) * SPEEDS[speed]), last);
      }
      if (!stopped) setOn(false);
    };
    run();
    return () => (stopped = true);
  }, [on, speed]);
  return (
    <>
      <button class="play" title="Play the kept steps from the scrubber" onClick={() => setOn(!on)}>
        {on ? "Stop" : "Watch"}
      </button>
      <Select label="Speed of watching" options={Object.keys(SPEEDS)} value={speed} onChange={setSpeed} />
    </>
  );
}
