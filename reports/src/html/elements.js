// Builds elements. A string always becomes a text node, so no data is ever read as markup.
const byId = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en");

function element(tag, attributes = {}, ...children) {
  const isDrawn = tag === "svg" || tag === "rect";
  const made = isDrawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "onclick") made.addEventListener("click", value);
    else made.setAttribute(name, value);
  }
  made.append(...children.flat().filter((child) => child !== "" && child != null));
  return made;
}

const tableRow = (tag, cells) => element("tr", {}, cells.map((cell) => element(tag, {}, cell)));
const link = (text, onclick) => element("button", { type: "button", class: "link", onclick }, text);
const tableParts = (titles, rows) => [
  element("thead", {}, tableRow("th", titles)),
  element("tbody", {}, rows.map((cells) => tableRow("td", cells))),
];

const isFailure = (outcome) => outcome !== "pass" && outcome !== "skipped";

function outcomeLabel(outcome) {
  if (isFailure(outcome)) return element("span", { class: "bad" }, `✗ ${outcome}`);
  return outcome === "pass" ? "✓ pass" : "– skipped";
}
