import { chart } from "./chart.js";
import { el } from "./dom.js";
import { timeline } from "./history.js";
import {
  bar,
  card,
  counted,
  empty,
  groupLink,
  heading,
  href,
  money,
  nodeLink,
  notice,
  rangeIn,
  rangePicker,
  table,
} from "./parts.js";

/** @param {Cluster} cluster */
function leader({ daemon, source }) {
  if (daemon.alive)
    return daemon.leader ? `Plimsoll ${daemon.release} leads, as ${daemon.leader}` : "A daemon is running";
  return daemon.warning || `From ${source}`;
}

/** @param {Cluster} cluster @param {Past} past */
function charts(cluster, past) {
  const pendingPods = cluster.pendingPods.reduce((sum, each) => sum + each.count, 0);
  const samples = [
    ...past.samples,
    { time: cluster.time, nodes: cluster.nodes, pendingPods, hourlyCost: cluster.hourlyCost },
  ];
  const whole = (/** @type {number} */ value) => value.toLocaleString("en");
  /** @type {[string, string, "nodes" | "pendingPods" | "hourlyCost", (value: number) => string][]} */
  const series = [
    ["Nodes", "calm", "nodes", whole],
    ["Pending pods", "warn", "pendingPods", whole],
    ["Cost an hour", "plain", "hourlyCost", (value) => money(value, cluster.priceIsEstimate)],
  ];
  const from = Date.parse(past.since);
  return series.map(([title, tone, key, format]) =>
    chart({ title, tone, from, format, points: samples.map((sample) => [Date.parse(sample.time), sample[key]]) }),
  );
}

/** @param {Group[]} groups */
function groupTable(groups) {
  const MOST = 12;
  if (groups.length === 0) return empty("There are no node groups.");
  const rows = groups
    .toSorted((a, b) => b.target - a.target)
    .slice(0, MOST)
    .map((group) => [
      [groupLink(group.id), group.notes.map((note) => el("p.quiet", {}, note))],
      [
        group.ready === group.target ? group.target : `${group.ready} of ${group.target}`,
        group.planned !== group.target && ` → ${group.planned}`,
      ],
      [bar((100 * group.target) / Math.max(group.max, group.target, 1)), `${group.min} to ${group.max}`],
      group.hourlyCost === null ? "unknown" : money(group.hourlyCost, group.priceIsEstimate),
    ]);
  const more =
    groups.length > MOST && el("p.more", {}, el("a", { href: href("groups") }, `All ${groups.length} groups`));
  return [table(["Group", "Nodes", "Bounds", "An hour"], rows), more];
}

/** "NotUnderutilized" as "Not underutilized". @param {string} code */
const inWords = (code) => code.replace(/(?<=.)[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);

/** @param {Reasoned[]} reasons */
function staying(reasons) {
  if (reasons.length === 0) return empty("There are no nodes to keep.");
  const items = reasons.map(({ count, code = "", examples, reason }) =>
    el(
      "li",
      {},
      el("strong", {}, inWords(code)),
      `, ${counted(count, "node")}`,
      el("p.quiet", {}, nodeLink(examples[0]), `: ${reason}`),
    ),
  );
  return el("ul.rows", {}, items);
}

/** @param {Context} context @returns {Promise<View>} */
export async function overview({ cluster, query, get }) {
  const since = rangeIn(query, "6h");
  /** @type {Past} */
  const past = await get("history", { since });
  const latest = [
    timeline(past.entries.slice(0, 5), false),
    el("p.more", {}, el("a", { href: href("history") }, "All of the history")),
  ];
  const content = [
    heading("Overview", leader(cluster), cluster.isLive && rangePicker("", query, since)),
    el(
      "div",
      {},
      cluster.pauses.map((pause) => notice("warn", pause.summary)),
      cluster.problems.map(({ what, advice }) => notice("bad", [el("strong", {}, what), advice && `; ${advice}`])),
    ),
    el("div.columns.three", {}, charts(cluster, past)),
    el(
      "div.columns",
      {},
      card("Groups", groupTable(cluster.groups)),
      card("Why nodes stay", staying(cluster.stayingNodes)),
    ),
    past.entries.length > 0 && card("Latest", latest),
  ];
  return { title: "Overview", content };
}
