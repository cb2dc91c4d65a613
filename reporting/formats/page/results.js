"use strict";
// The results, and the filters that choose among them.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

// A row has the places of its own texts, then that of an ending which it shares with others.
const UNSHARED = ["operator", "params", "flow", "error", "facts", "log", "rerun", "shrink"];
const SHARED = [
  "dtype", "kind", "answer", "outcome", "standing", "stage", "blame", "signature", "executor",
];
const headings = data.headings.map(([name, note, harm, known]) => ({ name, note, harm, known }));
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
  get searchedId() { return (this.lowered ??= this.id.toLowerCase()); }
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
const originOf = (heading) => (heading.known ? "known fault" : "unexplained");

// Each kind that occurs, the worst first, with its count.
function tally(items) {
  const groups = grouped(items, (item) => item.kind);
  return data.kinds.filter((kind) => groups.has(kind)).map((kind) => [kind, groups.get(kind).length]);
}

function wordsShown(ending) {
  const causes = ending.headings.flatMap((heading) => [heading.name, heading.note, heading.harm, originOf(heading)]);
  const labels = [ending.standing && "not as expected", ending.blame && "blamed on"];
  return [...SHARED.map((name) => ending[name]), ...ending.rules, ...causes, ...labels].join("\n");
}

// The other tables have a row for a case too.
const tableRows = grouped([data.disagreements, data.models, data.language].flat(), (row) => row[0]);
let searched;

// Whether a result shows a word anywhere. Each distinct text is searched once.
function showing(word) {
  const lower = (texts) => texts.map((text) => text.toLowerCase());
  searched ??= [lower(data.texts), lower(endings.map(wordsShown))];
  const [inText, inEnding] = searched.map((texts) => texts.map((text) => text.includes(word)));
  const inTables = (id) => tableRows.get(id)?.join(" ").toLowerCase().includes(word);
  return (result) =>
    inEnding[result.row[UNSHARED.length]] || UNSHARED.some((_, at) => inText[result.row[at]]) ||
    result.searchedId.includes(word) || (tableRows.size && inTables(result.id));
}

const withIds = (words) => (result) => words.every((word) => result.searchedId.includes(word));

// For each key of the address that filters: from its value to a test of a result.
const FILTERS = {
  ...Object.fromEntries(["operator", "flow", "kind", "dtype"].map((name) =>
    [name, (value) => (result) => result[name] === value])),
  unexpected: () => (result) => result.standing,
  rule: (text) => (result) => result.rules.includes(text),
  ids: (text) => withIds(wordsOf(text)),
  error: (label) => (result) => errorBin(result) === label,
  time: (label) => (result) => timeBin(result) === label,
  search: (text) => {
    const tests = wordsOf(text).map(showing);
    return (result) => tests.every((test) => test(result));
  },
};

function filtered(view) {
  const keys = Object.keys(FILTERS).filter((key) => view[key]);
  return keys.reduce((kept, key) => kept.filter(FILTERS[key](view[key])), results);
}
