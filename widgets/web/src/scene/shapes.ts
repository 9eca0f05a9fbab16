// Python's description of a scene as three.js geometry. Both have z up.

import * as THREE from "three";
import type { Ground } from "./ground";

export interface Shape {
  body: number;
  kind: string;
  mesh: number | null;
  size: [number, number, number];
  pose: number[];
  color: [number, number, number];
}

/** The optional fields are missing from recordings of release 1. */
export interface Asset {
  bodies: string[];
  /** How many of the last `bodies` are frames. */
  frames?: number;
  is_object?: boolean;
  collision: Shape[];
  visual: Shape[];
  /** If it has this, each frame brings its shapes. */
  per_env?: object;
}

export interface Geometry extends Ground {
  sensors?: Record<string, { kind: string }>;
  assets: Record<string, Asset>;
  meshes: { vertices: Float32Array; indices: Int32Array }[];
  floor: boolean;
}

const UNIT = new THREE.Vector3(1, 1, 1);

export function poseMatrix(pose: ArrayLike<number>, at = 0): THREE.Matrix4 {
  return new THREE.Matrix4().compose(
    new THREE.Vector3().fromArray(pose, at),
    new THREE.Quaternion().fromArray(pose as number[], at + 3),
    UNIT,
  );
}

function outline({ kind, mesh, size: [x, y, z] }: Shape, geometry: Geometry): THREE.BufferGeometry {
  if (mesh !== null) {
    const { vertices, indices } = geometry.meshes[mesh];
    const made = new THREE.BufferGeometry().setAttribute("position", new THREE.BufferAttribute(vertices.slice(), 3));
    return made.setIndex(new THREE.BufferAttribute(new Uint32Array(indices), 1)).scale(x, y, z);
  }
  if (kind === "box") return new THREE.BoxGeometry(2 * x, 2 * y, 2 * z);
  if (kind === "sphere") return new THREE.SphereGeometry(x, 20, 14);
  if (kind === "ellipsoid") return new THREE.SphereGeometry(1, 20, 14).scale(x, y, z);
  const along =
    kind === "capsule"
      ? new THREE.CapsuleGeometry(x, 2 * y, 4, 12)
      : new THREE.CylinderGeometry(kind === "cone" ? 0 : x, x, 2 * y, 20);
  return along.rotateX(Math.PI / 2);
}

/** A shape in the frame of its body. */
export const solid = (shape: Shape, geometry: Geometry): THREE.BufferGeometry =>
  outline(shape, geometry).applyMatrix4(poseMatrix(shape.pose));

/** Lines a metre apart, in pieces a metre long: fog on a long line comes out wrong in software. */
export function grid(reach = 24): THREE.BufferGeometry {
  const points = [];
  for (let a = -reach; a <= reach; a++)
    for (let b = -reach; b < reach; b++) points.push(a, b, 0, a, b + 1, 0, b, a, 0, b + 1, a, 0);
  return new THREE.BufferGeometry().setAttribute("position", new THREE.Float32BufferAttribute(points, 3));
}
