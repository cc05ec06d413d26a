/** The map's dots, written straight into a canvas's pixels: SVG takes seconds for 50,000. */

import type { Schemas } from "../../api/client";
import type { Point } from "./lassos";

export type Places = Schemas["MapPlaces"];

export const DROPPED = "#cdd2d8";
const MARGIN = 14;

/** Where the map's grid lies in a box of CSS pixels. */
export function fitted({ x, y }: Places, width: number, height: number) {
  const [across, up] = [x, y].map((all) => all.reduce((a, b) => Math.max(a, b), 1)) as Point;
  const scale = Math.min((width - 2 * MARGIN) / across, (height - 2 * MARGIN) / up);
  const [left, bottom] = [(width - scale * across) / 2, (height + scale * up) / 2];
  return {
    width,
    height,
    scale,
    toPixels: ([gx, gy]: Point): Point => [left + scale * gx, bottom - scale * gy],
    toGrid: ([px, py]: Point): Point => [(px - left) / scale, (bottom - py) / scale],
  };
}
export type Fit = ReturnType<typeof fitted>;

/** Each droplet's pixel, the pixels of a dot around it, and an order that favours no droplet. */
export function dotsOf(places: Places, fit: Fit) {
  const density = Math.min(Math.max(devicePixelRatio, 1), 2);
  const [width, height] = [Math.round(fit.width * density), Math.round(fit.height * density)];
  const n = places.x.length;
  const radius = density * Math.min(Math.max(Math.sqrt((fit.width * fit.height) / n) / 5, 1), 4);
  const disc: number[] = [];
  for (let dy = -Math.floor(radius); dy <= radius; dy++)
    for (let dx = -Math.floor(radius); dx <= radius; dx++)
      if (Math.hypot(dx, dy) <= radius) disc.push(dy * width + dx);
  const pixel = Int32Array.from(places.x, (x, at) => {
    const [px, py] = fit.toPixels([x, places.y[at]!]);
    return Math.round(py * density) * width + Math.round(px * density);
  });
  // Steps of a prime visit every droplet once, and mix captures whose barcodes are neighbours.
  const step = n % 7919 ? 7919 : 1;
  const order = Int32Array.from(pixel, (_, at) => (at * step) % n);
  return { width, height, pixel, disc, order };
}

/** A colour as the four bytes of a pixel. */
function asPixel(hex: string) {
  const channels = [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));
  return new Uint32Array(Uint8Array.from([...channels, 255]).buffer)[0]!;
}

export function paint(
  canvas: HTMLCanvasElement,
  { width, height, pixel, disc, order }: ReturnType<typeof dotsOf>,
  palette: string[],
  colours: number[],
  kept: string,
) {
  const image = new ImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer).fill(asPixel("#ffffff"));
  const [inks, grey] = [palette.map(asPixel), asPixel(DROPPED)];
  // With the kept ones on top, a dense island would look whole when most of it is dropped.
  for (const at of order) {
    const ink = kept[at] === "1" ? inks[colours[at]!]! : grey;
    for (const offset of disc) pixels[pixel[at]! + offset] = ink;
  }
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  canvas.getContext("2d")!.putImageData(image, 0, 0);
}

/** For each group, the droplet that is nearest to its middle, and how far half of them lie. */
export function middles({ x, y }: Places, colours: number[], groups: number) {
  const members = Array.from({ length: groups + 1 }, () => [] as number[]);
  colours.forEach((colour, at) => members[colour]!.push(at));
  return members.slice(0, groups).map((rows) => {
    const median = (all: number[]) =>
      Int32Array.from(rows, (at) => all[at]!).toSorted()[rows.length >> 1]!;
    const [mx, my] = [median(x), median(y)];
    const away = (at: number) => (x[at]! - mx) ** 2 + (y[at]! - my) ** 2;
    const nearest = rows.reduce((a, b) => (away(b) < away(a) ? b : a));
    const spread = Math.sqrt(Float64Array.from(rows, away).toSorted()[rows.length >> 1]!);
    return { middle: [x[nearest]!, y[nearest]!] as Point, spread };
  });
}
