// Starts the page.
offerModels();
offerRows();
offerPictures();

// On the way back to the page, a browser restores ticks and choices, and may do so late.
function followControls() {
  if (pickedModel() !== shownModel) pickModel(byId("model").value);
  addPoints();
  showCutOff();
  drawPictures();
}
addEventListener("pageshow", () => setTimeout(followControls));
followControls();

// On paper, a table's head is repeated on each page.
for (const table of document.querySelectorAll(".scroll > table:not(:has(thead))")) {
  if (table.rows.length && !table.rows[0].querySelector("td")) table.createTHead().append(table.rows[0]);
}

// Paper cannot be unfolded.
addEventListener("beforeprint", () => {
  const folded = [...document.querySelectorAll("details:not([open], #size)")];
  for (const part of folded) part.open = true;
  addEventListener("afterprint", () => folded.forEach((part) => (part.open = false)), { once: true });
});
document.body.dataset.ready = "yes";
