// What the views are made of. Users' text reaches the page only as text nodes.

const PAGE_SIZE = 100;
const TERMS = {
  "right": "It ran, and every output was within its budget.",
  "not delegated": "It was right, but the backend took none of it: ExecuTorch's portable kernels ran it.",
  "weak pass": "It was within its budget, but that budget is so wide that a fault could have been missed.",
  "only lowered": "A program was made, but nothing here could run it. It was not checked.",
  "skipped": "It was not checked, as when PyTorch rejects the case or the runtime has no kernel for it.",
  "refused": "Quantizing, lowering, loading or running raised an error.",
  "crashes": "The process died, or ran out of time.",
  "wrong": "It ran with no error, and an output was outside its budget.",
  "flow": "One way to lower and run a model: a backend with its settings, and perhaps a processor.",
  "budget": "How far an output may lie from PyTorch's. It is worked out from the case and the flow's precision.",
  "baseline": "A file of what a flow is known to get wrong, or to leave undelegated.",
  "not as expected": "It differs from the baseline. With no baseline, that is any failure.",
  "known fault": "A bug in the backend's catalogue. An experiment showed that it causes these failures.",
  "unexplained": "No known fault accounts for these failures. They are grouped by their flow and their error.",
  "blamed on": "Whose fault it is: the case, export, the quantizer, your pipeline, the portable kernels or the backend.",
  "the default": "The value of a parameter that a case's id leaves out.",
  "the inputs": "A case runs on several sets of values, such as normal, huge, nan and inf.",
  "SQNR": "The ratio of signal to noise, in decibels. Each 20 dB is one more correct digit.",
  "KL": "How far the program's next-token probabilities lie from the float model's. Zero is no difference.",
};

// A long name may wrap between its parts.
const breakable = (child) => (typeof child !== "string" ? [child] :
  child.split(/(?<=\S{10}[_/,[=])(?=\w)/).flatMap((part, at) => (at ? [document.createElement("wbr"), part] : [part])));

function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) made[name] = value;
    else made.setAttribute(name, value);
  }
  for (const child of children.flat(2)) if (child) made.append(...(tag === "pre" ? [child] : breakable(child)));
  return made;
}

const number = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const classOf = (text) => text.replaceAll(" ", "-");
const tag = (kind, text = kind) => element("span", { class: `tag ${classOf(kind)}` }, text);
const faint = (...text) => element("span", { class: "faint" }, ...text);
const alarm = (text) => text && element("span", { class: "alarm" }, text);
const paragraph = (...content) => element("p", {}, ...content);
// A note marks its code as Markdown does.
const noted = (text) => text.split(/`([^`\n]+)`/).map((part, at) => (at % 2 ? element("samp", {}, part) : part));
const link = (view, ...content) => element("a", { href: addressOf(view) }, ...content);
// It opens the results that these filters choose, and keeps no other.
const opening = (filters, ...content) => link({ ...filters, ...CLOSED, view: "Results" }, ...content);

const term = (name, text = name) =>
  element("button", { class: "term", type: "button", popovertarget: `term-${classOf(name)}` }, text);
const definition = ([name, meaning]) =>
  element("div", { id: `term-${classOf(name)}`, popover: "" }, element("b", {}, name), paragraph(meaning));

function bar(counts, share = 1) {
  const parts = counts.map(([kind, n]) => element("i", { class: classOf(kind), style: `flex:${n}` }));
  const label = counts.map(([kind, n]) => `${number(n)} ${kind}`).join(", ");
  const attributes = { class: "bar", role: "img", title: label, style: `width:${share * 100}%` };
  return element("span", { ...attributes, "aria-label": label }, parts.reverse());
}

// Adds items to `parent`, as far as the last that is open, and gives the button that adds more.
// The address has the list's `name` once for each time that the button was pressed.
function paged(parent, name, items, draw, isOpen = () => false) {
  let shown = 0;
  const add = (count) => {
    const added = items.slice(shown, (shown += count)).map(draw);
    for (const item of added) parent.append(item);
    more.hidden = shown >= items.length;
    more.textContent = `Show more: ${number(Math.max(0, items.length - shown))} left`;
    return added;
  };
  const onclick = () => {
    remember({ more: [...listed("more"), name].join("\n") }, true);
    add(PAGE_SIZE)[0].querySelector("a, summary")?.focus();
  };
  const more = element("button", { class: "more", type: "button", onclick });
  const pages = 1 + listed("more").filter((other) => other === name).length;
  add(PAGE_SIZE * Math.max(pages, Math.ceil((items.findLastIndex(isOpen) + 1) / PAGE_SIZE)));
  return more;
}

const nothing = () => [paragraph("No result matches.")];

function list(name, items, draw, isOpen) {
  const parent = element("div", {});
  return items.length ? [parent, paged(parent, name, items, draw, isOpen)] : nothing();
}

// On a phone each row is a card, so each cell carries its column's title.
function table(name, titles, items, draw) {
  if (!items.length) return nothing();
  const body = element("tbody", {});
  const head = element("tr", {}, titles.map((title) => element("th", { scope: "col" }, title)));
  const cell = (content, at) => element("td", { "data-title": titles[at] }, element("div", {}, content));
  const more = paged(body, name, items, (item) => element("tr", {}, draw(item).map(cell)));
  const frame = { class: "scrolls", role: "group", "aria-label": name, tabindex: 0 };
  return [element("div", frame, element("table", {}, element("thead", {}, head), body)), more];
}

// The address says that it is open, as `key` and `value`.
function folded(key, value, summary, content) {
  const made = element("details", { "data-key": value }, element("summary", {}, summary));
  const fill = () => made.children[1] ?? made.append(element("div", {}, content()));
  made.firstChild.onclick = () => {
    fill();
    const others = listed(key).filter((other) => other !== value);
    remember({ [key]: (made.open ? others : [...others, value]).join("\n") }, true);
  };
  made.ontoggle = fill;
  if ((made.open = listed(key).includes(value))) fill();
  return made;
}

function command(title, text) {
  const shown = element("pre", { class: "command" }, text);
  const status = element("span", { class: "faint", role: "status" });
  const onclick = async () => {
    getSelection().selectAllChildren(shown);
    try {
      await navigator.clipboard.writeText(text);
      status.textContent = " Copied.";
    } catch {
      status.textContent = " This browser lets no page copy. It is selected for you.";
    }
  };
  const copy = element("button", { class: "copy", type: "button", "aria-label": `Copy: ${title}`, onclick }, "Copy");
  return [paragraph(`${title} `, copy, status), shown];
}
