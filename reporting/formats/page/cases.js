// The views that list cases: Changes, Findings and Results.

const keyOf = (result) => `${result.id} ${result.flow}`;

function resultRow(result) {
  const summary = [
    tag(result.kind),
    element("code", {}, result.id),
    faint(result.flow + (result.executor && ` on ${result.executor}`)),
    alarm(result.standing),
  ];
  const block = (title, text, shown = text) => (text ? [paragraph(title), element("pre", {}, shown)] : []);
  const used = result.used === Infinity ? "infinitely many" : result.used;
  return folded("case", keyOf(result), summary, () => [
    paragraph(
      `${result.outcome} in ${result.stage}`,
      result.blame ? [", ", term("blamed on"), ` ${result.blame}`] : [],
      used === null ? [] : [`. The error is ${used} times its `, term("budget")],
      result.seconds ? `. It took ${result.seconds} s.` : ".",
    ),
    block("Error", result.error),
    block("Details", result.facts, noted(result.facts)),
    result.rerun && command("Rerun it", result.rerun),
    result.shrink && command("Shrink it", result.shrink),
    block("Log", result.log),
  ]);
}

function resultList(chosen, name) {
  const open = new Set(listed("case"));
  return list(name, chosen, resultRow, (result) => open.size && open.has(keyOf(result)));
}

function changes(chosen) {
  if (!data.gated) return [paragraph("These results were not held to a ", term("baseline"), ". To compare two runs, use etconform diff.")];
  const groups = grouped(chosen.filter((result) => result.standing), (result) => result.standing);
  const worst = (members) => data.kinds.indexOf(tally(members)[0][0]);
  const sections = [...groups].sort(([, a], [, b]) => worst(a) - worst(b)).flatMap(([standing, members]) =>
    [element("h3", {}, `${standing}: ${counted(members.length, "result")}`), ...resultList(members, standing)]);
  return [
    paragraph("The results that are ", term("not as expected"), " by their ", term("baseline"), "."),
    ...(sections.length ? sections : nothing()),
  ];
}

// The worst that it does to these results. One with a second fault says less of that.
function harmOf(members) {
  const alone = members.filter((result) => result.headings.length === 1);
  const harms = new Set((alone.length ? alone : members).map((result) => result.harm));
  return data.harms.find((harm) => harms.has(harm));
}

function findings(chosen) {
  const groups = [...grouped(chosen, (result) => result.headings)];
  groups.sort(([a, these], [b, those]) => those.length - these.length || !a.flow - !b.flow || (a.key < b.key ? -1 : 1));
  const finding = ([heading, members]) => {
    const flows = [...grouped(members, (result) => result.flow)];
    const summary = [
      element("code", {}, heading.name),
      element("b", {}, counted(members.length, "failure")),
      faint(originOf(heading)),
      faint(flows.map(([flow, { length }]) => `${flow} ${number(length)}`).join(", ")),
      alarm(members.some((result) => result.standing) && "not as expected"),
      heading.note && element("span", { class: "note" }, noted(heading.note)),
    ];
    return folded("group", heading.key, summary, () => resultList(members, heading.key));
  };
  const open = new Set(listed("group"));
  const byHarm = grouped(groups, ([, members]) => harmOf(members));
  const sections = data.harms.filter((harm) => byHarm.has(harm)).flatMap((harm) => [
    element("h3", {}, `${harm}: ${counted(byHarm.get(harm).length, "finding")}`),
    ...list(harm, byHarm.get(harm), finding, ([heading]) => open.has(heading.key)),
  ]);
  return [
    paragraph(
      `${counted(groups.length, "finding")}. Each is a `, term("known fault"), ", or an ", term("unexplained"),
      " error of one flow. The most harmful come first, and among those the largest.",
    ),
    ...(sections.length ? sections : nothing()),
  ];
}
