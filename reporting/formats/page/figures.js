// The views with figures: Plots, Processors and Models.

// Each bin's label, with the largest value that it takes.
const ERROR_BINS = [
  ["exact", 0], ["up to 0.001", 1e-3], ["0.001 to 0.01", 0.01], ["0.01 to 0.1", 0.1], ["0.1 to 1", 1],
  ["1 to 10", 10], ["10 to 1,000", 1e3], ["1,000 to 1e6", 1e6], ["over 1e6", Number.MAX_VALUE],
  ["infinite, or NaN", Infinity], ["no figure"],
];
const TIME_BINS = [
  ["not timed", 0], ["up to 10 ms", 0.01], ["10 to 100 ms", 0.1], ["0.1 to 1 s", 1], ["1 to 10 s", 10],
  ["10 to 100 s", 100], ["over 100 s", Infinity],
];
const binOf = (bins, value) => (bins.find(([, most]) => value !== null && value <= most) ?? bins.at(-1))[0];
const errorBin = (result) => binOf(ERROR_BINS, result.used);
const timeBin = (result) => binOf(TIME_BINS, result.seconds);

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
  const seconds = Math.round(chosen.reduce((sum, result) => sum + result.seconds, 0));
  return [
    element("h3", {}, `Error, of ${counted(chosen.length, "result")}`),
    paragraph("Below the dashed line, the error is over its ", term("budget"), ". A case that was refused, crashed or did not run may have no figure."),
    histogram(view, "error", grouped(chosen, errorBin), ERROR_BINS, "error ÷ budget"),
    element("h3", {}, `Time: ${number(seconds)} s in all`),
    histogram(view, "time", grouped(chosen, timeBin), TIME_BINS, "time for a case"),
  ];
}

function disagreements(chosen) {
  const present = new Set(chosen.map((result) => result.id));
  const [titles, ...rows] = data.disagreements;
  const draw = ([id, ...rest]) => [opening({ ids: id, operator: id.split("[")[0] }, id), ...rest];
  return table("Processors", titles, rows.filter(([id]) => present.has(id)), draw);
}

function models(chosen) {
  const present = new Set(chosen.map(keyOf));
  const tables = Object.entries({ "Models": data.models, "Language models": data.language });
  return [
    paragraph("The figures are against the float model. See ", term("SQNR"), " and ", term("KL"), "."),
    ...tables.filter(([, rows]) => rows.length).flatMap(([name, [titles, ...rows]]) =>
      table(name, titles, rows.filter(([model, flow]) => present.has(`${model} ${flow}`)), (row) => row)),
  ];
}
