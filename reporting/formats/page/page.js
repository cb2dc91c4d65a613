"use strict";
// Users' text reaches the page only as text nodes.

const TEXT_FIELDS = [
  "operator", "params", "flow", "dtype", "kind", "outcome", "standing", "stage", "blame",
  "signature", "faults", "executor", "error", "facts", "log", "rerun", "shrink",
];
const PAGE_SIZE = 100;
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const results = data.rows.map((row) => {
  const result = {};
  TEXT_FIELDS.forEach((name, at) => { result[name] = data.texts[row[at]]; });
  [result.used, result.seconds, result.weak] = row.slice(TEXT_FIELDS.length);
  return result;
});
const FAILURES = data.kinds.slice(0, 3);
const state = { tab: "Matrix", operator: null, byDtype: false };

function element(tag, attributes, ...children) {
  const inSvg = ["svg", "rect", "line", "text", "title"].includes(tag);
  const made = inSvg
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) made[name] = value;
    else made.setAttribute(name, value);
  }
  made.append(...children.flat().filter((child) => child || child === 0));
  return made;
}

function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (groups.has(key)) groups.get(key).push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

const distinct = (items, field) => [...new Set(items.map((item) => item[field]))].sort();
const number = (count) => count.toLocaleString("en");
const classOf = (kind) => kind.replaceAll(" ", "-");
const tag = (kind, text = kind) => element("span", { class: `tag ${classOf(kind)}` }, text);
const faint = (text) => text && element("span", { class: "faint" }, text);
const cell = (...content) => element("td", {}, ...content);

// Each kind that occurs, the worst first, with its count.
function tally(items) {
  const groups = grouped(items, (item) => item.kind);
  return data.kinds.filter((kind) => groups.has(kind)).map((kind) => [kind, groups.get(kind).length]);
}

function bar(counts) {
  const parts = counts.map(([kind, n]) => element("i", { class: classOf(kind), style: `flex:${n}` }));
  const title = counts.map(([kind, n]) => `${number(n)} ${kind}`).join(", ");
  return element("div", { class: "bar", title }, parts.reverse());
}

// Adds a page of items to `parent`, and gives the button that adds the next.
function paged(parent, items, draw) {
  let shown = 0;
  const more = element("button", { class: "more", type: "button", onclick: next });
  function next() {
    parent.append(...items.slice(shown, (shown += PAGE_SIZE)).map(draw));
    more.hidden = shown >= items.length;
    more.textContent = `Show more: ${number(Math.max(0, items.length - shown))} left`;
  }
  next();
  return more;
}

function list(items, draw) {
  const parent = element("div", {});
  return items.length ? [parent, paged(parent, items, draw)] : [element("p", {}, "Nothing here.")];
}

function table(titles, items, draw) {
  const body = element("tbody", {});
  const head = element("thead", {}, element("tr", {}, titles.map((t) => element("th", {}, t))));
  const more = paged(body, items, (item) => element("tr", {}, draw(item)));
  return [element("div", { class: "scrolls" }, element("table", {}, head, body)), more];
}

function folded(summary, content) {
  const made = element("details", {}, element("summary", {}, summary));
  made.addEventListener("toggle", () => made.append(element("div", {}, content())), { once: true });
  return made;
}

// A cell that leads to the results behind it.
function opening(filters, ...content) {
  const open = () => {
    for (const name of ["flow", "kind", "dtype"]) if (filters[name]) byId(name).value = filters[name];
    Object.assign(state, { tab: "Results", operator: filters.operator ?? null });
    draw();
  };
  const onkeydown = (event) => event.key === "Enter" && open();
  return element("td", { class: "opens", tabindex: 0, onclick: open, onkeydown }, ...content);
}

function scoreboard() {
  const kinds = [...data.kinds].reverse();
  const titles = ["flow", "", "results", ...kinds.map((k) => tag(k)), "weak", "not as expected"];
  return table(titles, [...grouped(results, (result) => result.flow)], ([flow, own]) => {
    const counts = new Map(tally(own));
    const executors = distinct(own, "executor").filter(Boolean).join(", ");
    const unexpected = own.filter((result) => result.standing).length;
    const counted = (kind) => opening({ flow, kind }, number(counts.get(kind)));
    return [
      cell(flow, faint(executors && ` on ${executors}`)),
      cell(bar([...counts])),
      opening({ flow }, number(own.length)),
      ...kinds.map((kind) => (counts.has(kind) ? counted(kind) : cell(faint("0")))),
      cell(number(own.filter((result) => result.weak).length)),
      element("td", { class: unexpected ? "alarm" : "" }, number(unexpected)),
    ];
  });
}

function matrix(chosen) {
  const flows = distinct(chosen, "flow");
  const keyOf = (result) => result.operator + (state.byDtype ? `\n${result.dtype}` : "");
  const rows = [...grouped(chosen, keyOf)].sort(([a], [b]) => (a < b ? -1 : 1));
  const onchange = () => { state.byDtype = !state.byDtype; draw(); };
  const split = element("input", { id: "split", type: "checkbox", onchange });
  split.checked = state.byDtype;
  const titles = ["operator", ...(state.byDtype ? ["dtype"] : []), ...flows];
  return [
    element("label", {}, split, " split by dtype"),
    ...table(titles, rows, ([, own]) => {
      const { operator } = own[0];
      const dtype = state.byDtype && own[0].dtype;
      const byFlow = grouped(own, (result) => result.flow);
      const cells = flows.map((flow) => {
        if (!byFlow.has(flow)) return cell(faint("not tried"));
        const counts = tally(byFlow.get(flow));
        const [worst, n] = counts[0];
        const share = counts.length > 1 ? ` ${n} of ${byFlow.get(flow).length}` : "";
        const label = element("span", {}, worst, faint(share));
        return opening({ flow, operator, dtype }, element("div", { class: "cell" }, bar(counts), label));
      });
      return [cell(operator), dtype && cell(dtype), ...cells];
    }),
  ];
}

function resultRow(result) {
  const summary = [
    tag(result.kind),
    element("code", {}, result.operator + result.params),
    faint(result.flow + (result.executor && ` on ${result.executor}`)),
    result.standing && element("span", { class: "alarm" }, result.standing),
    faint(result.weak ? "weak pass" : ""),
  ];
  const block = (title, text, kind = "") =>
    (text ? [faint(title), element("pre", { class: kind }, text)] : []);
  const used = result.used === null ? "" : `, ${result.used < 1e30 ? result.used : "∞"} of its budget`;
  const blame = result.blame && `, blamed on ${result.blame}`;
  return folded(summary, () => [
    element("p", {}, `${result.outcome} in ${result.stage}${blame}${used}, ${result.seconds} s`),
    ...block("error", result.error),
    ...block("details", result.facts),
    ...block("rerun it", result.rerun, "command"),
    ...block("shrink it", result.shrink, "command"),
    ...block("log", result.log),
  ]);
}

function findings(chosen) {
  const failures = chosen.filter((result) => FAILURES.includes(result.kind));
  const cause = (r) => [r.flow, r.faults || [r.outcome, r.stage, r.signature]].join("\n");
  const isNew = (own) => own.some((result) => result.standing);
  const isKnown = (own) => Boolean(own[0].faults);
  const sorted = [...grouped(failures, cause).values()].sort((a, b) =>
    isNew(b) - isNew(a) || isKnown(a) - isKnown(b) || b.length - a.length);
  return list(sorted, (own) => {
    const [{ kind, flow, signature, outcome, faults }] = own;
    const summary = [
      tag(kind),
      element("code", {}, faults || signature || outcome),
      faint(faults ? "known fault" : "unexplained"),
      faint(`${flow}, ${number(own.length)} ${own.length > 1 ? "cases" : "case"}`),
      isNew(own) && element("span", { class: "alarm" }, "not as expected"),
    ];
    return folded(summary, () => list(own, resultRow));
  });
}

function support(chosen) {
  const present = new Set(chosen.map((result) => `${result.operator}\n${result.flow}`));
  const wanted = byId("kind").value;
  const rules = data.rules.filter(([operator, flow, kind]) =>
    present.has(`${operator}\n${flow}`) && (!wanted || kind === wanted));
  return [
    element("p", {}, "Each condition holds for these cases, and for none that was delegated and right."),
    ...table(["operator", "flow", "measured", "cases"], rules, ([operator, flow, kind, text, n]) =>
      [opening({ flow, operator }, operator), cell(flow), cell(tag(kind, ""), text), cell(number(n))]),
  ];
}

function models(chosen) {
  const present = new Set(chosen.map((r) => `${r.operator}${r.params}\n${r.flow}`));
  const [titles, ...rows] = data.models;
  const shown = rows.filter(([model, flow]) => present.has(`${model}\n${flow}`));
  return table(titles, shown, (row) => row.map((text) => cell(text)));
}

function disagreements(chosen) {
  const present = new Set(chosen.map((result) => result.operator + result.params));
  const [titles, ...rows] = data.disagreements;
  return table(titles, rows.filter(([id]) => present.has(id)), (row) => row.map((text) => cell(text)));
}

// Stacked counts on an axis of powers of ten. What lies beyond it is drawn at its ends.
function histogram(items, field, lowest, highest, label, limit) {
  const [width, height, left, bottom, top, perPower] = [960, 220, 60, 30, 16, 4];
  const bins = (highest - lowest) * perPower;
  const step = (width - left - 40) / bins;
  const binOf = (item) =>
    Math.min(bins - 1, Math.max(0, Math.ceil((Math.log10(item[field]) - lowest) * perPower) - 1));
  const groups = grouped(items, binOf);
  const most = Math.max(1, ...[...groups.values()].map((own) => own.length));
  const base = height - bottom;
  const parts = [0, most].flatMap((count) => {
    const y = count ? top : base;
    return [
      element("line", { x1: left, x2: width - 40, y1: y, y2: y }),
      element("text", { x: left - 8, y: y + 4, "text-anchor": "end" }, number(count)),
    ];
  });
  for (const [bin, own] of groups) {
    let y = base;
    for (const [kind, n] of tally(own).reverse()) {
      const tall = Math.max(2, (n / most) * (base - top));
      const box = { class: classOf(kind), x: left + bin * step, y: (y -= tall), width: step - 1, height: tall };
      parts.push(element("rect", box, element("title", {}, `${number(n)} ${kind}`)));
    }
  }
  for (let power = lowest; power <= highest; power++) {
    const x = left + (power - lowest) * perPower * step;
    parts.push(element("text", { x, y: base + 18, "text-anchor": "middle" }, label(power)));
    if (power === limit) parts.push(element("line", { class: "limit", x1: x, x2: x, y1: 0, y2: base }));
  }
  return element("svg", { viewBox: `0 0 ${width} ${height}`, role: "img" }, parts);
}

function plots(chosen) {
  const judged = chosen.filter((result) => result.used !== null);
  const inexact = judged.filter((result) => result.used > 0);
  const timed = chosen.filter((result) => result.seconds > 0);
  return [
    element("div", { class: "legend" }, data.kinds.map((kind) => tag(kind))),
    element("h2", {}, "Error as a multiple of its budget"),
    element("p", {}, `${number(inexact.length)} results. ${number(judged.length - inexact.length)} more are exact.`),
    histogram(inexact, "used", -5, 6, (power) => (power ? `1e${power}` : "budget"), 0),
    element("h2", {}, "Time for a case"),
    element("p", {}, `${number(Math.round(timed.reduce((sum, r) => sum + r.seconds, 0)))} s in all.`),
    histogram(timed, "seconds", -3, 3, (power) => (power < 0 ? `${10 ** (power + 3)} ms` : `${10 ** power} s`)),
  ];
}

const VIEWS = {
  Matrix: matrix,
  Findings: findings,
  Support: support,
  Results: (chosen) => list(chosen, resultRow),
  Plots: plots,
  ...(data.disagreements.length ? { Processors: disagreements } : {}),
  ...(data.models.length ? { Models: models } : {}),
};

function filtered() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const wanted = ["flow", "kind", "dtype"].map((name) => [name, byId(name).value]);
  const exact = [...wanted, ["operator", state.operator]].filter(([, value]) => value);
  const onlyUnexpected = byId("unexpected").checked;
  const textOf = (r) =>
    (r.text ??= `${r.operator}${r.params} ${r.flow} ${r.signature} ${r.faults} ${r.error}`.toLowerCase());
  return results.filter((result) =>
    exact.every(([name, value]) => result[name] === value) &&
    (!onlyUnexpected || result.standing) &&
    words.every((word) => textOf(result).includes(word)));
}

function draw() {
  const chosen = filtered();
  const within = state.operator ? `, in ${state.operator}` : "";
  byId("count").textContent = `${number(chosen.length)} of ${number(results.length)}${within}`;
  byId("tabs").replaceChildren(...Object.keys(VIEWS).map((name) => {
    const onclick = () => { Object.assign(state, { tab: name, operator: null }); draw(); };
    return element("button", { type: "button", "aria-current": name === state.tab, onclick }, name);
  }));
  byId("view").replaceChildren(...VIEWS[state.tab](chosen));
}

function start() {
  byId("headline").textContent = data.headline;
  byId("remarks").append(
    ...data.gaps.map((gap) => element("p", { class: "gap" }, gap)),
    ...[...data.notes, ...data.origins].map((note) => element("p", {}, note)),
  );
  byId("scoreboard").append(...scoreboard());
  const choices = [
    ["flow", "every flow", distinct(results, "flow")],
    ["kind", "every result", data.kinds],
    ["dtype", "every dtype", distinct(results, "dtype")],
  ];
  for (const [id, everything, values] of choices) {
    byId(id).append(new Option(everything, ""), ...values.map((value) => new Option(value, value)));
  }
  byId("filters").oninput = draw;
  byId("filters").onsubmit = (event) => event.preventDefault();
  byId("clear").onclick = () => { byId("filters").reset(); state.operator = null; draw(); };
  draw();
}

start();
