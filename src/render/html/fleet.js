// Without scripts the search stays hidden, and every row shows.
const FIRST_ROWS = 8;
const form = document.getElementById("search");
const textOf = (node) => node.textContent.toLowerCase();
const sections = [...document.querySelectorAll("section")].map((element) => {
  const rows = [...element.querySelectorAll("[data-row]")].map((row) => ({
    row,
    own: [...row.querySelectorAll("[data-own]")].map(textOf).join(" "),
    items: [...row.querySelectorAll("li")].map((item) => [item, textOf(item)]),
    details: row.closest("details") ?? row.querySelector("details"),
  }));
  const more = Object.assign(document.createElement("button"), { className: "more" });
  more.textContent = `Show all ${rows.length}`;
  element.append(more);
  const section = { element, rows, more, isWhole: rows.length <= FIRST_ROWS };
  more.addEventListener("click", () => {
    section.isWhole = true;
    apply();
  });
  return section;
});

// A row that is found by one of its places opens, and shows only the places that fit.
function apply() {
  const text = form.elements.text.value.trim().toLowerCase();
  let found = 0;
  for (const { element, rows, more, isWhole } of sections) {
    rows.forEach((entry, index) => {
      const fitsItself = entry.own.includes(text);
      for (const [item, words] of entry.items) item.hidden = !fitsItself && !words.includes(text);
      const fitsInside = !fitsItself && entry.items.some(([item]) => !item.hidden);
      entry.row.hidden = text ? !fitsItself && !fitsInside : !isWhole && index >= FIRST_ROWS;
      if (fitsInside || entry.wasOpened) entry.details.open = entry.wasOpened = fitsInside;
      found += !entry.row.hidden;
    });
    element.hidden = rows.every(({ row }) => row.hidden);
    more.hidden = isWhole || text !== "";
  }
  form.querySelector("output").value = text ? `${found} found` : "";
}

// A tag links to its cause, which a search or a short list may be hiding.
document.addEventListener("click", (event) => {
  if (!event.target.matches(".tag")) return;
  form.reset();
  sections[0].isWhole = true;
  apply();
});
form.addEventListener("input", apply);
form.addEventListener("submit", (event) => event.preventDefault());
form.hidden = false;
apply();
