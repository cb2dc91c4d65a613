// What stays on the page, and the drawing of the view that the address names.

const VIEWS = new Map([
  ["Changes", ["What changed?", changes]],
  ["Findings", ["What do I fix first?", findings]],
  ["Support", ["Is this operator safe for me?", support]],
  ["Matrix", ["Each operator on each flow", matrix]],
  ["Results", ["Each result", (chosen) => resultList(chosen, "Results")]],
  ["Plots", ["Errors and times", plots]],
  ...(data.disagreements.length ? [["Processors", ["Where processors disagree", disagreements]]] : []),
  ...(data.models.length || data.language.length ? [["Models", ["Whole models", models]]] : []),
]);
const CONTROLS = ["search", "flow", "kind", "dtype", "unexpected", "split"].map(byId);
const unexpected = results.filter((result) => result.standing);
const firstView = unexpected.length ? "Changes" : headings.length ? "Findings" : "Support";

function questions() {
  const changed = unexpected.length ? `${counted(unexpected.length, "result")} not as expected.` : "Nothing, in these results.";
  const answers = {
    Changes: (data.gated ? changed : "There is no baseline to say.") + (data.gaps.length ? " Some results are missing." : ""),
    Findings: data.explanation || (headings.length ? "Some cases are broken." : "No case here failed."),
    Support: `Look it up among ${counted(distinct(results, "operator").length, "operator")}.`,
  };
  return Object.entries(answers).map(([view, answer]) =>
    element("li", {}, link({ view }, VIEWS.get(view)[0]), paragraph(answer)));
}

function scoreboard() {
  const kinds = [...data.kinds].reverse();
  const titles = ["flow", "share", "results", ...kinds, "not as expected"];
  return table("Scoreboard", titles, [...grouped(results, (result) => result.flow)], ([flow, members]) => {
    const counts = new Map(tally(members));
    const executors = distinct(members, "executor").filter(Boolean).join(", ");
    const score = (filters, count, shown = (text) => text) =>
      (count ? opening({ flow, ...filters }, shown(number(count))) : element("span", { class: "zero" }, "0"));
    return [
      [flow, executors && faint(` on ${executors}`)],
      opening({ flow }, bar([...counts])),
      score({}, members.length),
      ...kinds.map((kind) => score({ kind }, counts.get(kind))),
      score({ unexpected: "yes" }, members.filter((result) => result.standing).length, alarm),
    ];
  });
}

function draw() {
  const view = current();
  const name = VIEWS.has(view.view) ? view.view : firstView;
  const [title, content] = VIEWS.get(name);
  const chosen = filtered(view);
  for (const control of CONTROLS) {
    const value = view[control.id] ?? "";
    if (control.type === "checkbox") control.checked = Boolean(value);
    else if (control.value !== value) control.value = value;
  }
  byId("splitting").hidden = name !== "Matrix";
  for (const tab of byId("tabs").children) {
    tab.href = addressOf({ ...view, ...CLOSED, view: tab.textContent });
    tab.setAttribute("aria-current", tab.textContent === name ? "page" : "false");
  }
  const within = Object.entries(NARROWINGS).filter(([key]) => view[key]).map(([key, say]) => say(view[key]));
  byId("count").textContent = [`${number(chosen.length)} of ${number(results.length)}`, ...within].join(", ");
  byId("title").textContent = title;
  byId("view").replaceChildren(...content(chosen, view));
}

// The links that were followed from a view, so that Back can give the focus back.
const followed = new Map();

function navigated() {
  const before = document.activeElement;
  draw();
  const links = [...byId("view").querySelectorAll("a")];
  const left = links.find((link) => link.hash === followed.get(location.hash));
  if (left && !before.closest("nav, form")) left.focus();
  else if (!before.closest("nav, form")) arrive();
}

// On a phone the header fills several screens, so a link goes on to its answer: what was opened last.
function arrive() {
  const keys = [...listed("group"), ...listed("case")];
  const open = [...document.querySelectorAll("details[open]")];
  const last = keys.map((key) => open.find((one) => one.dataset.key === key)).findLast(Boolean);
  const answer = last?.firstChild ?? byId("title");
  answer.focus({ preventScroll: true });
  answer.scrollIntoView();
}

function start() {
  byId("headline").textContent = data.headline;
  byId("remarks").append(
    ...data.gaps.map((gap) => element("p", { class: "gap" }, gap)),
    ...data.notes.map((note) => paragraph(note)),
  );
  byId("questions").append(...questions());
  byId("scoreboard").append(...scoreboard());
  byId("legend").append(...[...data.kinds].reverse().map((kind) => term(kind, tag(kind))), term("not as expected"));
  byId("terms").append(...Object.entries(TERMS).map(definition));
  byId("tabs").append(...[...VIEWS.keys()].map((view) => link({ view }, view)));
  const choices = [
    ["flow", "every flow", distinct(results, "flow")],
    ["kind", "every result", data.kinds],
    ["dtype", "every dtype", [...new Set(endings.flatMap((ending) => splitDtypes(ending.dtype)))].sort()],
  ];
  for (const [id, everything, values] of choices) {
    byId(id).append(new Option(everything, ""), ...values.map((value) => new Option(value, value)));
  }
  byId("filters").oninput = ({ target }) => {
    const value = target.type === "checkbox" ? target.checked && "yes" : target.value;
    // A search is one step for Back, however many keys it takes.
    remember({ [target.id]: value, more: "" }, target.id === "search" && current().search);
    draw();
  };
  byId("filters").onsubmit = (event) => event.preventDefault();
  byId("clear").onclick = () => {
    history.pushState(null, "", addressOf({ view: current().view }));
    draw();
  };
  byId("skip").onclick = () => byId("title").focus();
  byId("view").addEventListener("click", ({ target }) => followed.set(location.hash, target.closest("a")?.hash));
  addEventListener("hashchange", navigated);
  draw();
  if (location.hash) arrive();
}

start();
