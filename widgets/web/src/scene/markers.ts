// Arrows and targets over the robot.

import * as THREE from "three";

export const MARKER_COLORS = { command: "#16a874", velocity: "#f97316", contact: "#e5484d" };
const UP = new THREE.Vector3(0, 1, 0);
const SHAFT = new THREE.CylinderGeometry(1, 1, 1, 8).translate(0, 0.5, 0);
const HEAD = new THREE.ConeGeometry(2.6, 1, 12).translate(0, 0.5, 0);

export class Markers extends THREE.Group {
  private readonly materials = new Map<string, THREE.Material>();

  arrow(from: THREE.Vector3, vector: THREE.Vector3, radius: number, color: string): void {
    const length = vector.length();
    if (!(length > radius && length < Infinity)) return;
    if (!this.materials.has(color)) this.materials.set(color, new THREE.MeshBasicMaterial({ color }));
    const [shaft, head] = [SHAFT, HEAD].map((part) => new THREE.Mesh(part, this.materials.get(color)));
    const tip = Math.min(7 * radius, length / 2);
    shaft.scale.set(radius, length - tip, radius);
    head.scale.set(radius, tip, radius);
    head.position.y = length - tip;
    const arrow = new THREE.Group().add(shaft, head);
    arrow.position.copy(from);
    arrow.quaternion.setFromUnitVectors(UP, vector.clone().normalize());
    this.add(arrow);
  }

  /** The x, y and z axes of a pose, in red, green and blue. */
  frame(pose: number[], size: number): void {
    const [origin, turn] = [new THREE.Vector3().fromArray(pose), new THREE.Quaternion().fromArray(pose, 3)];
    ["#e5484d", "#16a874", "#3b82f6"].forEach((color, axis) =>
      this.arrow(origin, new THREE.Vector3().setComponent(axis, size).applyQuaternion(turn), size / 25, color),
    );
  }
}
