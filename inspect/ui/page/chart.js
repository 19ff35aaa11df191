// A value over time, as steps: each sample holds until the next.
import { el } from "./dom.js";
import { when } from "./parts.js";

/** The next of 1, 2, 5, 10 and so on. @param {number} value */
function roundUp(value) {
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * ([1, 2, 5].find((step) => step * unit >= value) ?? 10);
}

/**
 * @param {{ title: string, tone: string, points: [number, number][], from: number, format: (value: number) => string }} chart
 * The last point is now.
 */
export function chart({ title, tone, points, from, format }) {
  const [to, current] = points[points.length - 1];
  const head = [el("h2", {}, title), el("p.value", {}, format(current))];
  if (points.length < 2) return el(`section.card.chart.${tone}`, {}, head);

  const start = Math.min(Math.max(from, points[0][0]), to - 1000);
  const peak = Math.max(...points.map(([, value]) => value));
  const top = roundUp(peak || 1);
  const x = (/** @type {number} */ time) => Math.max(0, (1000 * (time - start)) / (to - start)).toFixed(1);
  const y = (/** @type {number} */ value) => (100 - (100 * value) / top).toFixed(1);
  const line = points
    .map(([time, value], i) => (i === 0 ? `M${x(time)} ${y(value)}` : `H${x(time)}V${y(value)}`))
    .join("");
  const form = /** @type {const} */ ({
    hour: "2-digit",
    minute: "2-digit",
    weekday: to - start > 864e5 / 2 ? "short" : undefined,
  });
  const drawing = el(
    "svg",
    {
      viewBox: "0 0 1000 100",
      preserveAspectRatio: "none",
      role: "img",
      "aria-label": `${title}, with a peak of ${format(peak)}`,
    },
    [0, 50, 100].map((level) => el("line", { x1: 0, x2: 1000, y1: level, y2: level })),
    el("path.area", { d: `${line}V100H${x(points[0][0])}Z` }),
    el("path.line", { d: line }),
  );
  const axis = el("p.axis", {}, el("span", {}, when(start, form)), el("span", {}, when(to, form)));
  return el(`section.card.chart.${tone}`, {}, head, el("p.axis.top", {}, format(top)), drawing, axis);
}
