// A bar for each foot, which is filled while the foot is down.

import type { VNode } from "preact";
import type { Numbers } from "../app";
import { count } from "../format";
import { termColor } from "../theme";

/** One rectangle for each stance. */
function stances(down: Numbers): string {
  let path = "";
  down.forEach((now, k) => {
    if (now && !down[k - 1]) path += `M${k} 0v1`;
    if (now && !down[k + 1]) path += `H${k + 1}V0z`;
  });
  return path;
}

export function Footfalls(props: {
  steps: Numbers;
  feet: string[];
  down: Numbers[];
  cursor?: number;
  onPick(step: number): void;
}): VNode {
  const { steps, cursor } = props;
  const at = cursor === undefined ? -1 : steps.indexOf(cursor);
  const pick = (event: MouseEvent): void => {
    const { left, width } = (event.currentTarget as Element).getBoundingClientRect();
    props.onPick(steps[Math.min(Math.floor(((event.clientX - left) / width) * steps.length), steps.length - 1)]);
  };
  return (
    <div class="footfalls" data-name="footfalls">
      {props.feet.map((foot, k) => (
        <>
          <span class="term" title={foot}>
            {foot}
          </span>
          <svg viewBox={`0 0 ${steps.length} 1`} preserveAspectRatio="none" data-foot={foot} onClick={pick}>
            <path d={stances(props.down[k])} fill={termColor(k)} />
            {at >= 0 && <rect x={at} width="1" height="1" fill="currentColor" />}
          </svg>
        </>
      ))}
      <span class="muted">step</span>
      <span class="muted ends">
        <span>{count(steps[0])}</span>
        <span>{count(steps.at(-1)!)}</span>
      </span>
    </div>
  );
}
