// The URL's hash holds all state. Text from the results only ever becomes text nodes.

const PAGE = 50;
// In the order in which they are listed. Each has a sign, for where there is no colour.
const KINDS = {
  silent: { sign: "≠", words: "silent change" },
  error: { sign: "✗", words: "fails" },
  unknown: { sign: "?", words: "no answer" },
  weak: { sign: "~", words: "weak match" },
  match: { sign: "✓", words: "match" },
  skipped: { sign: "–", words: "skipped" },
};
const ORDER = Object.keys(KINDS);
const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

const byId = (id) => document.getElementById(id);
const form = byId("filters");
const fields = [...form.querySelectorAll("[name]")];
const data = JSON.parse(byId("data").textContent);
const frameworks = data.frameworks.map(unpack);
let listed = [];

function unpack(framework, at) {
  const members = framework.members.map(([name, subject, cells]) => ({
    name,
    key: `${framework.name}/${name}`,
    words: `${name} ${subject}`.toLowerCase(),
    cells: cells.map(
      ([writer, reader, format, kind, message, verdict, command, known, error, before]) => (
        { writer, reader, format, kind, message, verdict, command, known, error, before }
      ),
    ),
  }));
  return { ...framework, members, card: document.querySelectorAll(".framework")[at], squares: [] };
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

const number = (count) => count.toLocaleString("en");
const unique = (values) => [...new Set(values)];
const note = (words) => element("span", { className: "note" }, words);

function badge(kind, words) {
  const sign = element("span", { ariaHidden: "true" }, `${KINDS[kind].sign} `);
  return element("span", { className: `badge ${kind}` }, sign, words);
}

function groupBy(items, key) {
  const groups = new Map();
  for (const item of items) {
    const name = key(item);
    if (!groups.has(name)) groups.set(name, []);
    groups.get(name).push(item);
  }
  return groups;
}

// How many of these have each kind, for the kinds that some have.
function countKinds(items) {
  const groups = groupBy(items, (item) => item.kind);
  return ORDER.filter((kind) => groups.has(kind)).map((kind) => [kind, groups.get(kind).length]);
}

const describeCounts = (counts) =>
  counts.map(([kind, count]) => `${KINDS[kind].words}: ${number(count)}`).join(", ");

// State

const readState = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

function writeState(changes, how = "pushState") {
  const entries = Object.entries({ ...readState(), ...changes }).filter(([, value]) => value);
  history[how](null, "", `#${new URLSearchParams(entries)}`);
}

function change(changes, how) {
  writeState({ open: "", ...changes }, how);
  draw();
}

function draw() {
  const state = readState();
  for (const field of fields) field.value = state[field.name] ?? "";
  const words = (state.q ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  listed = [];
  for (const framework of frameworks) {
    const isChosen = !state.framework || state.framework === framework.name;
    const found = (isChosen ? framework.members : [])
      .filter((member) => words.every((word) => member.words.includes(word)))
      .map((member) => [member, member.cells.filter((c) => !state.format || c.format === state.format)]);
    fillGrid(framework, found.flatMap(([, cells]) => cells), state);
    for (const [member, all] of found) {
      const cells = all.filter((cell) => isWanted(framework, cell, state));
      const kind = ORDER.find((one) => cells.some((cell) => cell.kind === one));
      if (kind) listed.push({ framework, member, cells, kind });
    }
  }
  listed.sort((one, other) => ORDER.indexOf(one.kind) - ORDER.indexOf(other.kind));
  drawList(state);
}

function isWanted({ releases }, cell, state) {
  return (
    (!state.kind || cell.kind === state.kind) &&
    (!state.writer || releases[cell.writer] === state.writer) &&
    (!state.reader || releases[cell.reader] === state.reader)
  );
}

// Grids. They are built once and then refilled, so that the focus stays where it is.

function buildGrid(framework) {
  const cells = framework.members.flatMap((member) => member.cells);
  const side = (name) => unique(cells.map((cell) => cell[name])).sort((one, other) => one - other);
  const planned = new Set(cells.map(placeOf));
  const [writers, readers] = [side("writer"), side("reader")];
  const heading = (scope, at) => element("th", { scope }, framework.labels[at]);
  const table = framework.card.querySelector(".grid");
  table.append(element("tr", {}, element("td"), ...readers.map((at) => heading("col", at))));
  writers.forEach((writer, row) => {
    const squares = readers.map((reader, column) => {
      const square = { writer, reader, row, column };
      return element("td", {}, planned.has(placeOf(square)) && buildSquare(framework, square));
    });
    table.append(element("tr", {}, heading("row", writer), ...squares));
  });
  framework.squares[0].button.tabIndex = 0;
}

const placeOf = ({ writer, reader }) => `${writer} ${reader}`;

function buildSquare(framework, square) {
  const [writer, reader] = [square.writer, square.reader].map((at) => framework.releases[at]);
  const button = element("button", { type: "button", tabIndex: -1 });
  framework.squares.push({ ...square, button });
  button.onclick = () => {
    const isPressed = button.ariaPressed === "true";
    change(isPressed ? { writer: "", reader: "" } : { framework: framework.name, writer, reader });
    // The other frameworks are gone, so this one has moved to the top.
    scrollTo(0, 0);
    button.scrollIntoView({ block: "nearest" });
  };
  // A grid is one stop for the Tab key.
  button.onfocus = () => {
    for (const other of framework.squares) other.button.tabIndex = other.button === button ? 0 : -1;
  };
  button.onkeydown = (event) => {
    if (!ARROWS[event.key] || event.altKey || event.metaKey) return;
    event.preventDefault();
    nextSquare(framework.squares, square, ARROWS[event.key])?.button.focus();
  };
  return button;
}

// The nearest one that way. A grid has gaps, so it may lie a little to one side.
function nextSquare(squares, from, [down, right]) {
  const ahead = (to) => (to.row - from.row) * down + (to.column - from.column) * right;
  const aside = (to) => Math.abs((to.row - from.row) * right + (to.column - from.column) * down);
  const distance = (to) => ahead(to) + aside(to) * squares.length;
  return squares.filter((to) => ahead(to) > 0).sort((a, b) => distance(a) - distance(b))[0];
}

function fillGrid(framework, cells, state) {
  framework.card.hidden = !cells.length;
  const places = groupBy(cells, placeOf);
  for (const square of framework.squares) {
    const [writer, reader] = [square.writer, square.reader].map((at) => framework.releases[at]);
    const counts = countKinds(places.get(placeOf(square)) ?? []);
    const ran = counts.filter(([kind]) => kind !== "skipped");
    const label = `${writer} to ${reader}. ${describeCounts(counts) || "nothing found"}`;
    Object.assign(square.button, {
      className: counts.find(([kind]) => kind !== "weak")?.[0] ?? "weak",
      ariaLabel: label,
      title: label,
      ariaPressed: String(state.writer === writer && state.reader === reader),
    });
    const lines = (ran.length ? ran : counts).map(([kind, count]) =>
      element("span", { className: kind }, `${KINDS[kind].sign} ${number(count)}`),
    );
    square.button.replaceChildren(...lines);
  }
}

// The list

function drawList(state) {
  const move = state.writer || state.reader ? `From ${state.writer ?? "any"} to ${state.reader ?? "any"}. ` : "";
  const total = `${number(listed.length)} member${listed.length === 1 ? "" : "s"}`;
  byId("status").textContent = listed.length
    ? `${move}${total}, each by its worst cell. ${describeCounts(countKinds(listed))}`
    : `${move}Nothing is found. Clear a filter, or try a shorter name.`;
  byId("list").replaceChildren();
  const open = listed.findIndex(({ member }) => member.key === state.open);
  extendList(Math.max(PAGE, open + 1));
  if (open >= 0) {
    const details = byId("list").children[open].firstChild;
    details.open = true;
    details.scrollIntoView({ block: "nearest" });
  }
}

function extendList(count) {
  const list = byId("list");
  const rows = listed.slice(list.children.length, list.children.length + count).map(drawMember);
  list.append(...rows);
  byId("more").hidden = list.children.length >= listed.length;
  return rows;
}

function drawMember({ framework, member, cells, kind }) {
  const worst = cells.filter((cell) => cell.kind === kind);
  const gist = data.messages[worst[0].message].split("\n")[0];
  const summary = element(
    "summary",
    {},
    element("strong", {}, member.name),
    badge(kind, KINDS[kind].words),
    note([framework.name, ...describeWorst(framework, worst)].join(" · ")),
    kind !== "match" && gist && element("span", { className: "gist" }, gist),
  );
  const details = element("details", {}, summary);
  details.ontoggle = () => {
    if (details.children.length === 1) details.append(...drawOutcomes(framework, cells));
    if (details.open || readState().open === member.key) {
      writeState({ open: details.open ? member.key : "" }, "replaceState");
    }
  };
  return element("li", {}, details);
}

function describeWorst({ labels }, cells) {
  const onsets = cells.filter((cell) => Number.isInteger(cell.before));
  const error = Math.max(...cells.map((cell) => (cell.kind === "silent" && cell.error) || 0));
  return [
    unique(onsets.map((cell) => `${labels[cell.before]} → ${labels[cell.reader]}`)).join(", "),
    error && `by up to ${error.toPrecision(2)}`,
    `${cells.length} cell${cells.length === 1 ? "" : "s"}`,
  ].filter(Boolean);
}

// A block for each thing that happened to a member, with the cells in which it did.
function drawOutcomes(framework, cells) {
  const sorted = [...cells].sort((one, other) => ORDER.indexOf(one.kind) - ORDER.indexOf(other.kind));
  const outcomes = groupBy(sorted, (c) => [c.kind, c.verdict, c.message, c.known].join());
  return [...outcomes.values()].map((alike) => {
    const { kind, verdict, message, known, command } = alike[0];
    return element(
      "div",
      { className: "outcome" },
      badge(kind, verdict ?? KINDS[kind].words),
      known && note(` known: ${known}`),
      data.messages[message] && element("pre", {}, data.messages[message]),
      ...(command ? alike.map((cell) => drawCommand(framework, cell)) : drawMoves(framework, alike)),
    );
  });
}

const describeMove = ({ labels }, cell) => `${labels[cell.writer]} → ${labels[cell.reader]}`;

function drawMoves(framework, cells) {
  return [...groupBy(cells, (cell) => cell.format)].map(([format, own]) => {
    const moves = own.map((cell) => describeMove(framework, cell));
    return element("p", { className: "note" }, `${format}: ${moves.join(", ")}`);
  });
}

function drawCommand(framework, cell) {
  const where = `${cell.format}, ${describeMove(framework, cell)}`;
  const code = element("code", {}, cell.command);
  const copy = element("button", { type: "button", ariaLabel: `Copy the command for ${where}` }, "Copy");
  copy.onclick = async () => {
    // A page that is served over plain HTTP has no clipboard, and there the selection must do.
    getSelection().selectAllChildren(code);
    if (!navigator.clipboard) return;
    await navigator.clipboard.writeText(cell.command);
    copy.textContent = "Copied";
  };
  copy.onblur = () => (copy.textContent = "Copy");
  return element("div", { className: "command" }, note(where), code, copy);
}

// Start

for (const [kind, { words }] of Object.entries(KINDS)) {
  form.elements.kind.append(new Option(words, kind));
  byId("legend").append(badge(kind, words), " ");
}
form.oninput = ({ target: { name, value } }) => {
  const square = name === "framework" ? { writer: "", reader: "" } : {};
  change({ [name]: value, ...square }, name === "q" ? "replaceState" : "pushState");
};
form.onreset = (event) => {
  event.preventDefault();
  change(Object.fromEntries(Object.keys(readState()).map((name) => [name, ""])));
};
const focusList = () => (byId("list").querySelector("summary") ?? byId("list-title")).focus();
byId("skip").onclick = focusList;
form.onsubmit = (event) => {
  event.preventDefault();
  focusList();
};
byId("more").onclick = () => extendList(PAGE)[0].querySelector("summary").focus();
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target === form.elements.q) return;
  event.preventDefault();
  form.elements.q.focus();
  form.elements.q.select();
});
addEventListener("hashchange", draw);
frameworks.forEach(buildGrid);
draw();
