import { el } from "./dom.js";
import { card, counted, empty, groupLink, heading, href, nodeLink, table } from "./parts.js";

const MOST = 50;

/** @param {string} noun @param {number} count @param {string[]} columns @param {Child[][]} rows */
const results = (noun, count, columns, rows) =>
  count > 0 && card(counted(count, noun) + (count > MOST ? `, of which the first ${MOST}` : ""), table(columns, rows));

/** @param {Context} context @returns {Promise<View>} */
export async function search({ cluster, name, get }) {
  const text = name.trim().toLowerCase();
  /** @type {[FoundPods, Past]} */
  const [{ count, pods }, past] = await Promise.all([
    get("pods", { text }),
    get("history", { since: "168h", node: text }),
  ]);
  const groups = cluster.groups.filter((group) => group.id.toLowerCase().includes(text));
  const nodes = cluster.boxes.filter((box) => box.name.includes(text));
  const isGone = text && past.entries.length > 0 && !nodes.some((box) => box.name === text);
  const cards = [
    isGone && card("A node that is gone", nodeLink(text)),
    results(
      "group",
      groups.length,
      ["Group", "Id", "Nodes"],
      groups.slice(0, MOST).map((group) => [groupLink(group.id), group.id, group.target]),
    ),
    results(
      "node",
      nodes.length,
      ["Node", "Group", "Full"],
      nodes
        .slice(0, MOST)
        .map((box) => [nodeLink(box.name), box.group ? groupLink(box.group) : "none", `${box.full}%`]),
    ),
    results(
      "pod",
      count,
      ["Pod", "Node"],
      pods.map((pod) => [pod.name, pod.node ? nodeLink(pod.node) : el("a", { href: href("pending") }, "pending")]),
    ),
  ];
  const none = card(
    "",
    empty("No group, node or pod has that in its name. A node that is gone is found by its whole name."),
  );
  return { title: "Search", content: [heading("Search", name), cards.some(Boolean) ? cards : none] };
}
