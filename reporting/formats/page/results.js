"use strict";
// The results, and ways to group them.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

// A row has the places of its own texts, then that of an ending which it shares with others.
const UNSHARED = ["operator", "params", "flow", "error", "facts", "log", "rerun", "shrink"];
const SHARED = [
  "dtype", "kind", "answer", "outcome", "standing", "stage", "blame", "signature", "executor", "harm",
];
const headings = data.headings.map(([name, note, flow]) => ({ name, note, flow, key: `${name} ${flow}`.trim() }));
const endings = data.endings.map((row) => ({
  ...Object.fromEntries(SHARED.map((name, at) => [name, data.texts[row[at]]])),
  rules: row.at(-2).map((at) => data.texts[at]),
  headings: row.at(-1).map((at) => headings[at]),
}));

class Result {
  constructor(row) { this.row = row; }
  get ending() { return endings[this.row[UNSHARED.length]]; }
  get id() { return this.operator + this.params; }
  get used() { return this.row.at(-2) === null ? null : Number(this.row.at(-2)); }
  get seconds() { return this.row.at(-1); }
}
UNSHARED.forEach((name, at) =>
  Object.defineProperty(Result.prototype, name, { get() { return data.texts[this.row[at]]; } }));
[...SHARED, "rules", "headings"].forEach((name) =>
  Object.defineProperty(Result.prototype, name, { get() { return this.ending[name]; } }));
const results = data.rows.map((row) => new Result(row));

function grouped(items, keysOf) {
  const groups = new Map();
  const add = (key, item) => groups.get(key)?.push(item) ?? groups.set(key, [item]);
  for (const item of items) {
    const keys = keysOf(item);
    if (Array.isArray(keys)) keys.forEach((key) => add(key, item));
    else add(keys, item);
  }
  return groups;
}

const distinct = (items, field) => [...new Set(items.map((item) => item[field]))].sort();
const wordsOf = (text = "") => text.toLowerCase().split(/\s+/).filter(Boolean);
const originOf = (heading) => (heading.flow ? "unexplained" : "known fault");

// Each kind that occurs, the worst first, with its count.
function tally(items) {
  const groups = grouped(items, (item) => item.kind);
  return data.kinds.filter((kind) => groups.has(kind)).map((kind) => [kind, groups.get(kind).length]);
}
