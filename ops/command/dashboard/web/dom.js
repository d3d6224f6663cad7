// Builds and updates elements. Strings only ever become text nodes, so a job's text stays text.

/**
 * @typedef {Node | string | false | null | undefined} Child Empty ones are left out.
 * @typedef {Record<string, string | number>} Attributes
 */

/** @type {(element: Element, attributes: Attributes, children: Child[]) => Element} */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  element.append(...children.filter(Boolean));
  return element;
}

/** @type {(tag: string, classes: string, ...children: Child[]) => Element} */
export function html(tag, classes, ...children) {
  return fill(document.createElement(tag), classes ? { class: classes } : {}, children);
}

/** @type {(tag: string, attributes: Attributes, ...children: Child[]) => Element} */
export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @type {(id: string) => HTMLElement} */
export const byId = (id) => document.getElementById(id);

/**
 * Gives `parent` these children and touches only what differs, so that a selection or a scroll
 * position outlives a refresh.
 * @type {(parent: Node, children: Child[]) => void}
 */
export function update(parent, children) {
  const wanted = children.filter(Boolean).map((c) => (typeof c === "string" ? new Text(c) : c));
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
  wanted.forEach((next, index) => {
    const old = parent.childNodes[index];
    if (!old) parent.appendChild(next);
    else if (old.cloneNode().isEqualNode(next.cloneNode())) update(old, [...next.childNodes]);
    else old.replaceWith(next);
  });
}

/**
 * @template Row
 * @param {[heading: string, classes: string, cell: (row: Row) => Child][]} columns
 * @param {Row[]} rows
 * @returns {Element}
 */
export function table(columns, rows) {
  const headings = columns.map(([heading, classes]) => html("th", classes, heading));
  const lines = rows.map((row) =>
    html("tr", "", ...columns.map(([, classes, cell]) => html("td", classes, cell(row)))),
  );
  return html("table", "", html("thead", "", html("tr", "", ...headings)), html("tbody", "", ...lines));
}

/** @type {(text: string) => Element} */
export const empty = (text) => html("p", "empty", text);

/** @type {(tone: string, text: string) => Element} */
export const badge = (tone, text) => html("span", `badge ${tone}`, text);

/** @type {(value: number, max: number, tone?: string) => Element} */
export function meter(value, max, tone = "") {
  const width = `${max ? Math.min(100, (100 * value) / max) : 0}%`;
  const bar = svg("rect", { width, height: "100%" });
  return svg("svg", { class: `meter ${tone}`, "aria-hidden": "true" }, bar);
}
