// The groups, with a box for each node.
import { el } from "./dom.js";
import { timeline } from "./history.js";
import { card, counted, empty, facts, figures, groupLink, heading, href, money, shortName, tag } from "./parts.js";

const STATES = {
  needed: "needed",
  unneeded: "not needed",
  leaving: "leaving",
  unready: "not ready",
  coming: "on its way",
};
const MOST_COMING = 200;

/** @param {string} label @param {Box[]} nodes @param {number} coming */
function boxes(label, nodes, coming) {
  if (nodes.length === 0 && coming <= 0) return el("p.quiet", {}, "It has no nodes.");
  // One stop for the Tab key, however many there are. The arrow keys go on from there.
  const links = nodes.map(({ name, full, pods, state }, i) =>
    el(`a.box.${state}`, {
      href: href("node", name),
      title: `${name}: ${full}% full, ${counted(pods, "pod")}, ${STATES[state]}`,
      tabindex: i === 0 ? 0 : -1,
      "--full": `${full}%`,
    }),
  );
  const expected = Array.from({ length: Math.min(coming, MOST_COMING) }, () =>
    el("span.box.coming", { title: STATES.coming }),
  );
  return el(
    nodes.length > 100 ? "div.boxes.dense" : "div.boxes",
    { role: "group", "aria-label": `Nodes of ${label}` },
    links,
    expected,
  );
}

/** @param {KeyboardEvent} event */
export function moveAmongBoxes(event) {
  const box = event.target;
  if (!(box instanceof HTMLElement) || !box.matches("a.box") || !box.parentElement || event.altKey || event.metaKey)
    return;
  const all = [...box.parentElement.querySelectorAll("a")];
  const across = getComputedStyle(box.parentElement).gridTemplateColumns.split(" ").length;
  /** @type {Record<string, number | undefined>} */
  const steps = {
    ArrowLeft: -1,
    ArrowRight: 1,
    ArrowUp: -across,
    ArrowDown: across,
    Home: -all.length,
    End: all.length,
  };
  const step = steps[event.key];
  if (step === undefined) return;
  event.preventDefault();
  all[Math.max(0, Math.min(all.length - 1, all.findIndex((each) => each === box) + step))].focus();
}

const legend = () =>
  el(
    "p.legend",
    {},
    Object.entries(STATES).map(([state, words]) => el("span", {}, el(`span.box.${state}`, { "--full": "55%" }), words)),
  );

/** @param {Group} group @param {Box[]} nodes */
const groupBoxes = (group, nodes) =>
  boxes(shortName(group.id), nodes, group.target - nodes.filter((node) => node.state !== "leaving").length);

/** @param {Group} group @param {Box[]} nodes */
function groupCard(group, nodes) {
  const cost = group.hourlyCost ? `, ${money(group.hourlyCost, group.priceIsEstimate)} an hour` : "";
  const plan = group.planned > group.target && tag("calm", `to grow to ${group.planned}`);
  const line = el("p.quiet", {}, `${counted(group.target, "node")}, within ${group.min} to ${group.max}${cost}`);
  return card(
    [groupLink(group.id), " ", plan],
    line,
    group.notes.map((note) => tag("warn", note)),
    groupBoxes(group, nodes),
  );
}

/** @param {Context} context @returns {View} */
export function groups({ cluster }) {
  const byGroup = Map.groupBy(cluster.boxes, (box) => box.group);
  const others = byGroup.get("");
  const cards = cluster.groups.map((group) => groupCard(group, byGroup.get(group.id) ?? []));
  if (others)
    cards.push(
      card(
        "In no group",
        el("p.quiet", {}, `${counted(others.length, "node")}, which Plimsoll never removes`),
        boxes("no group", others, 0),
      ),
    );

  const content = [
    heading("Groups", "Each box is a node, filled by the requests for its fullest resource.", legend()),
    cards.length > 0 ? el("div.columns.wrap", {}, cards) : card("", empty("There are no groups and no nodes.")),
  ];
  return { title: "Groups", content };
}

/** @param {Context} context @returns {Promise<View>} */
export async function group({ cluster, name, get }) {
  const found = cluster.groups.find((each) => each.id === name);
  /** @type {Past} */
  const past = await get("history", { since: "168h", group: name });
  const title = shortName(name);
  const history = past.entries.length > 0 && card("History", timeline(past.entries.slice(0, 50), true));
  if (!found)
    return { title, content: [heading(title, name), card("", empty("There is no such group now.")), history] };
  const numbers = figures([
    ["Ready", found.ready],
    ["Target", found.planned === found.target ? found.target : `${found.target} → ${found.planned}`],
    ["Bounds", `${found.min} to ${found.max}`],
    ["A node, an hour", found.hourlyCost === null ? "unknown" : money(found.hourlyPrice, found.priceIsEstimate)],
  ]);
  const holds = facts([
    ["Cannot grow", found.cannotGrow],
    ["Cannot shrink", found.cannotShrink],
  ]);
  const nodes = groupBoxes(
    found,
    cluster.boxes.filter((box) => box.group === name),
  );
  return { title, content: [heading(title, name), card("", numbers, holds), card("Nodes", legend(), nodes), history] };
}
