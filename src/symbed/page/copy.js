// The Copy buttons and the workbook, always for the model that is picked.
function exportText(key, status) {
  const { texts, refused, option, isSaved } = pickedModel();
  if (!(key in texts)) {
    const command = key === "workbook" ? "symbed transform with -o FILE.xlsx" : "symbed export";
    status.textContent = refused[key] ?? `That is too long for this page. Run ${command}${isSaved ? "" : ` and add ${option}`}.`;
  }
  return texts[key];
}

for (const panel of document.querySelectorAll(".copy")) {
  const [status, dialect] = [panel.querySelector("[role=status]"), panel.querySelector("select")];
  const which = () => (pickedModel().isSaved ? "the saved model" : `the model of ${pickedModel().size},`);
  for (const button of panel.querySelectorAll("[data-export]")) {
    button.addEventListener("click", async () => {
      const isSql = button.dataset.key === "sql";
      const name = isSql ? `SQL for ${dialect.selectedOptions[0].text}` : button.dataset.export;
      const text = exportText(isSql ? dialect.value : button.dataset.key, status);
      if (!text) return;
      try {
        await navigator.clipboard.writeText(text);
        status.textContent = `Copied ${which()} as ${name}. ${button.title}`;
      } catch {
        const box = element("textarea", [text], { readOnly: true, ariaLabel: name });
        status.replaceChildren(`This browser does not let the page copy, so copy the ${name} from here. ${button.title}`, box);
        box.select();
      }
    });
  }
  panel.querySelector(".download").addEventListener("click", () => {
    const book = exportText("workbook", status);
    if (!book) return;
    const type = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet";
    element("a", [], { href: `data:${type};base64,${book}`, download: "model.xlsx" }).click();
    status.textContent = `The workbook holds ${which()} as live formulas, beside a few rows of the table. Put each column of your data under its name, and fill the formulas down.`;
  });
}

// With tabs between its cells. A spreadsheet must not take a term for a formula.
byId("copy-ratios")?.addEventListener("click", async ({ target }) => {
  const text = (cell, place) => (place ? cell.textContent : cell.textContent.replace(/\s+/g, " ").replace(/^ ?[=+\-@"]/, "'$&"));
  const lines = [...byId("ratios").querySelector("table").rows].map((row) => [...row.cells].map(text).join("\t"));
  const copied = navigator.clipboard?.writeText(lines.join("\n")) ?? Promise.reject();
  target.nextElementSibling.textContent = await copied.then(() => "Copied.", () => "This browser does not let the page copy. Select the table, and copy it.");
});
