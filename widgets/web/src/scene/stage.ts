// The 3D picture. It is drawn only when a frame arrives or the camera moves.

import * as THREE from "three";
import { OrbitControls } from "three/addons/controls/OrbitControls.js";
import { ACCENT } from "../theme";
import { terrain } from "./ground";
import { forceArrow, MARKER_COLORS, Markers } from "./markers";
import { OwnShapes } from "./own";
import { type Marks, SensorMarks } from "./sensors";
import { type Asset, type Geometry, grid, poseMatrix, type Shape, solid } from "./shapes";

export interface Poses {
  envs: number[];
  /** (envs, bodies, 7) */
  poses: Float32Array;
  /** For each asset whose shapes differ by env. */
  own_shapes: Record<string, Float32Array>;
  marks: Marks | null;
  /** (contacts, position and force) */
  contacts: Float32Array;
  arrows: ["command" | "velocity" | "goal", number[]][];
  /** The rate of turning and the heading that it starts from, in radians. */
  turns: ["command" | "velocity", number, number][];
  targets: number[][];
}

interface Look {
  dark: boolean;
  follow: boolean;
  forces: boolean;
  /** A colour for each env. With them all envs are drawn, however near. */
  tints?: string[];
}

const MAX_ENVS = 25;
let software: boolean | undefined;

/** Without a graphics card, smooth edges and shadows would take the processor from the simulation. */
export function inSoftware(): boolean {
  if (software !== undefined) return software;
  const gl = document.createElement("canvas").getContext("webgl2");
  const name = gl?.getParameter(gl.getExtension("WEBGL_debug_renderer_info")?.UNMASKED_RENDERER_WEBGL ?? gl.RENDERER);
  gl?.getExtension("WEBGL_lose_context")?.loseContext();
  return (software = /swiftshader|llvmpipe|software/i.test(name ?? ""));
}

/** A file's visual shapes and every object have their own colours. A robot's collision shapes have one. */
function colorOf(shape: Shape, asset: Asset, first: boolean, dark: boolean): THREE.Color {
  const painted = shape.color.some((share) => share !== 0.5) && (asset.is_object || !!asset.per_env || !first);
  if (!painted && !asset.visual.includes(shape)) return new THREE.Color(first ? ACCENT : "#f97316");
  const color = new THREE.Color().setRGB(...shape.color, THREE.SRGBColorSpace);
  return dark ? color.lerp(new THREE.Color("#ffffff"), asset.visual.length ? 0.15 : 0.03) : color; // or black vanishes
}

export class Stage {
  private readonly plain = inSoftware();
  private readonly renderer = new THREE.WebGLRenderer({ antialias: !this.plain });
  private readonly scene = new THREE.Scene();
  private readonly camera = new THREE.PerspectiveCamera(35, 1, 0.02, 400);
  private readonly sun = new THREE.DirectionalLight("#ffffff", 1.9);
  private readonly robots = new THREE.Group();
  private readonly ground = new THREE.Group();
  private readonly markers = new Markers();
  private readonly own = new OwnShapes();
  private readonly sensors = new SensorMarks();
  private readonly orbit: OrbitControls;
  private readonly sizes: ResizeObserver;
  private parts: { mesh: THREE.InstancedMesh; body: number; color: THREE.Color }[] = [];
  private bodies = 0;
  private envs: number[] = [];
  /** The robot's radius, which sets the scale of the camera and the arrows; 0 until it has been seen. */
  private size = 0;
  private root = new THREE.Vector3();
  private flat = false;
  private scheduled = 0;

  constructor(box: HTMLElement, onPick: (env: number) => void) {
    const canvas = this.renderer.domElement;
    box.append(canvas);
    this.renderer.setPixelRatio(this.plain ? 1 : Math.min(devicePixelRatio, 2));
    this.renderer.shadowMap.enabled = this.sun.castShadow = !this.plain;
    this.sun.shadow.mapSize.set(2048, 2048);
    const sky = new THREE.HemisphereLight("#ffffff", "#7d8796", 1.7);
    sky.position.set(0, 0, 1);
    this.scene.add(sky, this.sun, this.sun.target, this.robots, this.own, this.ground, this.markers, this.sensors);
    this.camera.up.set(0, 0, 1);
    this.orbit = new OrbitControls(this.camera, canvas);
    this.orbit.addEventListener("change", () => this.redraw());
    this.sizes = new ResizeObserver(() => {
      this.renderer.setSize(box.clientWidth, box.clientHeight);
      this.camera.aspect = box.clientWidth / box.clientHeight;
      this.camera.updateProjectionMatrix();
      this.redraw();
    });
    this.sizes.observe(box);
    let down = new THREE.Vector2();
    canvas.addEventListener("pointerdown", (event) => (down = new THREE.Vector2(event.offsetX, event.offsetY)));
    canvas.addEventListener("click", (event) => {
      const env = down.distanceTo({ x: event.offsetX, y: event.offsetY }) < 4 ? this.envAt(down) : undefined;
      if (env !== undefined) onPick(env);
    });
  }

  private envAt(pixel: THREE.Vector2): number | undefined {
    const [ray, { clientWidth, clientHeight }] = [new THREE.Raycaster(), this.renderer.domElement];
    ray.setFromCamera(
      new THREE.Vector2((2 * pixel.x) / clientWidth - 1, 1 - (2 * pixel.y) / clientHeight),
      this.camera,
    );
    this.parts.forEach(({ mesh }) => mesh.computeBoundingSphere());
    const [hit] = ray.intersectObjects([...this.robots.children, ...this.own.children.filter((mesh) => mesh.visible)]);
    return this.envs[hit?.instanceId ?? hit?.object.userData.slot ?? -1];
  }

  private empty(): void {
    this.own.empty();
    for (const child of [...this.robots.children, ...this.ground.children] as THREE.Mesh[]) {
      child.geometry.dispose();
      (child.material as THREE.Material).dispose();
      child.removeFromParent();
    }
  }

  build(geometry: Geometry, collision: boolean, dark: boolean): void {
    this.empty();
    [this.parts, this.bodies] = [[], 0];
    for (const [name, asset] of Object.entries(geometry.assets)) {
      const [own, first] = [!collision && asset.visual.length > 0, !this.bodies];
      const few = asset.visual.length < (asset.bodies.length - (asset.frames ?? 0)) / 2;
      // A body that has nothing else to show is drawn by its collision shapes.
      const bare = asset.collision.filter(
        (shape) => !own || (few && !asset.visual.some((other) => other.body === shape.body)),
      );
      const paint = (shape: Shape): THREE.Color => colorOf(shape, asset, first, dark);
      if (asset.per_env) this.own.include(name, geometry, this.bodies, paint);
      for (const shape of asset.per_env ? [] : [...(own ? asset.visual : []), ...bare]) {
        const mesh = new THREE.InstancedMesh(
          solid(shape, geometry),
          new THREE.MeshLambertMaterial({ flatShading: shape.mesh !== null }),
          MAX_ENVS,
        );
        Object.assign(mesh, { castShadow: true, frustumCulled: false, count: 0 });
        this.parts.push({ mesh, body: this.bodies + shape.body, color: paint(shape) });
        this.robots.add(mesh);
      }
      this.bodies += asset.bodies.length;
    }
    this.buildGround(geometry, dark);
  }

  private buildGround(geometry: Geometry, dark: boolean): void {
    const [sky, lines, soil] = dark ? ["#12161c", "#343c49", "#39414e"] : ["#eef1f6", "#c3cbd7", "#c9cfd9"];
    this.scene.background = new THREE.Color(sky);
    this.scene.fog = new THREE.Fog(sky, 10, 40);
    const tiles = terrain(geometry, soil);
    this.flat = !tiles.length;
    tiles.forEach((mesh) => this.ground.add(mesh));
    if (this.flat) this.ground.add(new THREE.LineSegments(grid(), new THREE.LineBasicMaterial({ color: lines })));
    if (geometry.floor && this.flat && !this.plain)
      this.ground.add(
        new THREE.Mesh(
          new THREE.PlaneGeometry(100, 100),
          new THREE.ShadowMaterial({ opacity: 0.22, depthWrite: false }),
        ),
      );
    this.ground.children.forEach((child) => (child.receiveShadow = true));
  }

  /** Frame the robot anew with the next poses. */
  refit(): void {
    this.size = 0;
  }

  show(frame: Poses, look: Look): void {
    if (frame.poses.length !== frame.envs.length * this.bodies * 7) return; // of a task whose shapes are on their way
    const faded = new THREE.Color(look.dark ? "#4a5463" : "#c5ccd7");
    const rootOf = (k: number): THREE.Vector3 => new THREE.Vector3().fromArray(frame.poses, 7 * k * this.bodies);
    const root = rootOf(0);
    // Envs do not collide, so a neighbour may run right through the selected robot. It is left out meanwhile.
    const shown = [...frame.envs.keys()].filter(
      (k) => !k || look.tints || rootOf(k).distanceTo(root) > 1.5 * this.size,
    );
    for (const { mesh, body, color } of this.parts) {
      mesh.count = shown.length;
      shown.forEach((k, slot) => {
        mesh.setMatrixAt(slot, poseMatrix(frame.poses, 7 * (k * this.bodies + body)));
        mesh.setColorAt(slot, look.tints ? new THREE.Color(look.tints[k]) : k ? faded : color);
      });
      mesh.instanceMatrix.needsUpdate = mesh.instanceColor!.needsUpdate = true;
    }
    this.own.show(frame.own_shapes, shown, (k, body) => poseMatrix(frame.poses, 7 * (k * this.bodies + body)), faded);
    if (Number.isFinite(root.length())) this.aim(frame, root, look.follow);
    this.envs = shown.map((k) => frame.envs[k]);
    this.mark(frame, root, look.forces);
    this.sensors.show(frame.marks, this.size);
    this.redraw();
  }

  /** Two runs of one env. `apart` moves the second aside, so that neither hides the other. */
  showPair(poses: Float32Array, own_shapes: Poses["own_shapes"], tints: string[], apart: boolean, dark: boolean): void {
    const frame = {
      envs: [0, 1],
      own_shapes,
      marks: null,
      contacts: new Float32Array(),
      arrows: [],
      turns: [],
      targets: [],
    };
    const look = { dark, follow: true, forces: false, tints };
    if (!this.size) this.show({ ...frame, poses }, look);
    const shift = apart ? [1.3 * Math.min(this.size, 1), 0.7 * Math.min(this.size, 1)] : [];
    this.show(
      { ...frame, poses: poses.map((value, k) => value + ((k >= poses.length / 2 && shift[k % 7]) || 0)) },
      look,
    );
  }

  private aim(frame: Poses, root: THREE.Vector3, follow: boolean): void {
    const { target } = this.orbit;
    if (!this.size) {
      const bounds = this.own.bounds().expandByPoint(root);
      for (const { mesh, body } of this.parts) {
        mesh.geometry.computeBoundingBox();
        bounds.union(mesh.geometry.boundingBox!.clone().applyMatrix4(poseMatrix(frame.poses, 7 * body)));
      }
      this.size = Math.max(bounds.getSize(new THREE.Vector3()).length() / 2, 0.05) || 1;
      bounds.getCenter(target);
      this.camera.position
        .copy(target)
        .addScaledVector(new THREE.Vector3(0.45, -0.82, 0.36), Math.min(5.4 * this.size, 2 * this.size + 3.6));
      const reach = 6 * this.size;
      Object.assign(this.sun.shadow.camera, {
        left: -reach,
        right: reach,
        top: reach,
        bottom: -reach,
      }).updateProjectionMatrix();
    } else if (follow || frame.envs[0] !== this.envs[0]) {
      // On flat ground the camera keeps its height, or the picture would bob with every stride.
      const moved = root
        .clone()
        .sub(this.root)
        .multiply({ x: 1, y: 1, z: this.flat ? 0 : 1 });
      [target, this.camera.position].forEach((point) => point.add(moved));
    } else return;
    this.root = root;
    this.orbit.update();
  }

  private mark({ arrows, turns, targets, contacts }: Poses, root: THREE.Vector3, forces: boolean): void {
    const [markers, radius] = [this.markers.clear(), Math.min(this.size, 1) / 55];
    arrows.forEach(([kind, vector], k) =>
      markers.arrow(
        root.clone().setZ(root.z + this.size * (0.55 + 0.09 * k)),
        new THREE.Vector3().fromArray(vector).multiplyScalar(0.5),
        radius,
        MARKER_COLORS[kind],
      ),
    );
    turns.forEach(([kind, rate, heading], k) =>
      markers.turn(
        root.clone().setZ(root.z + this.size * (0.55 + 0.09 * k)),
        heading,
        rate,
        this.size * 0.4,
        radius,
        MARKER_COLORS[kind],
      ),
    );
    targets.forEach((pose) => markers.frame(pose, this.size / 4));
    for (let at = 0; forces && at < contacts.length; at += 6) {
      const force = new THREE.Vector3().fromArray(contacts, at + 3);
      markers.arrow(
        new THREE.Vector3().fromArray(contacts, at),
        forceArrow(force, this.size),
        radius,
        MARKER_COLORS.contact,
      );
    }
  }

  private redraw(): void {
    this.scheduled ||= requestAnimationFrame(() => {
      const { target } = this.orbit;
      const distance = this.camera.position.distanceTo(target);
      this.scheduled = 0;
      this.ground.position.set(this.flat ? Math.round(target.x) : 0, this.flat ? Math.round(target.y) : 0, 0);
      this.sun.target.position.copy(target);
      this.sun.position.copy(target).add({ x: 5, y: -8, z: 14 });
      Object.assign(this.scene.fog ?? {}, { near: 1.5 * distance, far: 4 * distance + 15 });
      this.renderer.render(this.scene, this.camera);
    });
  }

  close(): void {
    cancelAnimationFrame(this.scheduled);
    this.sizes.disconnect();
    this.orbit.dispose();
    this.empty();
    this.sensors.show(null, 0);
    this.renderer.dispose();
    this.renderer.forceContextLoss();
    this.renderer.domElement.remove();
  }
}
