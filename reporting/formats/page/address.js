// The address holds the view, so that reload, Back and a link that is sent all work.

const current = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const addressOf = (view) => `#${new URLSearchParams(Object.entries(view).filter(([, value]) => value))}`;

// What is open, and which lists show more: one on each line. A link to another view leaves these behind.
const CLOSED = { group: "", case: "", more: "" };
const listed = (key) => current()[key]?.split("\n") ?? [];
// The filters that have no control of their own, and how the page names them.
const NARROWINGS = {
  operator: (name) => `in ${name}`,
  ids: (words) => `with ${words} in the id`,
  rule: (text) => `that are ${text}`,
  error: (label) => `with error ÷ budget: ${label}`,
  time: (label) => `with time: ${label}`,
};

// `amend` makes no new step for Back.
function remember(changes, amend) {
  history[amend ? "replaceState" : "pushState"](null, "", addressOf({ ...current(), ...changes }));
}
