// The views with figures: Plots, Processors and Models.

// Each bin's label, with the largest value that it takes.
const ERROR_BINS = [
  ["exact", 0], ["up to 0.001", 1e-3], ["0.001 to 0.01", 0.01], ["0.01 to 0.1", 0.1], ["0.1 to 1", 1],
  ["1 to 10", 10], ["10 to 1,000", 1e3], ["1,000 to 1e6", 1e6], ["over 1e6", Number.MAX_VALUE],
  ["infinite, or NaN", Infinity],
];
const TIME_BINS = [
  ["up to 10 ms", 0.01], ["10 to 100 ms", 0.1], ["0.1 to 1 s", 1], ["1 to 10 s", 10],
  ["10 to 100 s", 100], ["over 100 s", Infinity],
];
const binOf = (bins, value) => bins.find(([, most]) => value <= most)[0];
const errorBin = (result) => (result.used === null ? "no figure" : binOf(ERROR_BINS, result.used));
const timeBin = (result) => (result.seconds ? binOf(TIME_BINS, result.seconds) : "not timed");

// Its bars lie on their sides, so that their labels can be read at any width.
function histogram(view, key, groups, bins, title) {
  const most = Math.max(1, ...[...groups.values()].map((members) => members.length));
  const rows = bins.map(([label, limit]) => {
    const members = groups.get(label) ?? [];
    const drawn = members.length ? opening({ ...view, [key]: label }, bar(tally(members), members.length / most)) : "";
    const parts = [label, drawn, number(members.length)].map((part) => element("div", {}, part));
    return element("div", { class: key === "error" && limit === 1 ? "bin limit" : "bin" }, parts);
  });
  const axes = element("div", { class: "axes" }, element("b", {}, title), element("b", {}, "number of results"));
  return element("div", { class: "plot", id: `${key}-plot` }, axes, rows);
}

function plots(chosen, view) {
  const [errors, times] = [errorBin, timeBin].map((bin) => grouped(chosen, bin));
  const [unmeasured, untimed] = [errors.get("no figure")?.length ?? 0, times.get("not timed")?.length ?? 0];
  if (!chosen.length) return nothing();
  if (Math.min(unmeasured, untimed) === chosen.length) {
    return [paragraph("These results have no figures. A ", term("baseline"), " records how each case ended, and not its error or its time.")];
  }
  const seconds = Math.round(chosen.reduce((sum, result) => sum + result.seconds, 0));
  const leftOut = (count, filters, why) =>
    (count ? [paragraph("Left out: ", opening({ ...view, ...filters }, counted(count, "result")), why)] : []);
  return [
    element("h3", {}, `Error, of ${counted(chosen.length - unmeasured, "result")}`),
    paragraph("Below the dashed line, the error is over its ", term("budget"), "."),
    histogram(view, "error", errors, ERROR_BINS, "error ÷ budget"),
    ...leftOut(unmeasured, { error: "no figure" }, " with no figure, as from a baseline or a case that did not run."),
    element("h3", {}, `Time: ${number(seconds)} s in all`),
    histogram(view, "time", times, TIME_BINS, "time for a case"),
    ...leftOut(untimed, { time: "not timed" }, " with no time."),
  ];
}

// Opens one case, on each flow or on one.
const openingCase = (result, flow, ...content) =>
  link({ view: "Results", operator: result.operator, ids: idsOf({ params: [...paramsOf(result)] }).join(" "), flow, case: flow && keyOf(result) }, ...content);

function disagreements(chosen) {
  const present = new Map(chosen.map((result) => [result.id, result]));
  const [titles, ...rows] = data.disagreements;
  const draw = ([id, ...rest]) => [openingCase(present.get(id), "", id), ...rest];
  return table("Processors", titles, rows.filter(([id]) => present.has(id)), draw);
}

function models(chosen) {
  const present = new Map(chosen.map((result) => [keyOf(result), result]));
  const tables = Object.entries({ "Models": data.models, "Language models": data.language });
  const draw = ([model, flow, , ...metrics]) => {
    const result = present.get(`${model} ${flow}`);
    return [openingCase(result, flow, model), flow, tag(result.kind), ...metrics];
  };
  return [
    paragraph("The figures are against the float model. See ", term("SQNR"), " and ", term("KL"), "."),
    ...tables.filter(([, rows]) => rows.length).flatMap(([name, [titles, ...rows]]) =>
      table(name, titles, rows.filter(([model, flow]) => present.has(`${model} ${flow}`)), draw)),
  ];
}
