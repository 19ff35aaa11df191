// The small parts that the views share.
import { el } from "./dom.js";

/** @param {string} view @param {string} [name] @param {Record<string, string>} [query] */
export function href(view, name, query = {}) {
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value)).toString();
  return `#/${view}${name ? `/${encodeURIComponent(name)}` : ""}${search ? `?${search}` : ""}`;
}

/** @param {string} id */
export const shortName = (id) => (id.includes("/") ? id.slice(id.lastIndexOf("/") + 1) : id);
/** @param {string} id */
export const groupLink = (id) => el("a", { href: href("group", id), title: id }, shortName(id));
/** @param {string} name */
export const nodeLink = (name) => el("a", { href: href("node", name) }, name);

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
/** @param {number} amount @param {boolean} [isEstimate] */
export const money = (amount, isEstimate) =>
  (isEstimate ? "~" : "") + amount.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 2 });
/** @param {string | number} time @param {Intl.DateTimeFormatOptions} form */
export const when = (time, form) => new Date(time).toLocaleString(undefined, { hourCycle: "h23", ...form });

/** @param {string} title @param {Child} [note] @param {Child} [controls] */
export const heading = (title, note, controls) =>
  el("div.heading", {}, el("div", {}, el("h1", {}, title), note && el("p.quiet", {}, note)), controls);

/** @param {Child} title @param {Child[]} content */
export const card = (title, ...content) => el("section.card", {}, title && el("h2", {}, title), content);
/** @param {string} text */
export const empty = (text) => el("p.empty", {}, text);
/** @param {string} tone @param {Child} text */
export const tag = (tone, text) => el(`span.tag.${tone}`, {}, text);
/** @param {string} tone @param {Child} text */
export const notice = (tone, text) => el(`p.notice.${tone}`, {}, text);
/** @param {number} percent */
export const bar = (percent) => el("span.bar", { "--full": `${percent}%`, "aria-hidden": "true" });

/** On a narrow screen each row becomes a block. @param {string[]} columns @param {Child[][]} rows */
export function table(columns, rows) {
  const head = columns.map((column) => el("th", { scope: "col" }, column));
  const body = rows.map((row) =>
    el(
      "tr",
      {},
      row.map((cell, i) => el("td", { "data-column": columns[i] }, cell)),
    ),
  );
  return el("table", {}, el("thead", {}, el("tr", {}, head)), el("tbody", {}, body));
}

/** @param {[string, Child][]} pairs Those with no value are left out. */
export function facts(pairs) {
  const known = pairs.filter(([, value]) => value || value === 0);
  return (
    known.length > 0 &&
    el(
      "dl.facts",
      {},
      known.map(([name, value]) => [el("dt", {}, name), el("dd", {}, value)]),
    )
  );
}

/** @param {[string, Child][]} pairs */
export const figures = (pairs) =>
  el(
    "dl.figures",
    {},
    pairs.map(([name, value]) => el("div", {}, el("dt", {}, name), el("dd", {}, value))),
  );

const RANGES = { "1h": "Hour", "6h": "6 hours", "24h": "Day", "168h": "Week" };

/** @param {URLSearchParams} query @param {string} usual */
export const rangeIn = (query, usual) => query.get("since") ?? usual;

/** @param {string} view @param {URLSearchParams} query @param {string} chosen */
export function rangePicker(view, query, chosen) {
  const choices = Object.entries(RANGES).map(([since, label]) =>
    el(
      "a",
      { href: href(view, "", { ...Object.fromEntries(query), since }), "aria-current": since === chosen && "true" },
      label,
    ),
  );
  return el("nav.ranges", { "aria-label": "How far back" }, choices);
}
