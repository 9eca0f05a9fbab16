// A generated terrain, drawn from the very boxes and height fields that the solver collides with.

import * as THREE from "three";

/** `heights` are indexed [x, y], and reach from the corner `low` to the corner `high`. */
interface HeightField {
  heights: Float32Array;
  shape: [number, number];
  low: number[];
  high: number[];
}

export interface Ground {
  /** `boxes` has six numbers for each: its lowest and its highest corner. */
  tiles?: { boxes: Float32Array; fields: HeightField[] } | null;
  /** Older recordings hold the whole terrain as one height field. */
  field?: { heights: Float32Array; shape: [number, number]; half: [number, number] } | null;
}

/** Of the solid ground below a height field's lowest point, in metres. */
const DEPTH = 0.5;

/** Squares of a metre, in two shades, make the relief and the robot's motion visible. Upright faces are darker. */
function chequered(color: string): THREE.Material {
  const material = new THREE.MeshLambertMaterial({ color, flatShading: true });
  material.onBeforeCompile = (shader) => {
    shader.vertexShader = `varying vec3 spot;\n${shader.vertexShader}`.replace(
      "#include <project_vertex>",
      "#include <project_vertex>\nspot = transformed;",
    );
    shader.fragmentShader = `varying vec3 spot;\n${shader.fragmentShader}`.replace(
      "#include <color_fragment>",
      `float level = abs(normalize(cross(dFdx(spot), dFdy(spot))).z);
      diffuseColor.rgb *= level < 0.1 ? 0.6 : 1.0 - 0.15 * mod(floor(spot.x) + floor(spot.y), 2.0);`,
    );
  };
  return material;
}

function triangles(positions: Float32Array, indices: Uint32Array): THREE.BufferGeometry {
  return new THREE.BufferGeometry()
    .setAttribute("position", new THREE.BufferAttribute(positions, 3))
    .setIndex(new THREE.BufferAttribute(indices, 1));
}

/** Bit k of a corner's number says whether it is at the high end of axis k. */
const BOX_FACES = [
  4, 5, 7, 4, 7, 6, 0, 2, 3, 0, 3, 1, 0, 1, 5, 0, 5, 4, 2, 6, 7, 2, 7, 3, 0, 4, 6, 0, 6, 2, 1, 3, 7, 1, 7, 5,
];

function blocks(boxes: Float32Array): THREE.BufferGeometry {
  const count = boxes.length / 6;
  const positions = Float32Array.from({ length: 24 * count }, (_, k) => {
    const [box, corner, axis] = [Math.floor(k / 24), Math.floor(k / 3) % 8, k % 3];
    return boxes[6 * box + 3 * ((corner >> axis) & 1) + axis];
  });
  const indices = Uint32Array.from({ length: 36 * count }, (_, k) => 8 * Math.floor(k / 36) + BOX_FACES[k % 36]);
  return triangles(positions, indices);
}

/** The samples, and around them a row that hangs straight down and closes the sides. */
function relief({ heights, shape: [nx, ny], low, high }: HeightField): THREE.BufferGeometry {
  const bottom = heights.reduce((a, b) => Math.min(a, b)) - DEPTH;
  const [positions, indices] = [new Float32Array(3 * (nx + 2) * (ny + 2)), new Uint32Array(6 * (nx + 1) * (ny + 1))];
  const { clamp, lerp } = THREE.MathUtils;
  for (let a = -1, at = 0, square = 0; a <= nx; a++)
    for (let b = -1; b <= ny; b++, at++) {
      const [i, j] = [clamp(a, 0, nx - 1), clamp(b, 0, ny - 1)];
      const z = i === a && j === b ? heights[i * ny + j] : bottom;
      positions.set([lerp(low[0], high[0], i / (nx - 1)), lerp(low[1], high[1], j / (ny - 1)), z], 3 * at);
      // MuJoCo cuts each square along the diagonal from its first corner to its last.
      if (a < nx && b < ny) indices.set([at, at + ny + 2, at + ny + 3, at, at + ny + 3, at + 1], 6 * square++);
    }
  return triangles(positions, indices);
}

/** None if the ground is not a generated one. Each height field is a mesh, so that those out of sight cost nothing. */
export function terrain({ tiles, field }: Ground, color: string): THREE.Mesh[] {
  const shapes = tiles ? [blocks(tiles.boxes), ...tiles.fields.map(relief)] : [];
  if (field) shapes.push(relief({ ...field, low: field.half.map((edge) => -edge), high: field.half }));
  const material = chequered(color);
  return shapes.map((shape) => new THREE.Mesh(shape, material));
}
