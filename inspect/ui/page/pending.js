import { el } from "./dom.js";
import { card, counted, empty, groupLink, heading, href, table, tag } from "./parts.js";

const VERDICTS = {
  unserved: ["bad", "gets no node"],
  served: ["calm", "has room coming"],
  skipped: ["plain", "not planned for"],
};

/** @param {Workload} workload */
function workloadCard({ name, state, reason, count, pods, groups }) {
  const [tone, words] = VERDICTS[state];
  const names = pods.join(", ") + (count > pods.length ? ` and ${count - pods.length} more` : "");
  return card(
    [el("a", { href: href("pending", name) }, name), " ", tag(tone, words)],
    el("p", {}, `${counted(count, "pod")}: ${reason}.`),
    groups.length > 0 &&
      table(
        ["Group", "Why not"],
        groups.map((group) => [groupLink(group.id), group.reason]),
      ),
    el("details", {}, el("summary", {}, "Pods"), el("p.quiet", {}, names)),
  );
}

/** @param {Context} context @returns {View} */
export function pending({ cluster, name }) {
  const shown = cluster.workloads.filter((workload) => !name || workload.name === name);
  const listed = shown.reduce((sum, workload) => sum + workload.count, 0);
  const all = name ? listed : cluster.pendingPods.reduce((sum, each) => sum + each.count, 0);
  const note = all > 0 && counted(all, "pod") + (listed < all ? `, of which ${listed} are listed` : "");
  const none = card("", empty(name ? `No pod of ${name} is waiting for a node.` : "No pod is waiting for a node."));
  return {
    title: "Pending pods",
    content: [heading("Pending pods", note), shown.length > 0 ? shown.map(workloadCard) : none],
  };
}
