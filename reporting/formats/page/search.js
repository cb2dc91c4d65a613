// Reads what people type: `AvgPool2d`, `avg_pool2d(ceil_mode=True)`, `conv2d in float16 on qnn`.
// Names and values match whole, and a flow, a dtype or a result means what its menu does.

const FILLERS = new Set(["in", "on", "with"]);
const DTYPE = /^((b?float|u?int|complex)\d+|bool)$/;
const DTYPE_ALIASES = new Map(Object.entries({
  fp16: "float16", half: "float16", bf16: "bfloat16", fp32: "float32", float: "float32", fp64: "float64", double: "float64",
  int: "int32", long: "int64",
}));
// PyTorch's names, and the suites' own.
const OPERATOR_ALIASES = new Map(Object.entries({
  interpolate: /^upsample/, convolution: /^conv(_|\dd)/, conv1d: /^conv_pad/, conv2d: /^conv_(pad|channels)/, conv3d: /^conv_pad/,
  pad: /_pad$/, min: /^minimum$/, max: /^maximum$/, matmul: /^b?mm/,
}));
const SQUARE = new Set(["kernel", "stride", "padding", "output_padding", "dilation"]);
const NAMESPACE = /^((torch|nn|functional|f|ops|aten)(\.|::))+/;
// A parameter with its value, which may be a tuple, or else a word.
const TERM = /(\w+)\s*=\s*((?:\([^()]*\)|\[[^[\]]*\]|[^\s,()[\]])+)|[^\s,()[\]=]+/g;

const squashed = (name) => name.toLowerCase().replaceAll("_", "");
const lastPart = (operator) => operator.split("/").at(-1);
const escaped = (text) => text.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
const whole = (text) => new RegExp(`(?<!\\w|\\d\\.)${escaped(text)}(?!\\w|\\.\\d)`, "i");

const OPERATORS = distinct(results, "operator");

// `operators/add` is that alone. `add` has relatives such as `add_scalar`, whose failures must not be missed.
// So are the cases of a family of several operators, whose ids say `op=add`.
function operatorsCalled(word) {
  const called = (name) => OPERATORS.filter((one) => [one, lastPart(one)].some((own) => squashed(own) === squashed(name)));
  const bare = word.replace(/\.\w+$/, "");
  const spellings = [word, bare, bare.replace(/_(with_indices|copy)$/, ""), bare.replace(/[123]d$/, "")];
  const exact = spellings.map(called).find((found) => found.length) ?? [];
  const names = word.includes("/") ? [] : exact.map(lastPart);
  const isRelative = (one) => OPERATOR_ALIASES.get(bare)?.test(one) || names.some((name) => `_${one}_`.includes(`_${name}_`));
  const all = [...new Set([...exact, ...OPERATORS.filter((one) => isRelative(lastPart(one)))])];
  const isMember = (result) => result.params.includes("op=") && names.some((name) => squashed(name) === squashed(paramsOf(result).get("op") ?? ""));
  return all.length ? { exact, all, isMember } : null;
}

// The longest come first, since "xnnpack on cortex-a76" is one flow.
const PHRASES = [...distinct(results, "flow").map((name) => ["flows", name]), ...data.kinds.map((name) => ["kinds", name])]
  .sort(([, a], [, b]) => b.length - a.length)
  .map(([key, name]) => [key, name, new RegExp(`(?<!\\S)${escaped(name)}(?![^\\s,])`, "i")]);

// An id spells (2, 3) as 2x3, and 2.0 is 2.
function plainValue(text) {
  const value = text.toLowerCase().replace(/^['"]|['"]$/g, "").replace(NAMESPACE, "");
  if (/^[([][-\d,\s]+[)\]]$/.test(value)) return value.match(/-?\d+/g)?.join("x") ?? value;
  return /^-?\d*\.?\d{1,15}(e[-+]?\d+)?$/.test(value) ? String(Number(value)) : value;
}

// One spelling, for what is typed and for what an id says.
function plainParam(name, text) {
  const [key, value] = [name.toLowerCase().replace(/^kernel_size$/, "kernel"), plainValue(text)];
  if (key === "bias" && ["false", "none"].includes(value)) return [key, "absent"];
  return [key, SQUARE.has(key) ? value.replace(/^(\d+)(x\1)+$/, "$1") : value];
}

// A case may have several, as `dtypes=uint8xint8`, `index_dtype=int32` and `to=bool` do.
const splitDtypes = (text) => text.split(/(?<=\d|bool)x/);
const hasDtype = (dtype) => (result) => splitDtypes(result.dtype).includes(dtype) ||
  (result.params.includes(`=${dtype}`) && [...paramsOf(result).values()].includes(dtype));

function parsed(text = "") {
  const query = { operators: null, flows: [], kinds: [], dtypes: [], params: [], words: [] };
  for (const [key, name, pattern] of PHRASES) {
    if (pattern.test(text)) query[key].push(name);
    text = text.replace(pattern, " ");
  }
  for (const [term, key, value] of text.toLowerCase().matchAll(TERM)) {
    const word = key ? plainValue(value) : term.replace(NAMESPACE, "");
    const dtype = DTYPE_ALIASES.get(word) ?? word;
    // Later in the text, `copy` or `sum` is more likely a word of an error.
    const named = !key && !query.operators && !query.words.length && operatorsCalled(word);
    if (key ? key === "dtype" : DTYPE.test(dtype)) query.dtypes.push(dtype);
    else if (key) query.params.push(plainParam(key, value));
    else if (named) query.operators = named;
    else if (word && !FILLERS.has(word)) query.words.push(word);
  }
  return query;
}

// All that the search, the menus and a link ask for.
function asked(view) {
  const query = parsed(view.search);
  // Of two flows that are typed, either will do. A menu narrows that.
  for (const key of ["flow", "kind"]) {
    const typed = query[`${key}s`];
    if (view[key]) query[`${key}s`] = [!typed.length || typed.includes(view[key]) ? view[key] : null];
  }
  if (view.dtype) query.dtypes.push(view.dtype);
  return query;
}

const paramsByText = new Map();
function paramsOf({ params: text }) {
  if (!paramsByText.has(text)) {
    const pairs = [...text.slice(1, -1).matchAll(/([^=,]+)=([^,]*)/g)];
    paramsByText.set(text, new Map(pairs.map(([, key, value]) => plainParam(key, value))));
  }
  return paramsByText.get(text);
}

// Whether its id has each of these: `key=value`, or a key or a value alone.
function withIds(terms) {
  const pairs = terms.map((term) => term.split("="));
  return (result) => pairs.every(([key, value]) => {
    const params = paramsOf(result);
    return value === undefined ? params.has(key) || [...params.values()].includes(plainValue(key)) : params.get(key) === value;
  });
}
const idsOf = (query) => query.params.map((pair) => pair.join("="));

function wordsShown(ending) {
  const causes = ending.headings.flatMap((heading) => [heading.name, heading.note, originOf(heading)]);
  const labels = [ending.standing && "not as expected", ending.blame && "blamed on"];
  return [...SHARED.map((name) => ending[name]), ...ending.rules, ...causes, ...labels].join("\n");
}

// The other tables have a row for a case too.
const tableRows = grouped([data.disagreements, data.models, data.language].flat(), (row) => row[0]);
let endingTexts;

// Whether a result shows a word anywhere. Each distinct text is searched once.
function showing(word) {
  endingTexts ??= endings.map(wordsShown);
  const pattern = whole(word);
  const [inText, inEnding] = [data.texts, endingTexts].map((texts) => texts.map((text) => pattern.test(text)));
  // A part of its name finds an operator while that is being typed. Its row then shows the whole.
  const inName = new Set(OPERATORS.filter((name) => squashed(name).includes(squashed(word))));
  const inTables = (id) => pattern.test(tableRows.get(id)?.join(" ") ?? "");
  return (result) =>
    inEnding[result.row[UNSHARED.length]] || UNSHARED.some((_, at) => inText[result.row[at]]) ||
    inName.has(result.operator) || (tableRows.size && inTables(result.id));
}

// For the other keys of the address that filter: from a value to a test of a result.
const FILTERS = {
  operator: (name) => (result) => result.operator === name,
  unexpected: () => (result) => result.standing,
  rule: (text) => (result) => result.rules.includes(text),
  ids: (text) => withIds(wordsOf(text)),
  error: (label) => (result) => errorBin(result) === label,
  time: (label) => (result) => timeBin(result) === label,
};

function filtered(view) {
  const query = asked(view);
  const tests = [
    ...["flow", "kind"].filter((key) => query[`${key}s`].length).map((key) => (result) => query[`${key}s`].includes(result[key])),
    ...query.dtypes.map(hasDtype),
    ...(query.operators ? [(result) => query.operators.all.includes(result.operator) || query.operators.isMember(result)] : []),
    ...(query.params.length ? [withIds(idsOf(query))] : []),
    ...Object.keys(FILTERS).filter((key) => view[key]).map((key) => FILTERS[key](view[key])),
    ...query.words.map(showing),
  ];
  return tests.reduce((kept, test) => kept.filter(test), results);
}
