// Two policies in one 3D scene, from the same start. The page plays them by itself.

import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import { useApp } from "../app";
import { Legend } from "../charts/Lines";
import { Check, Empty } from "../parts";
import type { Geometry } from "./shapes";
import { inSoftware } from "./stage";
import { useStage } from "./useStage";

export interface PairData {
  names: string[];
  geometry: Geometry;
  own_shapes: Record<string, Float32Array>;
  step_dt: number;
  /** (steps, 2, bodies, 7) */
  poses: Float32Array;
}

export function Pair({ data, colors }: { data: PairData; colors: string[] }): VNode {
  const { dark } = useApp();
  const { box, stage, noWebGL } = useStage();
  const [[step, setStep], [playing, setPlaying]] = [useState(0), useState(true)];
  const [apart, setApart] = useState(true);
  const each = 7 * Object.values(data.geometry.assets).reduce((sum, asset) => sum + asset.bodies.length, 0);
  const steps = data.poses.length / (2 * each);
  const at = Math.min(step, steps - 1);

  useEffect(() => stage?.build(data.geometry, false, dark), [stage, data, dark]);
  // A plain effect would stop the timer a moment late, and that could undo a move of the slider.
  useLayoutEffect(() => {
    if (!playing) return;
    const began = performance.now() - 1000 * data.step_dt * at;
    const advance = (): void => setStep(Math.floor((performance.now() - began) / (1000 * data.step_dt)) % steps);
    const timer = setInterval(advance, inSoftware() ? 100 : 25);
    return () => clearInterval(timer);
  }, [playing, data]);
  const poses = data.poses.slice(2 * each * at, 2 * each * (at + 1));
  useEffect(
    () => stage?.showPair(poses, data.own_shapes, colors, apart && !data.geometry.tiles, dark),
    [stage, data, at, dark, apart, colors.join()],
  );

  return (
    <>
      <div
        class="picture"
        data-name="pair"
        data-roots={[0, each].map((k) => poses.slice(k, k + 3).join(" ")).join(";")}
      >
        <div ref={box} class="fill" />
        {noWebGL && <Empty>This browser has no WebGL, so it cannot draw the scene.</Empty>}
        <div class="over bottom">
          <Legend lines={data.names.map((name, k) => ({ name, color: colors[k] }))} />
        </div>
      </div>
      <div class="group">
        <button onClick={() => setPlaying(!playing)}>{playing ? "Pause both" : "Play both"}</button>
        <input
          type="range"
          aria-label="The time of both"
          max={steps - 1}
          value={at}
          onInput={(event) => (setPlaying(false), setStep(event.currentTarget.valueAsNumber))}
        />
        <span class="against">{(at * data.step_dt).toFixed(2)} s</span>
        {!data.geometry.tiles && (
          <Check checked={apart} onChange={setApart}>
            Apart
          </Check>
        )}
      </div>
    </>
  );
}
