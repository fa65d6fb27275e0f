// Shows the figures of the cut-off that the slider is at.
function showCutOff() {
  const slider = byId("cut");
  if (!slider) return;
  const step = data.cutOffs[slider.value];
  slider.ariaValueText = step.name;
  for (const cell of document.querySelectorAll("[data-cut]")) cell.textContent = step[cell.dataset.cut];
}
byId("cut")?.addEventListener("input", showCutOff);
