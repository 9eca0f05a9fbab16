// A 3D stage that lives for as long as its component does.

import type { RefObject } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { Stage } from "./stage";

/** The stage draws into the element that is given `box` as its ref. It is null until then, and without WebGL. */
export function useStage(onPick: (env: number) => void = () => {}): {
  box: RefObject<HTMLDivElement | null>;
  stage: Stage | null;
  noWebGL: boolean;
} {
  const box = useRef<HTMLDivElement>(null);
  const [stage, setStage] = useState<Stage | null>(null);
  const [noWebGL, setNoWebGL] = useState(false);
  useEffect(() => {
    try {
      const made = new Stage(box.current!, onPick);
      setStage(made);
      return () => made.close();
    } catch {
      setNoWebGL(true);
    }
  }, []);
  return { box, stage, noWebGL };
}
