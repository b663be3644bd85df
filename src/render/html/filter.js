// Without scripts the form stays hidden, and every row shows.
const form = document.getElementById("filters");
if (form) {
  const rows = [...document.querySelectorAll("[data-row]")].map((row) => [row, row.textContent.toLowerCase()]);
  const apply = () => {
    const text = form.elements.text.value.trim().toLowerCase();
    const choices = [...form.querySelectorAll("select")].filter((choice) => choice.value);
    const withMinor = form.elements.minor?.checked || form.elements.status?.value === "exempt";
    let shown = 0;
    for (const [row, words] of rows) {
      const fits = words.includes(text)
        && (withMinor || !("minor" in row.dataset))
        && choices.every((choice) => row.dataset[choice.name].split("\t").includes(choice.value));
      row.hidden = !fits;
      shown += fits;
    }
    document.getElementById("shown").value = `${shown} of ${rows.length} shown`;
  };
  form.addEventListener("input", apply);
  form.addEventListener("reset", () => setTimeout(apply));
  form.addEventListener("submit", (event) => event.preventDefault());
  for (const cell of document.querySelectorAll(".map button")) {
    cell.addEventListener("click", () => {
      form.reset();
      form.elements.host.value = cell.dataset.host;
      form.elements.control.value = cell.dataset.control;
      apply();
      form.scrollIntoView({ block: "nearest" });
    });
  }
  form.hidden = false;
  apply();
}
