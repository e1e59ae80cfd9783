// The summary, the causes, and the list with its filters. Only a page of the list is ever in the document.
const PAGE_ROWS = 100;
const { run, rows, texts, calls } = JSON.parse(byId("data").textContent);
const callLists = calls.map((list) => list.map((call) => call.split(":")));
const results = rows.map(([id, shared, called, rerun, evidence, layers]) => {
  const [device, outcome, observed, message, notes, cause, model] = shared.map((at) => texts[at]);
  return { id, device, outcome, observed, message, notes, cause, model, calls: callLists[called], rerun, evidence, layers };
});
const failures = results.filter(({ outcome }) => isFailure(outcome));
const onDevice = (name) => results.filter(({ device }) => device === name);
const FILTERS = ["search", "outcome", "device", "operator", "dtype", "cause"];
let matching = [];

function counted(values) {
  const counts = new Map();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return counts;
}

function tally(some) {
  const counts = counted(some.map(({ outcome }) => outcome));
  const [passed, skipped, notRun] = ["pass", "skipped", "not-run"].map((outcome) => counts.get(outcome) ?? 0);
  return { passed, skipped, notRun, failed: some.length - passed - skipped - notRun };
}

function drawSummary() {
  const { passed, failed, skipped, notRun } = tally(results);
  const isGreen = passed > 0 && failures.length + run.problems.length === 0;
  const counts = `${number(failed)} failed, ${number(passed)} passed, ${number(skipped)} skipped`;
  const headline = `${isGreen ? "✓" : "✗"} ${counts}${notRun ? `, ${number(notRun)} not run` : ""}${run.qualifications.map((count) => `; ${count}`).join("")}`;
  document.title = byId("headline").textContent = `tensorcert: ${headline}`;
  const versions = (named) => Object.entries(named).map(([name, version]) => `${name} ${version}`);
  const shard = run.shard ? [`shard ${run.shard.index}/${run.shard.count}`] : [];
  const facts = [new Date(run.started * 1000).toUTCString(), `seed ${run.seed}`, `${run.tolerance} tolerance`];
  byId("facts").textContent = [...facts, ...shard, ...versions(run.versions)].join(" · ");
  byId("problems").append(...run.problems.slice(0, PAGE_ROWS).map((problem) => element("li", {}, problem)));
  const devices = run.devices.map((device) => {
    const own = tally(onDevice(device.name));
    const about = [device.simulator && "a simulator", device.hardware, ...versions(device.versions), ...(device.relaxations ?? []), device.caveat];
    const failed = own.failed ? element("span", { class: "bad" }, `✗ ${number(own.failed)}`) : "0";
    const name = link(device.name, () => narrowTo({ device: device.name }));
    return [name, failed, ...[own.passed, own.skipped, own.notRun].map(number), element("span", { class: "quiet" }, about.filter(Boolean).join(" · "))];
  });
  byId("devices").append(...tableParts(["Device", "Failed", "Passed", "Skipped", "Not run", "What ran"], devices));
}

function drawCauses(causes) {
  const item = ([cause, count]) =>
    element("li", {}, element("span", { class: "bad" }, `✗ ${number(count)}`), link(cause, () => narrowTo({ cause })));
  byId("causes").append(...(causes.length ? causes.map(item) : [element("li", {}, "Nothing failed.")]));
}

function drawMap() {
  const device = byId("map-device").value;
  drawHeatMap(onDevice(device), (operator, dtype) => narrowTo({ device, operator, dtype }));
}

function showMore() {
  const body = byId("results").tBodies[0];
  const next = matching.slice(body.rows.length, body.rows.length + PAGE_ROWS).map((result) => {
    const summary = (result.message || result.notes).split("\n", 1)[0].slice(0, 200);
    return tableRow("td", [outcomeLabel(result.outcome), result.device, link(result.id, () => showDetails(result, run.bins)), summary]);
  });
  body.append(...next);
  byId("more").hidden = body.rows.length === matching.length;
  byId("count").textContent = `${number(matching.length)} of ${number(results.length)} results match, failures first`;
  return next[0];
}

function applyFilters() {
  const [search, outcome, device, operator, dtype, cause] = FILTERS.map((id) => byId(id).value);
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  const isCall = ([name, own]) => (!operator || name === operator) && (!dtype || own === dtype);
  const fits = results.filter(
    (result) =>
      (!outcome || (outcome === "any failure" ? isFailure(result.outcome) : result.outcome === outcome)) &&
      (!device || result.device === device) &&
      (!cause || result.cause === cause) &&
      (!(operator || dtype) || result.calls.some(isCall)) &&
      words.every((word) => (result.searched ??= `${result.id} ${result.message} ${result.notes}`.toLowerCase()).includes(word)),
  );
  matching = fits.filter(({ cause }) => cause).concat(fits.filter(({ cause }) => !cause));
  byId("results").tBodies[0].replaceChildren();
  showMore();
}

function narrowTo(chosen) {
  for (const id of FILTERS) byId(id).value = chosen[id] ?? "";
  applyFilters();
  byId("results-title").focus();
}

function start() {
  const options = (values) => [...values].map((value) => new Option(value, value));
  const causes = [...counted(failures.map(({ cause }) => cause))].sort((a, b) => b[1] - a[1]).slice(0, 500);
  const choices = {
    outcome: ["any failure", ...counted(results.map(({ outcome }) => outcome)).keys()],
    device: run.devices.map(({ name }) => name),
    operator: [...new Set(callLists.flat().map(([name]) => name))].sort(),
    dtype: DTYPES,
    cause: causes.map(([cause]) => cause),
  };
  for (const [id, values] of Object.entries(choices)) byId(id).append(new Option("all", ""), ...options(values));
  byId("map-device").append(...options(choices.device));
  byId("map-device").value = failures[0]?.device ?? choices.device[0];
  byId("map-device").addEventListener("change", drawMap);
  byId("filters").addEventListener("input", applyFilters);
  byId("filters").addEventListener("submit", (event) => event.preventDefault());
  byId("clear").addEventListener("click", () => narrowTo({}));
  byId("more").addEventListener("click", () => showMore()?.querySelector("button").focus());
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === byId("search") || byId("details").open) return;
    event.preventDefault();
    byId("search").focus();
  });
  drawSummary();
  drawCauses(causes);
  drawMap();
  applyFilters();
}

start();
