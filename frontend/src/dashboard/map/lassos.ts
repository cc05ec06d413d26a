/** Lassos as cutoffs hold them: `drop.MARK_x_y_x_y…`, with corners on the map's grid. */

export type Point = [number, number];

/** So few keep a link with all its lassos within what a web server takes. */
export const MOST_LASSOS = 12;
const MOST_CORNERS = 40;

export const keeps = (lasso: string) => lasso.startsWith("keep");

/** Its corners, if it was drawn on the map of this mark. */
export function cornersOf(lasso: string, mark: string): Point[] | undefined {
  const [head, ...numbers] = lasso.split(".").slice(1, 3).join(".").split("_");
  if (head !== mark) return undefined;
  return numbers.flatMap((x, at) =>
    at % 2 ? [] : [[Number(x), Number(numbers[at + 1])] as Point],
  );
}

/** Twice the area of a triangle. */
const span = ([ax, ay]: Point, [bx, by]: Point, [cx, cy]: Point) =>
  Math.abs((bx - ax) * (cy - ay) - (cx - ax) * (by - ay));

/** The corners that matter least go first, as in Visvalingam's method. A line leaves none. */
export function lassoOf(path: Point[], mark: string, keep: boolean) {
  const corners = path.map((point) => point.map(Math.round) as Point);
  while (corners.length >= 3) {
    const areas = corners.map((corner, at) =>
      span(corners.at(at - 1)!, corner, corners[(at + 1) % corners.length]!),
    );
    const least = Math.min(...areas);
    if (least > 0 && corners.length <= MOST_CORNERS)
      return `${keep ? "keep" : "drop"}.${mark}_${corners.flat().join("_")}`;
    corners.splice(areas.indexOf(least), 1);
  }
  return undefined;
}
