// Users' text enters the page only as text nodes, through `element`.

const MOST_FIELDS = 60;
const LIKELIEST = 8;
// A word with less than this share of the largest effect would be marked as if it mattered.
const LEAST_SHARE = 0.005;
const HINTS = { date: "2025-01-31", list: "one; another", vector: "[0.1, 0.2]" };

const byId = (id) => document.getElementById(id);
const inputs = new Map();
let model;
let latestRequest = 0;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const paragraph = (text, className = "") => element("p", { className }, text);
const heading = (text) => element("h2", {}, text);
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const figure = (number, options = {}) =>
  number === null ? "too large" : number.toLocaleString("en", { maximumSignificantDigits: 5, ...options });

async function call(route, body) {
  const token = byId("token").value.trim();
  const response = await fetch(route, {
    method: body ? "POST" : "GET",
    headers: { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) },
    body: body && JSON.stringify(body),
  });
  const answer = await response.json();
  if (!response.ok) throw Object.assign(new Error(answer.detail), { column: answer.column });
  return answer;
}

// The model and its form

async function showModel() {
  const health = await call("health");
  const isLocked = !health.checksum;
  byId("unlock").hidden = !isLocked;
  byId("row").hidden = isLocked;
  if (isLocked) {
    byId("token").focus();
    if (byId("token").value) throw new Error("That is not the server's token.");
    return;
  }
  const hasNewColumns = JSON.stringify(health.columns) !== JSON.stringify(model?.columns);
  model = health;
  if (hasNewColumns) showFields();
  const outputs = model.outputs === 1 ? model.output.slice(0, -1) : model.output;
  byId("about").textContent =
    `${model.outputs.toLocaleString("en")} ${outputs}, trained for the ${model.loss_name} loss. ` +
    `Checksum ${model.checksum.slice(0, 12)}.`;
  byId("certificate").replaceChildren(
    heading("Certificate"),
    paragraph(model.certificate?.sentence ?? "This model has no certificate."),
    ...model.guarantees.map((sentence) => paragraph(sentence)),
    paragraph("A bound is on the mean over rows from the model's source, and not on any one answer.", "quiet"),
  );
}

function showFields() {
  inputs.clear();
  const hasFields = model.columns.length <= MOST_FIELDS;
  const labels = (hasFields ? model.columns : []).map(({ name, kind }) => {
    const placeholder = HINTS[kind] ?? "";
    const input = kind === "text" ? element("textarea", { rows: 4 }) : element("input", { placeholder });
    inputs.set(name, input);
    return element("label", {}, name, " ", element("span", { className: "quiet" }, kind), input);
  });
  byId("fields").replaceChildren(...labels);
  byId("pasting").open = !hasFields;
  (inputs.values().next().value ?? byId("pasted")).focus();
}

function pastedCells(text) {
  const names = model.columns.map(({ name }) => name);
  if (/^\s*[[{]/.test(text)) {
    const value = JSON.parse(text);
    return Array.isArray(value) ? namedCells(names, value) : new Map(Object.entries(value));
  }
  const lines = text.replace(/\n+$/, "").split("\n").map((line) => line.split("\t"));
  if (lines.length > 2) throw new Error("Paste one row, with at most a header above it.");
  return namedCells(lines.length === 2 ? lines[0] : names, lines.at(-1));
}

function namedCells(names, cells) {
  if (cells.length !== names.length) {
    throw new Error(`The pasted row has ${cells.length} cells for ${names.length} columns. Paste it with its header.`);
  }
  return new Map(names.map((name, at) => [name.trim(), cells[at]]));
}

function rowToSend() {
  const pasted = byId("pasted").value;
  const typed = [...inputs].map(([name, input]) => [name, input.value]);
  const cells = pasted.trim() ? pastedCells(pasted) : new Map(typed);
  if (pasted.trim() && inputs.size && [...inputs.keys()].every((name) => cells.has(name))) {
    for (const [name, input] of inputs) input.value = asTyped(cells.get(name));
    byId("pasted").value = "";
  }
  const entries = [...cells].map(([name, cell]) => [name, cell === "" ? null : cell]);
  if (model.named_columns) return Object.fromEntries(entries);
  return entries.map(([, cell]) => (cell !== null && Number.isFinite(Number(cell)) ? Number(cell) : cell));
}

function asTyped(cell) {
  if (cell === null) return "";
  return typeof cell === "string" ? cell : JSON.stringify(cell);
}

// The answer

async function answer() {
  const request = ++latestRequest;
  await showModel();
  const rows = [rowToSend()];
  const [prediction, likeliest, explained] = await Promise.all([
    call("predict", { rows, watch: false }), // Rows that are tried by hand say nothing of drift.
    model.output === "labels" ? call("predict", { rows, top: LIKELIEST, watch: false }) : null,
    call("explain", { rows }).catch((error) => ({ explanations: [[]], failure: error.message })),
  ]);
  if (request !== latestRequest) return;
  const why = element("div", { id: "why" });
  const explanations = new Map(explained.explanations[0].map((each) => [each.label, each]));
  const choose = (name) => why.replaceChildren(...reasons(explanations.get(name), rows[0]));
  const lines = likeliest ? labelLines(prediction, choose) : targetLines(prediction, choose);
  byId("result").replaceChildren(
    heading("Answer"),
    ...reviewMark(prediction),
    element("div", { id: "answers", role: "radiogroup", ariaLabel: "The answer to explain" }, ...lines),
    ...[...prediction.warnings, explained.failure].filter(Boolean).map((text) => paragraph(text, "alarm")),
    why,
    ...(likeliest ? otherLabels(likeliest, prediction.predictions[0]) : []),
  );
  byId("answers").querySelector("input")?.click();
  byId("answers").scrollIntoView({ block: "nearest" });
}

function reviewMark(prediction) {
  if (!prediction.review?.[0]) return [];
  return [paragraph(`Marked for review. Candidates: ${prediction.candidates[0].join(", ")}.`, "alarm")];
}

function labelsOf(prediction) {
  const labels = prediction.predictions[0].map((name, at) => ({
    name,
    title: [name, prediction.descriptions?.[0][at]].filter(Boolean).join(": "),
    probability: prediction.probabilities[0][at],
  }));
  return labels.sort((one, other) => other.probability - one.probability);
}

function labelLines(prediction, choose) {
  const lines = labelsOf(prediction).map(({ name, title, probability }) =>
    line("label", [radio(() => choose(name)), title], bar(probability), percent(probability)),
  );
  return lines.length ? lines : [paragraph("No label.")];
}

function otherLabels(likeliest, chosen) {
  const lines = labelsOf(likeliest)
    .filter(({ name }) => !chosen.includes(name))
    .map(({ title, probability }) => line("div", [title], bar(probability), percent(probability)));
  return lines.length ? [heading("Not chosen"), element("div", { id: "others" }, ...lines)] : [];
}

function targetLines(prediction, choose) {
  return prediction.labels.map((name, at) => {
    const range = prediction.lower ? ` (${figure(prediction.lower[0][at])} to ${figure(prediction.upper[0][at])})` : "";
    const made = line("label", [radio(() => choose(name)), name], "", figure(prediction.predictions[0][at]) + range);
    made.classList.add("target");
    return made;
  });
}

const radio = (onchange) => element("input", { type: "radio", name: "explained", onchange });

function line(tag, title, middle, amount) {
  return element(tag, { className: "line" }, element("span", {}, ...title), middle, element("span", {}, amount));
}

function bar(share) {
  const filled = element("div", {});
  filled.style.width = percent(share);
  return element("div", { className: "bar", ariaHidden: "true" }, filled);
}

// Its reasons

function reasons(explanation, row) {
  if (!explanation) return [];
  const largest = Math.max(...explanation.reasons.map(({ effect }) => Math.abs(effect)));
  const shown = explanation.reasons.filter(({ effect }) => Math.abs(effect) >= LEAST_SHARE * largest);
  const lines = shown.map((reason) =>
    line("div", [reasonTitle(reason)], bar(Math.abs(reason.effect) / largest), shortEffect(reason.effect)),
  );
  const texts = model.columns.filter(({ name, kind }) => kind === "text" && typeof row[name] === "string");
  return [
    heading(`Why ${explanation.label}`),
    ...texts.map(({ name }) => markedText(row[name], shown.filter(({ column }) => column === name))),
    ...(lines.length ? lines : [paragraph("Nothing in the row pushed it.")]),
    paragraph(explanation.method, "quiet"),
  ];
}

function shortEffect(effect) {
  const isLong = Math.abs(effect) < 0.001 || Math.abs(effect) >= 1e6;
  const notation = isLong ? "scientific" : "standard";
  return figure(effect, { maximumSignificantDigits: 3, signDisplay: "always", notation });
}

function reasonTitle({ column, term, value }) {
  if (term !== null) return `${column}: “${term}”`;
  return value === null ? column : `${column} = ${figure(value, { maximumSignificantDigits: 7, useGrouping: false })}`;
}

function markedText(text, itsReasons) {
  const characters = Array.from(text); // The spans count code points.
  const marks = itsReasons.flatMap(({ spans, effect }) => spans.map(([start, stop]) => ({ start, stop, effect })));
  const pieces = [];
  let done = 0;
  for (const { start, stop, effect } of marks.sort((one, other) => one.start - other.start)) {
    pieces.push(characters.slice(done, start).join(""));
    pieces.push(element("mark", { className: effect < 0 ? "against" : "" }, characters.slice(start, stop).join("")));
    done = stop;
  }
  return element("blockquote", { dir: "auto" }, ...pieces, characters.slice(done).join(""));
}

// Events

async function attempt(work) {
  byId("error").textContent = "";
  for (const input of inputs.values()) input.ariaInvalid = null;
  try {
    await work();
  } catch (error) {
    byId("result").replaceChildren();
    byId("error").textContent = error instanceof TypeError ? "The server cannot be reached." : error.message;
    const input = inputs.get(error.column);
    if (input) Object.assign(input, { ariaInvalid: "true" }).focus();
  }
}

for (const [form, work] of [["row", answer], ["unlock", showModel]]) {
  byId(form).addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(work);
  });
}
byId("row").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) byId("row").requestSubmit();
});
attempt(showModel);
