// The selected env's frames and sensors. Axes and lines show through the bodies that they sit in.

import * as THREE from "three";
import { forceArrow, Markers } from "./markers";

/** Flat rows, in the world. */
export interface Marks {
  /** A pose. */
  axes: Float32Array;
  /** Two points. */
  links: Float32Array;
  /** A point, and what an IMU reads there. */
  accelerations: Float32Array;
  /** A body's position, and the force on it from one of a contact sensor's filters. */
  forces: Float32Array;
  points: Float32Array;
  /** The pose of a camera that looks along z with y down, and the tangents of half its view. */
  frusta: Float32Array;
  not_kept: string[];
}

const COLORS = { points: "#a06be8", links: "#d4a106", accelerations: "#e85fb0", forces: "#84b818", frusta: "#0fb5cc" };
const NAMES = {
  points: "ray hits",
  links: "transforms",
  accelerations: "IMU acceleration",
  forces: "filtered force",
  frusta: "camera",
};
const GRAVITY = 9.81;

export const legendOf = (marks: Marks): { name: string; color: string }[] =>
  (Object.keys(NAMES) as (keyof typeof NAMES)[])
    .filter((kind) => marks[kind].length)
    .map((kind) => ({ name: NAMES[kind], color: COLORS[kind] }));

const WIDTHS = { axes: 7, links: 6, accelerations: 6, forces: 6, points: 3, frusta: 9 };
type Kind = keyof typeof WIDTHS;

/** Such as "axes 2, links 1", for tests. */
export const countsOf = (marks: Marks): string =>
  (Object.keys(WIDTHS) as Kind[]).map((kind) => `${kind} ${marks[kind].length / WIDTHS[kind]}`).join(", ");

function rowsOf(marks: Marks, kind: Kind): number[][] {
  const [flat, width] = [marks[kind], WIDTHS[kind]];
  return Array.from({ length: flat.length / width }, (_, k) => [...flat.subarray(width * k, width * (k + 1))]);
}

/** The edges of a pyramid with its tip at the camera, and a gable on the side that is up in the image. */
function frustum(row: number[], reach: number): THREE.Vector3[][] {
  const [tip, turn] = [new THREE.Vector3().fromArray(row), new THREE.Quaternion().fromArray(row, 3)];
  const depth = reach / Math.hypot(row[7], row[8], 1);
  const at = (x: number, y: number): THREE.Vector3 =>
    new THREE.Vector3(x * row[7], y * row[8], 1).multiplyScalar(depth).applyQuaternion(turn).add(tip);
  const corners = [at(-1, -1), at(1, -1), at(1, 1), at(-1, 1)];
  const edges = corners.flatMap((corner, k) => [tip, corners[(k + 1) % 4]].map((other) => [corner, other]));
  return [...edges, [at(-0.4, -1), at(0, -1.5)], [at(0.4, -1), at(0, -1.5)]];
}

export class SensorMarks extends THREE.Group {
  private readonly lines = new Markers({ depthTest: false, transparent: true });
  private readonly points = new THREE.Points(
    undefined,
    new THREE.PointsMaterial({ color: COLORS.points, size: 4, sizeAttenuation: false }),
  );

  constructor() {
    super();
    this.add(this.lines, this.points);
  }

  /** `size` is the robot's radius. */
  show(marks: Marks | null, size: number): void {
    const [lines, scale] = [this.lines.clear(), Math.min(size, 1)];
    this.points.geometry.dispose();
    this.visible = !!marks;
    if (!marks) return;
    const positions = new THREE.BufferAttribute(marks.points, 3);
    this.points.geometry = new THREE.BufferGeometry().setAttribute("position", positions);
    this.points.position.z = scale / 80; // or half of each would be in the ground
    const line = (from: THREE.Vector3, to: THREE.Vector3, color: string): void =>
      lines.arrow(from, to.clone().sub(from), scale / 220, color, 0);
    const point = (row: number[], at: number): THREE.Vector3 => new THREE.Vector3().fromArray(row, at);
    for (const row of rowsOf(marks, "links")) line(point(row, 0), point(row, 3), COLORS.links);
    for (const row of rowsOf(marks, "frusta"))
      for (const [from, to] of frustum(row, scale / 2)) line(from, to, COLORS.frusta);
    for (const row of rowsOf(marks, "accelerations")) {
      // Gravity alone is drawn 0.4 of the robot's radius long, and an impact at most four times that.
      const vector = point(row, 3).clampLength(0, 4 * GRAVITY);
      lines.arrow(point(row, 0), vector.multiplyScalar((0.4 * scale) / GRAVITY), scale / 90, COLORS.accelerations);
    }
    for (const row of rowsOf(marks, "forces"))
      lines.arrow(point(row, 0), forceArrow(point(row, 3), size), scale / 90, COLORS.forces);
    for (const pose of rowsOf(marks, "axes")) lines.frame(pose, scale / 7);
  }
}
