"use strict";
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const [search, shown, form] = ["search", "shown", "filters"].map((id) => document.getElementById(id));
const cells = all("#grid td a").map((link) => {
  const details = document.getElementById(link.hash.slice(1));
  const row = link.closest("tr");
  const findings = all(".finding", details).map((finding) => finding.textContent);
  const text = [details.id, ...findings].join(" ").toLowerCase();
  return { link, details, row, text, state: link.className, axes: { ...row.dataset, ...link.dataset } };
});

function filter() {
  const words = search.value.toLowerCase().split(/[\s,]+/);
  const states = all("#states [aria-pressed=true]").map((button) => button.value);
  const chosen = all("select").filter((select) => select.value !== "*");
  for (const cell of cells) {
    cell.link.hidden = !(
      words.every((word) => cell.text.includes(word)) &&
      (!states.length || states.includes(cell.state)) &&
      chosen.every((select) => cell.axes[select.name] === select.value)
    );
  }
  const visible = cells.filter((cell) => !cell.link.hidden);
  const rows = new Set(visible.map((cell) => cell.row));
  const columns = new Set([0, ...visible.map((cell) => cell.link.parentNode.cellIndex)]);
  for (const row of all("#grid tr")) {
    row.hidden = row.rowIndex > 0 && !rows.has(row);
    for (const box of row.cells) box.hidden = !columns.has(box.cellIndex);
  }
  shown.value = `${visible.length} of ${cells.length} cells`;
}

function open(id) {
  const chosen = cells.find((cell) => cell.details.id === id) || cells.find((cell) => cell.details.querySelector("dl")) || cells[0];
  for (const cell of cells) {
    cell.details.hidden = cell !== chosen;
    cell.link.ariaCurrent = cell === chosen;
  }
}

for (const button of all("#states button")) {
  button.addEventListener("click", () => {
    button.ariaPressed = button.ariaPressed !== "true";
    filter();
  });
}
for (const link of all("main a")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    history.replaceState(null, "", link.hash);
    open(link.hash.slice(1));
    document.querySelector("aside").scrollIntoView({ block: "nearest" });
  });
}
form.addEventListener("input", filter);
form.addEventListener("submit", (event) => event.preventDefault());
addEventListener("hashchange", () => open(location.hash.slice(1)));
open(location.hash.slice(1));
filter();
