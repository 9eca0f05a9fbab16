// The 3D view with its switches.

import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { useAnswer, useApp, useKept, useStatus, useTopic } from "../app";
import { Legend } from "../charts/Lines";
import { Check, Empty } from "../parts";
import { Cameras } from "./Cameras";
import { MARKER_COLORS } from "./markers";
import { countsOf, legendOf } from "./sensors";
import type { Geometry } from "./shapes";
import { inSoftware, type Poses } from "./stage";
import { useStage } from "./useStage";

const NEIGHBOURS = 8;

export function Picture(): VNode {
  const { dark, send } = useApp();
  const { moment, title } = useStatus();
  const [on, setOn] = useKept("3D switches", {
    Follow: true,
    Neighbours: true,
    Forces: true,
    Sensors: true,
    Images: true,
    "Collision shapes": false,
  });
  const { data: geometry, failed } = useAnswer<Geometry>("geometry");
  const frame = useTopic<Poses>(inSoftware() ? "scene" : "smooth_scene", {
    neighbours: on.Neighbours ? NEIGHBOURS : 0,
    sensors: on.Sensors,
  });
  const { box, stage, noWebGL } = useStage((env) => send("select", { env }));
  const ready = geometry ? stage : null;

  useEffect(() => ready?.refit(), [ready, geometry, title]);
  useEffect(
    () => ready?.build(geometry!, on["Collision shapes"], dark),
    [ready, geometry, on["Collision shapes"], dark],
  );
  useEffect(
    () => frame && ready?.show(frame, { dark, follow: on.Follow, forces: on.Forces }),
    [ready, geometry, frame, on, dark],
  );

  const [assets, sensors] = [Object.values(geometry?.assets ?? {}), Object.values(geometry?.sensors ?? {})];
  const offered: Partial<typeof on> = {
    Sensors: sensors.length > 0 || assets.some((asset) => asset.frames),
    Images: sensors.some((sensor) => sensor.kind === "camera"),
    "Collision shapes": assets.some((asset) => asset.visual.length),
  };
  const marks = frame?.marks;
  const keys = [
    ...[...new Set(frame?.arrows.map(([kind]) => kind))].map((name) => ({ name, color: MARKER_COLORS[name] })),
    ...(on.Forces && geometry?.floor && moment.kind === "live"
      ? [{ name: "contact force, log scale", color: MARKER_COLORS.contact }]
      : []),
    ...(marks ? legendOf(marks) : []),
  ];
  return (
    <div
      class="picture"
      data-name="picture"
      data-envs={frame?.envs.join(" ")}
      data-root={frame?.poses.slice(0, 3).join(" ")}
      data-turns={frame?.turns.map(([, rate]) => rate.toFixed(2)).join(" ")}
      data-markers={frame && `${frame.arrows.length} ${frame.targets.length} ${frame.contacts.length / 6}`}
      data-sensors={marks ? countsOf(marks) : ""}
    >
      <div ref={box} class="fill" />
      {noWebGL ? (
        <Empty>This browser has no WebGL, so it cannot draw the scene. The other views work without.</Empty>
      ) : (
        !geometry && <Empty>{failed ?? "Loading the robot's shapes."}</Empty>
      )}
      <div class="over upper">
        {(Object.keys(on) as (keyof typeof on)[])
          .filter((name) => offered[name] ?? true)
          .map((name) => (
            <Check checked={on[name]} onChange={(checked) => setOn({ ...on, [name]: checked })}>
              {name}
            </Check>
          ))}
      </div>
      {offered.Images && on.Images && <Cameras />}
      <div class="over bottom">
        <b>Env {frame?.envs[0]}</b>
        <Legend lines={keys} />
        {!!frame?.targets.length && (
          <span class="muted">{marks?.axes.length ? "Large axes" : "Axes"}: the target pose</span>
        )}
        {!!marks?.not_kept.length && (
          <span class="muted" data-name="not-kept">
            Not kept for this step: {marks.not_kept.join(", ")}
          </span>
        )}
        <span class="muted hint">Drag to orbit, click a robot to select it. Grid: 1 m.</span>
      </div>
    </div>
  );
}
