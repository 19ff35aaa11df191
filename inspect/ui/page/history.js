import { el } from "./dom.js";
import {
  card,
  counted,
  empty,
  facts,
  figures,
  groupLink,
  heading,
  href,
  money,
  nodeLink,
  notice,
  rangeIn,
  rangePicker,
  shortName,
  when,
} from "./parts.js";

/** @type {Record<string, string | undefined>} */
const TONES = {
  order: "calm",
  removal: "good",
  failure: "bad",
  backOff: "bad",
  cancellation: "bad",
  pause: "warn",
  resizedByOthers: "warn",
  nodeLeft: "warn",
};

/** The group's and the node's names in it become links. @param {Entry} entry @returns {Child} */
function linkedSummary({ summary, group, node }) {
  return summary.split(/(?=[ ,:])|(?<= )/).map((word) => {
    if (word === group) return groupLink(group);
    return word === node ? nodeLink(node) : word;
  });
}

/** @param {Entry} entry */
function details(entry) {
  const { pods = [], podCount = 0, passedOver = [], result } = entry;
  const hourly = (/** @type {number | undefined} */ amount) =>
    amount !== undefined && `${money(amount, entry.priceIsEstimate)} an hour`;
  const shown = pods
    .slice(0, 6)
    .map((pod, i) => [i > 0 && ", ", el("a", { href: href("history", "", { pod, since: "168h" }) }, pod)]);
  return facts([
    ["Because", entry.cause],
    ["Pods", shown.length > 0 && [shown, podCount > shown.length && ` and ${podCount - shown.length} more`]],
    [
      "Passed over",
      passedOver.length > 0 && passedOver.map((other) => el("p", {}, groupLink(other.group), `: ${other.reason}`)),
    ],
    ["Costs", hourly(entry.hourlyCost)],
    ["Saves", result?.outcome === "removed" && hourly(entry.hourlySaving)],
    ["Result", result?.summary ?? (["order", "removal"].includes(entry.kind) && "none yet")],
  ]);
}

/** @param {Entry[]} entries Newest first. @param {boolean} inFull */
export function timeline(entries, inFull) {
  const days = Map.groupBy(entries, (entry) => when(entry.time, { dateStyle: "full" }));
  const item = (/** @type {Entry} */ entry) =>
    el(
      `li.${entry.result?.outcome === "calledOff" ? "warn" : (TONES[entry.kind] ?? "plain")}`,
      {},
      el("time", { datetime: entry.time, title: entry.time }, when(entry.time, { timeStyle: "medium" })),
      el(
        "div",
        {},
        el("p.summary", {}, linkedSummary(entry)),
        inFull ? details(entry) : el("p.quiet", {}, entry.result?.summary ?? entry.cause),
      ),
    );
  return [...days].map(([day, own]) => [el("h3", {}, day), el("ol.timeline", {}, own.map(item))]);
}

/** @param {Context} context @returns {Promise<View>} */
export async function history({ cluster, query, get }) {
  const since = rangeIn(query, "24h");
  /** @type {Past} */
  const past = await get("history", { ...Object.fromEntries(query), since });
  const filter = query.get("pod") ?? query.get("node") ?? shortName(query.get("group") ?? "");
  const note = filter
    ? [`Only ${filter}. `, el("a", { href: href("history", "", { since }) }, "Show all")]
    : "Each decision, with its cause and its result.";
  const head = [
    heading("History", note, cluster.isLive && rangePicker("history", query, since)),
    past.warnings.map((warning) => notice("warn", warning)),
  ];
  if (past.isLoading) return { title: "History", content: [head, el("p.empty.loading", {}, "Reading the history")] };
  if (past.entries.length === 0) {
    const why = cluster.isLive
      ? "Nothing was decided in this time."
      : "The history is stored in the cluster, and this page was made from files.";
    return { title: "History", content: [head, card("", empty(why))] };
  }
  const { totals } = past;
  const numbers = figures([
    ["Nodes ordered", totals.nodesOrdered],
    ["Median wait for pods to run", totals.medianSecondsToRun === null ? "none" : `${totals.medianSecondsToRun} s`],
    ["Nodes removed", totals.nodesRemoved],
    ["Saved an hour", money(totals.hourlyCostSaved, totals.priceIsEstimate)],
    ["Failures", totals.failures],
  ]);
  const earlier =
    past.earlier > 0 &&
    el(
      "p.quiet.more",
      {},
      `Not shown: ${counted(past.earlier, "earlier decision")}. Run plimsoll history for all of them.`,
    );
  return { title: "History", content: [head, card("", numbers), card("", timeline(past.entries, true), earlier)] };
}
