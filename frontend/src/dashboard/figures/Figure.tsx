import { useEffect, useId, useRef, useState } from "react";
import { Button } from "../../ui";
import { same } from "../cutoffs/address";
import { limitOf } from "../cutoffs/Limits";
import type { Cutter } from "../cutoffs/useCutoffs";
import type { Frame, Limit, Patch } from "../types";
import { draw, erase, saveSvg, type Scales } from "./drawing";
import { Handle } from "./Handle";
import { afterDrawing, dequeue, enqueue } from "./queue";

interface Props {
  frame: Frame;
  patch?: Patch;
  cutter: Cutter;
  limits: Limit[];
  /** Starts the name of its SVG. */
  prefix: string;
}

/** Any of the server's figures. It is drawn only while it is on the screen. */
export function Figure({ frame, patch, cutter, limits, prefix }: Props) {
  const plot = useRef<HTMLDivElement>(null);
  const [visible, setVisible] = useState(false);
  const [width, setWidth] = useState(0);
  const [scales, setScales] = useState<Scales>();
  const drawn = useRef<{ frame: Frame; patch?: Patch; width: number }>(undefined);
  const id = useId();

  useEffect(() => {
    const element = plot.current!;
    const seen = new IntersectionObserver((entries) => setVisible(entries.at(-1)!.isIntersecting));
    const sized = new ResizeObserver(() => setWidth(element.clientWidth));
    seen.observe(element);
    sized.observe(element);
    return () => {
      seen.disconnect();
      sized.disconnect();
      dequeue(element);
      afterDrawing(() => erase(element));
    };
  }, []);

  useEffect(() => {
    const element = plot.current!;
    const last = drawn.current;
    if (!width || (last?.frame === frame && last.width === width && same(last.patch, patch))) {
      dequeue(element);
      if (last) element.dataset.drawn = "true";
      return;
    }
    element.dataset.drawn = "false";
    const redraw = async () => {
      drawn.current = { frame, patch, width };
      const now = await draw(element, frame, patch);
      setScales((before) => (same(before, now) ? before : now));
      element.dataset.drawn = "true";
    };
    if (visible) return enqueue(element, redraw);
    // Off the screen, it is drawn once for the Tab key to find its handles, and then only to print.
    dequeue(element);
    const later = last ? undefined : setTimeout(enqueue, 1500, element, redraw);
    const forPrinting = () => void redraw();
    addEventListener("beforeprint", forPrinting);
    return () => {
      clearTimeout(later);
      removeEventListener("beforeprint", forPrinting);
    };
  }, [frame, patch, visible, width]);

  const note = patch?.note || frame.note;
  return (
    <figure className="figure" data-figure={frame.id} aria-labelledby={id}>
      <figcaption>
        <h3 id={id}>{frame.title}</h3>
        <Button
          variant="quiet"
          aria-label={`SVG of ${frame.title}`}
          onClick={() => void saveSvg(frame, patch, cutter.cutoffs, prefix)}
        >
          SVG
        </Button>
        <p className="note">{note}</p>
      </figcaption>
      <div className="plot-area" style={{ height: frame.layout.height as number | undefined }}>
        <div
          ref={plot}
          className="plot"
          data-drawn="false"
          role="img"
          aria-label={`${frame.title}. ${note ?? ""}`}
        />
        {scales &&
          frame.handles?.map(({ cutoff, axis }) => (
            <Handle key={cutoff} limit={limitOf(cutoff, limits)} {...{ axis, scales, cutter }} />
          ))}
      </div>
      <p className="help">{frame.help}</p>
    </figure>
  );
}
