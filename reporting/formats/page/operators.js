// The views with a row for each operator: Support and Matrix.

// The filters choose the rows. What a row says rests on all of its cases, unless a word of the
// search names some by their ids. So a search for "right" cannot hide the wrong ones.
function operatorRows(chosen, view, isSplit) {
  const words = wordsOf(view.search);
  const rowOf = (result) => (isSplit ? `${result.operator}\n${result.dtype}` : result.operator);
  const all = grouped(results, (result) => result.operator);
  const rows = [...grouped(chosen, rowOf)].map(([key, matching]) => {
    const { operator } = matching[0];
    const [whole, name] = [all.get(operator), operator.toLowerCase()];
    const ids = words.filter((word) => !name.includes(word) && whole.some(withIds([word])));
    const dtype = isSplit ? matching[0].dtype : view.dtype;
    const cases = whole.filter(withIds(ids)).filter((result) => !dtype || result.dtype === dtype);
    const closeness = words.includes(name.split("/").at(-1)) + words.some((word) => name.includes(word));
    return { key, operator, dtype, matching, whole, cases, closeness, ids: ids.join(" ") };
  });
  const order = (a, b) => b.closeness - a.closeness || (a.key < b.key ? -1 : 1);
  return rows.filter((row) => row.cases.length).sort(order);
}

// The worst that became of these cases.
function worstOf(cases) {
  const [[kind, count]] = tally(cases);
  const answers = distinct(cases.filter((result) => result.kind === kind), "answer");
  return { kind, count, answer: answers.length > 1 ? kind : answers[0] };
}

function matrix(chosen, view) {
  const flows = view.flow ? [view.flow] : distinct(results, "flow");
  const titles = ["operator", ...(view.split ? ["dtype"] : []), ...flows];
  const draw = ({ operator, dtype, ids, cases, whole }) => {
    const byFlow = grouped(cases, (result) => result.flow);
    const cells = flows.map((flow) => {
      const members = byFlow.get(flow);
      if (!members) return faint(whole.some((result) => result.flow === flow) ? "no such case ran" : "not tried");
      const { kind, count } = worstOf(members);
      const share = count < members.length ? ` ${number(count)} of ${number(members.length)}` : "";
      return opening({ operator, flow, dtype, ids }, bar(tally(members)), kind, faint(share));
    });
    return [[operator, ids && faint(` with ${ids}`)], ...(view.split ? [dtype] : []), ...cells];
  };
  return [
    paragraph("A cell names the worst result of an operator's cases on a ", term("flow"), ", whichever result is filtered for."),
    ...table("Matrix", titles, operatorRows(chosen, view, view.split), draw),
  ];
}

function support(chosen, view) {
  const rows = operatorRows(chosen, view, false).flatMap((row) => {
    const byFlow = grouped(row.cases, (result) => result.flow);
    const flows = distinct(row.matching, "flow").filter((flow) => byFlow.has(flow));
    return flows.map((flow) => ({ ...row, flow, cases: byFlow.get(flow) }));
  });
  const draw = ({ operator, flow, dtype, ids, cases }) => {
    const filters = { operator, flow, dtype, ids };
    const { kind, count, answer } = worstOf(cases);
    const isOfAll = count === cases.length;
    const share = `${isOfAll ? "" : `${number(count)} of `}${counted(cases.length, "case")}`;
    const rank = ([, [first]]) => data.kinds.indexOf(first.kind);
    const rules = [...grouped(cases, (result) => result.rules)].sort((a, b) => rank(a) - rank(b));
    const items = rules.map(([rule, members]) =>
      element("li", {}, tag(members[0].kind, rule), " ", opening({ ...filters, rule }, counted(members.length, "case"))));
    const areAlike = distinct(cases, "answer").length === 1 && !cases[0].headings.length;
    return [
      [operator, ids && faint(` with ${ids}`), dtype && faint(` in ${dtype}`)],
      flow,
      [tag(kind, answer), " ", opening(filters, share)],
      areAlike ? faint("in each of them") : element("ul", {}, items),
    ];
  };
  return [
    paragraph(
      "Search for an operator and its parameters. A rule holds for every case here that meets its condition, ",
      "and proves nothing of others. See ", term("the default"), " and ", term("the inputs"), ".",
    ),
    ...table("Support", ["operator", "flow", "at worst", "when"], rows, draw),
  ];
}
