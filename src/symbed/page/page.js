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

// Paper cannot be unfolded.
addEventListener("beforeprint", () => {
  const folded = [...document.querySelectorAll("details.fold:not([open], #size, #making)")];
  for (const part of folded) part.open = true;
  addEventListener("afterprint", () => folded.forEach((part) => (part.open = false)), { once: true });
});
document.body.dataset.ready = "yes";
