/** All that the page asks of Plotly. */

import type { Data, Layout } from "plotly.js";
import Plotly from "plotly.js-cartesian-dist-min";
import type { Cutoffs, Frame, LimitName, Patch } from "../types";

/** Where an axis lies in its figure: its ends in pixels, and the values there. */
export interface Scale {
  from: number;
  to: number;
  low: number;
  high: number;
  log: boolean;
}
export type Scales = Record<"x" | "y", Scale>;

interface DrawnAxis {
  _offset: number;
  _length: number;
  range: [number, number];
  type: string;
}

function scalesOf(element: HTMLElement): Scales {
  // Plotly has no public way to ask where it put an axis.
  const layout = (element as unknown as { _fullLayout: Record<"xaxis" | "yaxis", DrawnAxis> })
    ._fullLayout;
  const scale = ({ _offset, _length, range, type }: DrawnAxis, upwards: boolean): Scale => {
    const log = type === "log";
    const [low, high] = range.map((end) => (log ? 10 ** end : end)) as [number, number];
    const [from, to] = upwards ? [_offset + _length, _offset] : [_offset, _offset + _length];
    return { from, to, low, high, log };
  };
  return { x: scale(layout.xaxis, false), y: scale(layout.yaxis, true) };
}

export function pixelOf({ from, to, low, high, log }: Scale, value: number) {
  const share = log ? Math.log(value / low) / Math.log(high / low) : (value - low) / (high - low);
  return from + (to - from) * Math.min(Math.max(share, 0), 1);
}

export function valueAt({ from, to, low, high, log }: Scale, pixel: number) {
  const share = Math.min(Math.max((pixel - from) / (to - from), 0), 1);
  return log ? low * (high / low) ** share : low + (high - low) * share;
}

const tracesOf = (frame: Frame, patch?: Patch) =>
  frame.data.map((trace, index) => ({ ...trace, ...patch?.traces?.[index] })) as Data[];

export async function draw(element: HTMLElement, frame: Frame, patch?: Patch) {
  const layout = {
    ...structuredClone(frame.layout), // Plotly writes into it
    width: element.clientWidth,
    height: element.clientHeight,
    font: { family: getComputedStyle(element).fontFamily },
  };
  await Plotly.react(element, tracesOf(frame, patch), layout, { displayModeBar: false });
  return element.isConnected ? scalesOf(element) : undefined;
}

export const erase = (element: HTMLElement) => Plotly.purge(element);

const plain = (text: string) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");

/** The figure as a file of its own, with its title and its cutoffs drawn in. */
export function saveSvg(frame: Frame, patch: Patch | undefined, cutoffs: Cutoffs, prefix: string) {
  const shapes = (frame.handles ?? []).flatMap(({ cutoff, axis }) => {
    const value = cutoffs[cutoff as LimitName] ?? null;
    const across = axis === "x" ? "y" : "x";
    const ends = { [`${axis}0`]: value, [`${axis}1`]: value, [`${across}0`]: 0, [`${across}1`]: 1 };
    return value === null ? [] : [{ type: "line", [`${across}ref`]: "paper", ...ends }];
  });
  const lines = (patch?.note || frame.note || "").match(/\S.{0,95}(?=\s|$)/g) ?? [];
  const title = {
    text: plain(frame.title),
    subtitle: { text: lines.map(plain).join("<br>") },
  };
  const layout = {
    ...structuredClone(frame.layout),
    title,
    shapes,
    margin: { t: 54 + 16 * lines.length },
  };
  return Plotly.downloadImage(
    { data: tracesOf(frame, patch), layout: layout as Partial<Layout> },
    {
      format: "svg",
      filename: prefix + frame.id,
      width: 720,
      height: Number(frame.layout.height ?? 380) + 50,
    },
  );
}
