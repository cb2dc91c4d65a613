// The views with a row for each operator: Support and Matrix.

const byOperator = grouped(results, (result) => result.operator);

// An operator that was named has a row even if nothing of the kind was tried.
function namedOperators(query, view) {
  const isPlain = !(query.words.length || query.kinds.length || ["unexpected", "rule", "error", "time"].some((key) => view[key]));
  return isPlain ? (query.operators?.all ?? []).filter((name) => !view.operator || name === view.operator) : [];
}

// An id leaves out a default, and may spell a parameter otherwise. A CSV gives no dtype.
// So failures that do not say may be what was meant.
function doubtfulAmong(others, dtypes, ids) {
  const mayHaveDtype = (result) => result.dtype === "unknown" || dtypes.every((dtype) => hasDtype(dtype)(result));
  const mayHave = (term) => (result) => withIds([term])(result) || !paramsOf(result).has(term.split("=")[0]);
  return [mayHaveDtype, ...ids.map(mayHave)].reduce((kept, test) => kept.filter(test), others.filter((result) => result.headings.length));
}

// What a row says rests on all of its cases that have the dtype and the parameters which were
// asked for. So a search for "right" cannot hide the wrong ones.
function operatorRow(operator, splitDtype, query, view) {
  const name = operator.toLowerCase();
  const all = byOperator.get(operator);
  const words = query.words.filter((word) => !name.includes(word) && all.some(withIds([word])));
  const member = query.operators?.all.includes(operator) === false && all.find(query.operators.isMember);
  const ids = [...new Set([...(member ? [`op=${paramsOf(member).get("op")}`] : []), ...idsOf(query), ...wordsOf(view.ids), ...words])];
  const dtypes = splitDtype ? [splitDtype] : [...new Set(query.dtypes)];
  const ofRow = splitDtype ? all.filter((result) => result.dtype === splitDtype) : all;
  const wanted = splitDtype ? [] : dtypes;
  const isMeant = (result) => wanted.every((dtype) => hasDtype(dtype)(result)) && withIds(ids)(result);
  const isExact = query.operators?.exact.includes(operator) ?? false;
  return {
    operator, isExact, dtype: dtypes.join(" and "), ids: ids.join(" "), cases: ofRow.filter(isMeant),
    doubtful: doubtfulAmong(ofRow.filter((result) => !isMeant(result)), wanted, ids),
    closeness: isExact || query.words.some((word) => name.includes(word)),
  };
}

// The filters choose the rows.
function operatorRows(chosen, view, isSplit) {
  const query = asked(view);
  const keyOf = (result) => (isSplit ? `${result.operator}\n${result.dtype}` : result.operator);
  const [groups, named] = [grouped(chosen, keyOf), namedOperators(query, view)];
  const hasRow = (result) => !isSplit || query.dtypes.every((dtype) => hasDtype(dtype)(result));
  for (const key of named.flatMap((operator) => byOperator.get(operator).filter(hasRow).map(keyOf))) {
    if (!groups.has(key)) groups.set(key, []);
  }
  const rows = [...groups].map(([key, matching]) => {
    const [operator, dtype] = isSplit ? key.split(/\n(?=.*$)/) : [key];
    return { key, matching, isNamed: named.includes(operator), ...operatorRow(operator, dtype, query, view) };
  });
  const order = (a, b) => b.closeness - a.closeness || (a.key < b.key ? -1 : 1);
  return rows.filter((row) => row.cases.length || (row.isNamed && ((row.isExact && !isSplit) || row.doubtful.length))).sort(order);
}

// With a link to all the cases of the operator on the flow.
function doubt(doubtful, filters) {
  if (!doubtful) return "";
  const dtype = doubtful.some((result) => result.dtype === "unknown") ? "" : filters.dtype;
  return paragraph(
    alarm(`Failures among the cases whose ids do not give this: ${number(doubtful.length)}.`), " ",
    opening({ ...filters, dtype }, "See all its cases"),
  );
}

const WHY_DOUBTFUL = "An id leaves out a default, and may spell a parameter otherwise.";

function flowsOf(view) {
  const { flows } = asked(view);
  return flows.length ? flows.filter(Boolean) : distinct(results, "flow");
}

// The worst that became of these cases.
function worstOf(cases) {
  const [[kind, count]] = tally(cases);
  const answers = distinct(cases.filter((result) => result.kind === kind), "answer");
  return { kind, count, answer: answers.length > 1 ? kind : answers[0] };
}

function matrix(chosen, view) {
  const flows = flowsOf(view);
  const titles = ["operator", ...(view.split ? ["dtype"] : []), ...flows];
  const draw = ({ operator, dtype, ids, cases, doubtful }) => {
    const [byFlow, doubts] = [cases, doubtful].map((some) => grouped(some, (result) => result.flow));
    const cells = flows.map((flow) => {
      const members = byFlow.get(flow);
      const warning = doubt(doubts.get(flow), { operator, flow, dtype });
      if (!members) return [faint("not tried"), warning];
      const { kind, count } = worstOf(members);
      const share = count < members.length ? ` ${number(count)} of ${number(members.length)}` : "";
      return [opening({ operator, flow, dtype, ids }, bar(tally(members)), kind, faint(share)), warning];
    });
    return [[operator, ids && faint(` with ${ids}`), !view.split && dtype && faint(` in ${dtype}`)], ...(view.split ? [dtype] : []), ...cells];
  };
  return [
    paragraph("A cell names the worst result of an operator's cases on a ", term("flow"), ", whichever result is filtered for. ", WHY_DOUBTFUL),
    ...table("Matrix", titles, operatorRows(chosen, view, view.split), draw),
  ];
}

const MOST_LISTED = 6;

// For a rule that no short sentence can give: the parameters of its cases.
function listing(cases) {
  const shown = cases.slice(0, MOST_LISTED).map(paramsOf);
  const names = [...new Set(shown.flatMap((params) => [...params.keys()]))].sort();
  if (!names.length) return "";
  const row = (cell, texts) => element("tr", {}, texts.map((text) => element(cell, {}, text)));
  const rows = shown.map((params) => row("td", names.map((name) => params.get(name) ?? "default")));
  const rest = cases.length - shown.length;
  return [element("table", { class: "listing", tabindex: 0 }, row("th", names), rows), rest ? faint(`and ${number(rest)} more`) : ""];
}

function support(chosen, view) {
  const everyFlow = flowsOf(view);
  const rows = operatorRows(chosen, view, false).flatMap((row) => {
    const byFlow = grouped(row.cases, (result) => result.flow);
    const doubts = grouped(row.doubtful, (result) => result.flow);
    const flows = distinct(row.matching, "flow").filter((flow) => byFlow.has(flow));
    const untried = row.isNamed ? everyFlow.filter((flow) => !byFlow.has(flow) && (row.isExact || doubts.has(flow))) : [];
    return [...flows, ...untried].map((flow) => ({ ...row, flow, cases: byFlow.get(flow), doubtful: doubts.get(flow) }));
  });
  const draw = ({ operator, flow, dtype, ids, cases, doubtful }) => {
    const name = [operator, ids && faint(` with ${ids}`), dtype && faint(` in ${dtype}`)];
    const warning = doubt(doubtful, { operator, flow, dtype });
    if (!cases) return [name, flow, "not tried", warning];
    const filters = { operator, flow, dtype, ids };
    const { kind, count, answer } = worstOf(cases);
    const isOfAll = count === cases.length;
    const share = `${isOfAll ? "" : `${number(count)} of `}${counted(cases.length, "case")}`;
    const rank = ([, [first]]) => data.kinds.indexOf(first.kind);
    const rules = [...grouped(cases, (result) => result.rules)].sort((a, b) => rank(a) - rank(b));
    const items = rules.map(([rule, members]) => element(
      "li", {}, tag(members[0].kind, rule), " ", opening({ ...filters, rule }, counted(members.length, "case")),
      rule.includes(data.listed) && listing(members),
    ));
    const areAlike = distinct(cases, "answer").length === 1 && !cases[0].headings.length;
    return [name, flow, [tag(kind, answer), " ", opening(filters, share)], [areAlike ? faint("in each of them") : element("ul", {}, items), warning]];
  };
  return [
    paragraph(
      "Search for an operator and its parameters. A rule holds for every case here that meets its condition, ",
      "and proves nothing of others. See ", term("the default"), " and ", term("the inputs"), ". ", WHY_DOUBTFUL,
    ),
    ...(rows.length ? table("Support", ["operator", "flow", "at worst", "when"], rows, draw) : [paragraph("No case here matches. It was not tried, or has another name.")]),
  ];
}
