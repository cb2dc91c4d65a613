// The views that list cases: Changes, Findings and Results.

const keyOf = (result) => `${result.id} ${result.flow}`;

function resultRow(result) {
  const summary = [
    tag(result.kind),
    element("code", {}, result.id),
    faint(result.flow + (result.executor && ` on ${result.executor}`)),
    alarm(result.standing),
  ];
  const block = (title, text) => (text ? [paragraph(title), element("pre", {}, text)] : []);
  const used = result.used === Infinity ? "infinitely many" : result.used;
  return folded("case", keyOf(result), summary, () => [
    paragraph(
      `${result.outcome} in ${result.stage}`,
      result.blame ? [", ", term("blamed on"), ` ${result.blame}`] : [],
      used === null ? [] : [`. The error is ${used} times its `, term("budget")],
      result.seconds ? `. It took ${result.seconds} s.` : ".",
    ),
    block("Error", result.error),
    block("Details", result.facts),
    result.rerun && command("Rerun it", result.rerun),
    result.shrink && command("Shrink it", result.shrink),
    block("Log", result.log),
  ]);
}

function resultList(chosen) {
  const open = current().case;
  return list(chosen, resultRow, (result) => open && keyOf(result) === open);
}

function changes(chosen) {
  if (!data.gated) return [paragraph("These results were not held to a ", term("baseline"), ". To compare two runs, use etconform diff.")];
  const groups = grouped(chosen.filter((result) => result.standing), (result) => result.standing);
  const worst = (members) => data.kinds.indexOf(tally(members)[0][0]);
  const sections = [...groups].sort(([, a], [, b]) => worst(a) - worst(b)).flatMap(([standing, members]) =>
    [element("h3", {}, `${standing}: ${counted(members.length, "result")}`), ...resultList(members)]);
  return [
    paragraph("The results that are ", term("not as expected"), " by their ", term("baseline"), "."),
    ...(sections.length ? sections : nothing()),
  ];
}

function findings(chosen) {
  const groups = grouped(chosen, (result) => result.headings);
  const finding = (heading) => {
    const members = groups.get(heading);
    const flows = [...grouped(members, (result) => result.flow)];
    const summary = [
      element("code", {}, heading.name),
      element("b", {}, counted(members.length, "failure")),
      faint(originOf(heading)),
      faint(flows.map(([flow, { length }]) => `${flow} ${number(length)}`).join(", ")),
      alarm(members.some((result) => result.standing) && "not as expected"),
      heading.note && element("span", { class: "note" }, heading.note),
    ];
    return folded("group", heading.name, summary, () => resultList(members));
  };
  const open = current().group;
  const byHarm = grouped(headings.filter((heading) => groups.has(heading)), (heading) => heading.harm);
  const sections = [...byHarm].flatMap(([harm, alike]) =>
    [element("h3", {}, harm), ...list(alike, finding, (heading) => heading.name === open)]);
  return [
    paragraph("Each heading is a ", term("known fault"), ", or an ", term("unexplained"), " error. The most harmful come first."),
    ...(sections.length ? sections : nothing()),
  ];
}
