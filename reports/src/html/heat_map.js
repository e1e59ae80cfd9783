// Operators by dtype, for one device. Operators that fail come first.
const DTYPES = "bool uint8 int8 int16 int32 int64 float16 bfloat16 float32 float64 complex64 complex128".split(" ");

function countCalls(results) {
  const operators = new Map();
  for (const { calls, outcome } of results) {
    const kind = outcome === "pass" ? "passed" : isFailure(outcome) && outcome !== "not-run" ? "failed" : "other";
    for (const [name, dtype] of calls) {
      if (!operators.has(name)) operators.set(name, { name, failed: 0, all: 0, cells: new Map() });
      const operator = operators.get(name);
      if (!operator.cells.has(dtype)) operator.cells.set(dtype, { passed: 0, failed: 0, other: 0 });
      operator.cells.get(dtype)[kind] += 1;
      operator.failed += kind === "failed";
      operator.all += 1;
    }
  }
  const suspicion = ({ failed, all }) => (failed * failed) / all;
  return [...operators.values()].sort((a, b) => suspicion(b) - suspicion(a) || a.name.localeCompare(b.name));
}

function mapCell(name, dtype, { passed, failed, other }, onclick) {
  const all = passed + failed + other;
  const [kind, text] = failed ? ["fails", `✗ ${failed}/${all}`] : passed ? ["passes", `✓ ${passed}`] : ["", `– ${other}`];
  const label = `${name} in ${dtype}: ${failed} failed, ${passed} passed, ${other} skipped or not run`;
  const style = `--share: ${35 + (65 * failed) / all}%`;
  return element("button", { type: "button", class: kind, style, tabindex: -1, title: label, "aria-label": label, onclick }, text);
}

function drawHeatMap(results, choose) {
  const operators = countCalls(results);
  const dtypes = DTYPES.filter((dtype) => operators.some(({ cells }) => cells.has(dtype)));
  const rows = operators.map(({ name, cells }) => {
    const cell = (dtype) => (cells.has(dtype) ? mapCell(name, dtype, cells.get(dtype), () => choose(name, dtype)) : "");
    return element("tr", {}, element("th", { scope: "row", title: name }, name), dtypes.map((dtype) => element("td", {}, cell(dtype))));
  });
  byId("map").replaceChildren(element("thead", {}, tableRow("th", ["Operator", ...dtypes])), element("tbody", {}, rows));
  byId("map").querySelector("button")?.setAttribute("tabindex", 0);
}

// The map is one stop for Tab, and the arrows move within it.
byId("map").addEventListener("keydown", (event) => {
  const step = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] }[event.key];
  if (!step) return;
  event.preventDefault();
  const [rows, from] = [byId("map").rows, event.target.closest("td")];
  let [y, x] = [from.parentElement.rowIndex, from.cellIndex];
  const cells = [];
  while (rows[(y += step[0])]?.cells[(x += step[1])]) cells.push(rows[y].cells[x]);
  // A row with nothing in this column must still be within reach.
  const nextRow = step[0] ? cells[0]?.parentElement : null;
  const next = nextRow
    ? (cells[0].querySelector("button") ?? nextRow.querySelector("button"))
    : cells.map((cell) => cell.querySelector("button")).find(Boolean);
  if (!next) return;
  [event.target.tabIndex, next.tabIndex] = [-1, 0];
  next.focus();
});
