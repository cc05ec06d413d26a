import { useEffect, useLayoutEffect, useMemo, useRef, useState, type PointerEvent } from "react";
import type { Schemas } from "../../api/client";
import { cornersOf, type Point } from "./lassos";
import { dotsOf, fitted, middles, paint, type Fit, type Places } from "./painting";

const MOST_LABELS = 40;
const LABEL_HEIGHT = 14;
/** A shorter stroke is a slip of the hand. */
const SHORTEST_STROKE = 12;

interface Props {
  places: Places;
  colouring: Schemas["Colouring"];
  layer: Schemas["Layer"];
  kept: string;
  lassos: string[];
  /** Given while a lasso can be drawn. It is handed the path on the map's grid. */
  onLasso?: (path: Point[]) => void;
}

export function MapPlot(props: Props) {
  const box = useRef<HTMLDivElement>(null);
  const [[width, height], setSize] = useState<Point>([0, 0]);
  useEffect(() => {
    const element = box.current!;
    const sized = new ResizeObserver(() => setSize([element.clientWidth, element.clientHeight]));
    sized.observe(element);
    return () => sized.disconnect();
  }, []);
  const fit = useMemo(() => fitted(props.places, width, height), [props.places, width, height]);
  return (
    <div ref={box} className="map-plot">
      {width > 0 && height > 0 && (
        <>
          <Dots {...props} fit={fit} />
          <Overlay {...props} fit={fit} />
        </>
      )}
      {props.layer.title && <h3>{props.layer.title}</h3>}
    </div>
  );
}

function Dots({ places, colouring, layer, kept, fit }: Props & { fit: Fit }) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const dots = useMemo(() => dotsOf(places, fit), [places, fit]);
  useLayoutEffect(
    () => paint(canvas.current!, dots, colouring.palette, layer.colours, kept),
    [dots, colouring, layer, kept],
  );
  const label = `Map of the droplets by ${colouring.title}. ${layer.title}`;
  return <canvas ref={canvas} role="img" aria-label={label.trim()} />;
}

/** The groups' names, the lassos, and the one that is being drawn. */
function Overlay({ places, colouring, layer, lassos, onLasso, fit }: Props & { fit: Fit }) {
  const [path, setPath] = useState<Point[]>();
  const names = colouring.labelled ? (colouring.names ?? []) : [];
  const groups = names.length <= MOST_LABELS ? names.length : 0;
  const labels = useMemo(
    () => (groups ? middles(places, layer.colours, groups) : []),
    [places, layer, groups],
  );
  /** A name would hide a small island, so it stands beside it, towards the middle. */
  function place({ middle, spread }: (typeof labels)[number]): Point {
    const [x, y] = fit.toPixels(middle);
    const isSmall = spread * fit.scale < LABEL_HEIGHT / 2;
    return [x, isSmall ? y + (y < fit.height / 2 ? LABEL_HEIGHT : -LABEL_HEIGHT) : y];
  }
  function pointer({ currentTarget, clientX, clientY }: PointerEvent): Point {
    const { left, top } = currentTarget.getBoundingClientRect();
    return [clientX - left, clientY - top];
  }
  function onPointerDown(event: PointerEvent) {
    if (!onLasso || event.button !== 0) return;
    event.currentTarget.setPointerCapture(event.pointerId);
    setPath([pointer(event)]);
  }
  function onPointerMove(event: PointerEvent) {
    const point = pointer(event);
    setPath((before) => before && [...before, point]);
  }
  function onPointerUp() {
    const [x0, y0] = path?.[0] ?? [0, 0];
    if (path?.some(([x, y]) => Math.hypot(x - x0, y - y0) > SHORTEST_STROKE))
      onLasso?.(path.map(fit.toGrid));
    setPath(undefined);
  }
  return (
    <svg
      className={onLasso ? "drawing" : undefined}
      aria-hidden
      onPointerCancel={() => setPath(undefined)}
      {...{ onPointerDown, onPointerMove, onPointerUp }}
    >
      {labels.map(place).map(([x, y], at) => (
        <text key={at} x={x} y={y} textAnchor={anchor(x / fit.width)}>
          {names[at]!.replace(/^cluster (?=\d+$)/, "")}
        </text>
      ))}
      {lassos.map((lasso, index) => {
        const corners = cornersOf(lasso, places.mark)?.map(fit.toPixels);
        if (!corners?.length) return null;
        const [x, y] = corners.reduce((a, b) => (b[1] < a[1] ? b : a));
        return (
          <g key={lasso} className="lasso">
            <polygon points={corners.join(" ")} />
            <text x={x} y={Math.max(y - 8, 8)} textAnchor="middle">
              {index + 1}
            </text>
          </g>
        );
      })}
      {path && (
        <g className="lasso">
          <polygon points={path.join(" ")} strokeDasharray="4 3" />
        </g>
      )}
    </svg>
  );
}

/** A name near the edge runs inwards. */
const anchor = (share: number) => (share < 0.1 ? "start" : share > 0.9 ? "end" : "middle");
