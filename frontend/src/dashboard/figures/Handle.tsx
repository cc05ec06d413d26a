import { useRef, type KeyboardEvent, type PointerEvent } from "react";
import { formatCount } from "../../ui";
import { isMax } from "../cutoffs/address";
import type { Cutter } from "../cutoffs/useCutoffs";
import type { Limit, LimitName } from "../types";
import { pixelOf, valueAt, type Scales } from "./drawing";

interface Props {
  limit: Limit;
  axis: "x" | "y";
  scales: Scales;
  cutter: Cutter;
}

const KEY_STEPS: Record<string, number> = {
  ArrowLeft: -1,
  ArrowDown: -1,
  ArrowRight: 1,
  ArrowUp: 1,
  PageDown: -10,
  PageUp: 10,
};

/** A cutoff's line, laid over its figure so that it follows the pointer without a redraw. */
export function Handle({ limit, axis, scales, cutter }: Props) {
  const name = limit.name as LimitName;
  const scale = scales[axis];
  const across = scales[axis === "x" ? "y" : "x"];
  const value = cutter.cutoffs[name] ?? null;
  const idle = isMax(name) ? scale.high : scale.low; // where the line waits while it cuts nothing
  const at = pixelOf(scale, value ?? idle);
  const step = scale.high <= 0.25 ? 0.001 : scale.high <= 1 ? 0.005 : 0.05;
  const drag = useRef<{ offset: number; value?: number | null }>(undefined);

  function rounded(exact: number) {
    if (limit.is_count) return Math.round(Number(exact.toPrecision(2)));
    return Number((Math.round(exact / step) * step).toFixed(3));
  }
  const pointer = (event: PointerEvent) => (axis === "x" ? event.pageX : event.pageY);

  function onPointerDown(event: PointerEvent) {
    if (event.button !== 0) return;
    event.currentTarget.setPointerCapture(event.pointerId);
    drag.current = { offset: at - pointer(event) };
  }
  function onPointerMove(event: PointerEvent) {
    if (!drag.current) return;
    const pixel = pointer(event) + drag.current.offset;
    const exact = valueAt(scale, pixel);
    drag.current.value =
      Math.abs(pixelOf(scale, exact) - pixelOf(scale, idle)) < 1 ? null : rounded(exact);
    cutter.preview({ [name]: drag.current.value });
  }
  function onRelease() {
    if (drag.current?.value !== undefined) cutter.set({ [name]: drag.current.value });
    drag.current = undefined;
  }
  function onKeyDown(event: KeyboardEvent) {
    const steps = KEY_STEPS[event.key];
    const from = value ?? idle;
    let next: number | null;
    if (event.key === "Delete" || event.key === "Backspace") next = null;
    else if (!steps) return;
    else if (limit.is_count) next = rounded(Math.min(from * 1.1 ** steps + Math.sign(steps), 1e9));
    else next = Math.min(rounded(from + steps * (step === 0.001 ? step : 2 * step)), limit.most);
    event.preventDefault();
    cutter.set({ [name]: next === null ? null : Math.max(next, 0) });
  }

  const [start, length] = [Math.min(across.from, across.to), Math.abs(across.to - across.from)];
  const style =
    axis === "x"
      ? { left: at, top: start, height: length }
      : { top: at, left: start, width: length };
  const text =
    value === null
      ? "no cutoff"
      : `${isMax(name) ? "≤" : "≥"} ${limit.is_count ? formatCount(value) : value}`;
  const along = (at - scale.from) / (scale.to - scale.from);
  return (
    <div
      className={`handle along-${axis} ${value === null ? "idle" : ""} ${along > 0.9 ? "near-end" : along < 0.05 ? "near-start" : ""}`}
      style={style}
      role="slider"
      tabIndex={0}
      aria-label={`Cutoff on ${limit.measure}`}
      aria-orientation={axis === "x" ? "horizontal" : "vertical"}
      aria-valuemin={scale.low}
      aria-valuemax={Math.max(scale.high, value ?? 0)}
      aria-valuenow={value ?? idle}
      aria-valuetext={text}
      onPointerDown={onPointerDown}
      onPointerMove={onPointerMove}
      onLostPointerCapture={onRelease}
      onKeyDown={onKeyDown}
    >
      <span className="grip">{value === null ? `${axis === "x" ? "↔" : "↕"} cut` : text}</span>
    </div>
  );
}
