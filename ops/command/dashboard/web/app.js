// Polls the snapshot and keeps the page true to it. Figures that cannot be renewed are marked stale.

import { byId, html, update } from "./dom.js";
import { drawLists } from "./failures.js";
import { clock, plural } from "./format.js";
import { drawHistory } from "./history.js";
import { PANELS } from "./panels.js";
import { fetchSnapshot } from "./snapshot.js";
import { refreshUsage } from "./usage.js";

/** @import { Problem, Snapshot } from "./snapshot.js" */

const REFRESH_MS = 1000;
const main = document.querySelector("main");
const range = /** @type {HTMLFormElement} */ (byId("range"));

/** @type {?Snapshot} The last one that had figures. */
let shown = null;

/** @type {(tone: string, headline: string, problems: Problem[], note?: string) => void} */
function announce(tone, headline, problems, note) {
  const reasons = problems.map(({ level, text }) => html("li", level === "error" ? "bad" : "warn", text));
  byId("health").className = tone;
  update(byId("health"), [
    html("strong", "", headline),
    reasons.length ? html("ul", "", ...reasons) : html("span", "", note),
  ]);
  document.title = `${headline} · sandpool`;
}

/** @type {(snapshot: Snapshot) => void} */
function showHealth({ healthy, problems }) {
  const broken = problems.some(({ level }) => level === "error") || (!healthy && !problems.length);
  if (broken) announce("bad", "Unhealthy", problems);
  else if (problems.length) announce("warn", plural(problems.length, "warning"), problems);
  else announce("good", "Healthy", [], "Redis, the scheduler and every node are answering.");
}

function showHistory() {
  if (shown) drawHistory(shown.series, Number(range.elements.minutes.value));
}

/** @type {(snapshot: Snapshot) => void} */
function showFigures(snapshot) {
  shown = snapshot;
  main.hidden = false;
  main.classList.remove("stale");
  byId("stale").hidden = true;
  const explain = !snapshot.explain_actions && " · explain_actions is off";
  update(byId("updated"), [`Live, as of ${clock(snapshot.now_ms)}`, explain]);
  showHealth(snapshot);
  for (const [id, panel] of Object.entries(PANELS)) update(byId(id), panel(snapshot));
  showHistory();
  drawLists(snapshot);
}

/** @type {(headline: string, problems: Problem[]) => void} */
function showOutage(headline, problems) {
  announce("bad", headline, problems);
  update(byId("updated"), ["Not live; trying again"]);
  if (!shown) return;
  main.classList.add("stale");
  byId("stale").hidden = false;
  update(byId("stale"), [`The figures below are out of date. They were read at ${clock(shown.now_ms)}.`]);
}

async function refresh() {
  try {
    const snapshot = await fetchSnapshot();
    if (snapshot.redis.up) showFigures(snapshot);
    else showOutage("Redis is unreachable", snapshot.problems);
    if (snapshot.redis.up) await refreshUsage();
  } catch (error) {
    showOutage("The dashboard is unreachable", [{ level: "error", text: error.message }]);
  }
  setTimeout(refresh, REFRESH_MS);
}

range.addEventListener("change", showHistory);
byId("filter").addEventListener("input", () => shown && drawLists(shown));
refresh();
