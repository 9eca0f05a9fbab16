// The selected env's camera images, over a corner of the 3D view.

import { Color, SRGBColorSpace } from "three";
import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { useAnswer, useKept } from "../app";
import { num } from "../format";
import { NEUTRAL, termColor } from "../theme";

interface Image {
  type: string;
  width: number;
  height: number;
  /** Depths, the numbers of `labels`, or red + 256 x green + 65,536 x blue. */
  pixels: Float32Array | Int32Array;
  labels: string[] | null;
}

interface Images {
  env: number;
  step: number;
  cameras: { name: string; images: Image[] | null }[];
}

const TITLES: Record<string, string> = {
  rgb: "Colour",
  normals: "Normals",
  depth: "Depth",
  distance_to_image_plane: "Depth",
  distance_to_camera: "Distance",
  semantic_segmentation: "Assets",
  instance_id_segmentation_fast: "Bodies",
};

function labelColor(label: number): number {
  if (!label) return 0;
  const style = (label === 1 ? NEUTRAL : termColor(label - 2)).replace(/ /g, ",");
  const hex = new Color(style).getHex(SRGBColorSpace);
  return (hex >> 16) | (hex & 0xff00) | ((hex & 0xff) << 16);
}

/** The nearest and the farthest. A pixel that sees nothing may hold 0. */
function depthRange({ pixels }: Image): [number, number] {
  let [near, far] = [Infinity, 0];
  for (const depth of pixels)
    if (depth > 0 && depth < Infinity) [near, far] = [Math.min(near, depth), Math.max(far, depth)];
  return [near, far];
}

const isColored = ({ type }: Image): boolean => type === "rgb" || type === "normals";

/** From a pixel's number to its colour. Depths go from white to dark grey on a log scale, and a miss is black. */
function palette(image: Image): (value: number) => number {
  if (isColored(image)) return (value) => value;
  const colors = image.labels?.map((_, label) => labelColor(label));
  if (colors) return (label) => colors[label];
  const [near, far] = depthRange(image);
  const span = Math.log(far / near) || 1;
  return (depth) =>
    depth > 0 && depth < Infinity ? 0x010101 * Math.round(255 - (215 * Math.log(depth / near)) / span) : 0;
}

/** What the pixel under the pointer holds, or else the range of the depths. */
function reading(image: Image, pixel: number | null): string {
  const value = pixel === null ? undefined : image.pixels[pixel];
  if (isColored(image)) return value === undefined ? "" : [0, 8, 16].map((shift) => (value >> shift) & 255).join(" ");
  if (image.labels) return image.labels[value ?? -1] ?? "";
  const [near, far] = depthRange(image);
  return value !== undefined ? `${num(value, 3)} m` : far ? `${num(near, 2)} to ${num(far, 2)} m` : "nothing in range";
}

function Figure({ camera, image }: { camera: string; image: Image }): VNode {
  const canvas = useRef<HTMLCanvasElement>(null);
  const [large, setLarge] = useKept(`large ${camera} ${image.type}`, false);
  const [pixel, setPixel] = useState<number | null>(null);
  const { width, height } = image;
  useLayoutEffect(() => {
    const color = palette(image);
    const opaque = Uint32Array.from(image.pixels, (value) => color(value) | 0xff000000);
    canvas.current!.getContext("2d")!.putImageData(new ImageData(new Uint8ClampedArray(opaque.buffer), width), 0, 0);
  }, [image]);
  const point = ({ offsetX, offsetY }: PointerEvent): void => {
    const along = (offset: number, count: number): number =>
      Math.max(Math.min(Math.floor((offset * width) / canvas.current!.clientWidth), count - 1), 0);
    setPixel(along(offsetY, height) * width + along(offsetX, width));
  };
  return (
    <figure class={large ? "large" : ""} data-name={image.type}>
      <button aria-label={`${TITLES[image.type]} of ${camera}`} aria-pressed={large} onClick={() => setLarge(!large)}>
        <canvas
          ref={canvas}
          width={width}
          height={height}
          onPointerMove={point}
          onPointerLeave={() => setPixel(null)}
        />
      </button>
      <figcaption>
        {TITLES[image.type]} <span class="muted">{reading(image, pixel)}</span>
      </figcaption>
    </figure>
  );
}

export function Cameras(): VNode {
  const { data, failed } = useAnswer<Images>("cameras");
  return (
    <div class="over cameras" data-name="cameras" data-env={data?.env} data-step={data?.step}>
      {failed}
      {data?.cameras.map(({ name, images }) => (
        <div key={name}>
          <b>{name}</b>
          <div class="images">
            {images?.map((image) => <Figure key={image.type} camera={name} image={image} />) ?? (
              <span class="muted">Images are not kept for past steps.</span>
            )}
          </div>
        </div>
      ))}
    </div>
  );
}
