// The assets whose shapes differ from env to env. They cannot be instanced, so each env has meshes of its own.

import * as THREE from "three";
import { type Geometry, poseMatrix, type Shape, solid } from "./shapes";

type Solid = THREE.Mesh<THREE.BufferGeometry, THREE.MeshLambertMaterial>;

interface Included {
  name: string;
  geometry: Geometry;
  firstBody: number;
  paint(shape: Shape): THREE.Color;
}

/** A shape's size, pose, colour and mesh. */
const ROW = 14;
const UNMOVED = [0, 0, 0, 0, 0, 0, 1];

export class OwnShapes extends THREE.Group {
  private assets: Included[] = [];

  include(name: string, geometry: Geometry, firstBody: number, paint: Included["paint"]): void {
    this.assets.push({ name, geometry, firstBody, paint });
  }

  /** `shown` are indices among the frame's envs, and `bodyPose` gives the pose of a body in one of those. */
  show(
    rows: Record<string, Float32Array>,
    shown: number[],
    bodyPose: (env: number, body: number) => THREE.Matrix4,
    faded: THREE.Color,
  ): void {
    let used = 0;
    shown.forEach((env, slot) => {
      for (const { name, geometry, firstBody, paint } of this.assets.filter(({ name }) => Object.hasOwn(rows, name)))
        geometry.assets[name].collision.forEach((usual, index, { length }) => {
          const row = [...rows[name].subarray(ROW * (env * length + index), ROW * (env * length + index + 1))];
          const [size, color] = [row.slice(0, 3), row.slice(10, 13)] as Shape["size"][];
          const shape = { ...usual, size, color, mesh: row[13] < 0 ? null : row[13], pose: UNMOVED };
          if (usual.mesh !== null && !geometry.meshes[shape.mesh ?? -1]) return;
          const mesh = this.solid(used++, shape, geometry);
          mesh.matrix.multiplyMatrices(bodyPose(env, firstBody + shape.body), poseMatrix(row, 3));
          mesh.material.color = env ? faded : paint(shape);
          Object.assign(mesh, { visible: true, matrixWorldNeedsUpdate: true }).userData.slot = slot;
        });
    });
    this.children.slice(used).forEach((mesh) => (mesh.visible = false));
  }

  /** The child at `index`, made anew only if it has another form. */
  private solid(index: number, shape: Shape, geometry: Geometry): Solid {
    if (index === this.children.length) {
      const made = new THREE.Mesh(undefined, new THREE.MeshLambertMaterial());
      this.add(Object.assign(made, { castShadow: true, matrixAutoUpdate: false }));
    }
    const [mesh, form] = [this.children[index] as Solid, `${shape.kind} ${shape.size} ${shape.mesh}`];
    if (mesh.userData.form !== form) {
      mesh.geometry.dispose();
      [mesh.geometry, mesh.userData.form] = [solid(shape, geometry), form];
      Object.assign(mesh.material, { flatShading: shape.mesh !== null, needsUpdate: true });
    }
    return mesh;
  }

  /** Around those of the selected env. */
  bounds(): THREE.Box3 {
    const own = this.children.filter((mesh) => mesh.visible && !mesh.userData.slot);
    return own.reduce((box, mesh) => box.expandByObject(mesh), new THREE.Box3());
  }

  empty(): void {
    for (const mesh of this.children as Solid[]) [mesh.geometry, mesh.material].forEach((part) => part.dispose());
    this.clear().assets = [];
  }
}
