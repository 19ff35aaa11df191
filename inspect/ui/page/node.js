// One node: what holds it and what it runs, or how it went.
import { el } from "./dom.js";
import { timeline } from "./history.js";
import { bar, card, counted, empty, facts, groupLink, heading, href, money, notice, table } from "./parts.js";

/** @param {Context} context @returns {Promise<View>} */
export async function node({ name, get }) {
  /** @type {NodeAnswer} */
  const answer = await get("node", { name });
  const { verdict, reason = "", pods = [], resources = [] } = answer;
  const head = heading(
    name,
    answer.group ? ["A node of ", groupLink(answer.group)] : verdict !== "unknown" && "A node of no group",
  );
  if (verdict === "unknown")
    return { title: name, content: [head, card("", empty("There is no such node, and none in the history."))] };
  if (verdict === "gone") {
    const history = card("History", timeline((answer.history ?? []).toReversed(), true));
    return { title: name, content: [head, notice("plain", [el("strong", {}, "It is gone: "), `${reason}.`]), history] };
  }

  const holders = [...(answer.heldBy ?? []), ...(answer.surges ?? [])];
  const about = facts([
    ["Machine", answer.machine],
    ["An hour", answer.hourlyPrice !== undefined && money(answer.hourlyPrice, answer.priceIsEstimate)],
    ["History", el("a", { href: href("history", "", { node: name, since: "168h" }) }, "What was decided about it")],
  ]);
  const holding =
    holders.length > 0
      ? el(
          "ul.rows",
          {},
          holders.map((why) => el("li", {}, why)),
        )
      : el("p.quiet", {}, "None of its pods would stop a drain.");
  const requests = resources.map(({ name, used, total, percent }) => [name, [bar(percent), `${used} of ${total}`]]);
  const content = [
    head,
    verdict === "goes"
      ? notice("warn", [el("strong", {}, "It goes now, "), `with ${counted(answer.podsToMove ?? 0, "pod")} to move.`])
      : notice("calm", [el("strong", {}, "It stays: "), `${reason}.`]),
    el(
      "div.columns",
      {},
      card("What holds it", holding, about),
      card("Requests", table(["Resource", "Requested"], requests)),
    ),
    card(
      counted(pods.length, "pod"),
      pods.length > 0
        ? table(
            ["Pod", "Owner", "Requests"],
            pods.map((pod) => [pod.name, pod.owner || "none", pod.requests || "nothing"]),
          )
        : empty("It runs no pod."),
    ),
  ];
  return { title: name, content };
}
