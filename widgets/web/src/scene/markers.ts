// Arrows and targets over the robot.

import * as THREE from "three";

export const MARKER_COLORS = { command: "#16a874", velocity: "#f97316", contact: "#e5484d", goal: "#a06be8" };
const UP = new THREE.Vector3(0, 1, 0);
const VERTICAL = new THREE.Vector3(0, 0, 1);
const SHAFT = new THREE.CylinderGeometry(1, 1, 1, 8).translate(0, 0.5, 0);
const HEAD = new THREE.ConeGeometry(2.6, 1, 12).translate(0, 0.5, 0);

/** On a log scale: 1,000 N is as long as the robot's radius, `size`. */
export const forceArrow = (force: THREE.Vector3, size: number): THREE.Vector3 =>
  force.setLength((size * Math.log10(1 + force.length())) / 3);

export class Markers extends THREE.Group {
  private readonly materials = new Map<string, THREE.Material>();

  constructor(private readonly look: THREE.MeshBasicMaterialParameters = {}) {
    super();
  }

  /** `tip` is the length of its head. */
  arrow(from: THREE.Vector3, vector: THREE.Vector3, radius: number, color: string, tip?: number): void {
    const length = vector.length();
    if (!(length > radius && length < Infinity)) return;
    if (!this.materials.has(color)) this.materials.set(color, new THREE.MeshBasicMaterial({ ...this.look, color }));
    const [shaft, head] = [SHAFT, HEAD].map((part) => new THREE.Mesh(part, this.materials.get(color)));
    tip ??= Math.min(7 * radius, length / 2);
    head.visible = tip > 0;
    shaft.scale.set(radius, length - tip, radius);
    head.scale.set(radius, tip, radius);
    head.position.y = length - tip;
    const arrow = new THREE.Group().add(shaft, head);
    arrow.position.copy(from);
    arrow.quaternion.setFromUnitVectors(UP, vector.clone().normalize());
    this.add(arrow);
  }

  /** A level arc around `centre`, as long as the angle that is turned in a second. */
  turn(centre: THREE.Vector3, heading: number, rate: number, reach: number, radius: number, color: string): void {
    if (!Number.isFinite(rate)) return;
    const angle = THREE.MathUtils.clamp(rate, -5, 5);
    const pieces = Math.max(Math.floor((Math.abs(angle) * reach) / (7 * radius)), 1);
    const at = (piece: number): THREE.Vector3 =>
      new THREE.Vector3(reach, 0, 0).applyAxisAngle(VERTICAL, heading + (angle * piece) / pieces).add(centre);
    for (let piece = 0; piece < pieces; piece++) {
      const along = at(piece + 1).sub(at(piece));
      this.arrow(at(piece), along, radius, color, piece < pieces - 1 ? 0 : Math.min(7 * radius, along.length()));
    }
  }

  /** The x, y and z axes of a pose, in red, green and blue. */
  frame(pose: number[], size: number): void {
    const [origin, turn] = [new THREE.Vector3().fromArray(pose), new THREE.Quaternion().fromArray(pose, 3)];
    ["#e5484d", "#16a874", "#3b82f6"].forEach((color, axis) =>
      this.arrow(origin, new THREE.Vector3().setComponent(axis, size).applyQuaternion(turn), size / 25, color),
    );
  }
}
