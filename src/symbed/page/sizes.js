// Picks a model from the front.
const savedPlace = data.front.findIndex((point) => point.isSaved);
const savedFormulas = byId("main-formulas").innerHTML;
const pickedModel = () => data.front[byId("model")?.value || savedPlace];

function showModel() {
  const point = pickedModel();
  const score = point.heldOut ? `It ${point.heldOut}.` : "This size has no held-out score.";
  // This markup was escaped when the page was written.
  byId("main-formulas").innerHTML = point.isSaved ? savedFormulas : point.html;
  byId("model-size").textContent = point.size;
  if (byId("law")) byId("law").hidden = !point.isSaved;
  byId("other-model").hidden = point.isSaved;
  byId("other-model").firstChild.textContent = `This is the model of ${point.size}, that you picked. ${score} The rest of the page describes the saved model.`;
  for (const status of document.querySelectorAll(".copy [role=status]")) status.textContent = "";
  if (!byId("model")) return;
  byId("point-formulas").innerHTML = byId("main-formulas").innerHTML;
  byId("point-score").textContent = `${point.size}. ${score}`;
  byId("point-option").textContent = point.option;
  model("front-points").selected.indices = [Number(byId("model").value)];
}

function pickModel(place) {
  byId("model").value = place;
  showModel();
  if (byId("colour")) drawPictures();
}

function offerModels() {
  const sizes = data.front.map((point) => point.size + (point.isSaved ? " (saved)" : ""));
  offer("model", sizes, savedPlace, (event) => pickModel(event.target.value));
  onPoint("front", "front-points", pickModel);
  byId("other-model").querySelector("button").addEventListener("click", () => pickModel(savedPlace));
  showModel();
}
