// Picks a model from the front.
const savedPlace = data.front.findIndex((point) => point.isSaved);
const savedFormulas = byId("main-formulas").innerHTML;
const pickedModel = () => data.front[byId("model")?.value || savedPlace];
let shownModel = data.front[savedPlace];

function showModel() {
  const point = pickedModel();
  const score = point.heldOut ? `It ${point.heldOut}.` : "This size has no held-out score.";
  // This markup was escaped when the page was written.
  byId("main-formulas").innerHTML = point.isSaved ? savedFormulas : point.html;
  if (point.card && point !== shownModel) byId("card").innerHTML = point.card;
  shownModel = point;
  byId("model-size").textContent = point.size;
  for (const part of document.querySelectorAll("#law, #curve, .of-saved")) part.hidden = !point.isSaved;
  byId("other-model").hidden = point.isSaved;
  byId("other-model").firstChild.textContent = `You picked the model of ${point.size}. ${score} The ${point.card ? "card" : "formulas"}, the copies and a picked row are now of that model, and the scores below are of the saved one.`;
  for (const status of document.querySelectorAll(".copy [role=status]")) status.textContent = "";
  if (!byId("model")) return;
  byId("point-formulas").innerHTML = byId("main-formulas").innerHTML;
  byId("point-score").textContent = `${point.size}. ${score}`;
  byId("point-option").textContent = point.option;
  paint("front");
}

function pickModel(place) {
  // Parts above come and go, and the page must not jump.
  const top = byId("size").getBoundingClientRect().top;
  byId("model").value = place;
  showModel();
  addPoints();
  offerAxes();
  drawPictures();
  if (pickedRow >= 0) pickRow(pickedRow);
  if (top >= -byId("size").offsetHeight && top < innerHeight) scrollBy(0, byId("size").getBoundingClientRect().top - top);
}

function offerModels() {
  const { front, palette, scoreName } = data;
  offer("model", front.map((point) => point.size + (point.isSaved ? " (saved)" : "")), savedPlace, (event) => pickModel(event.target.value));
  offerPlot("front", { tip: (place) => `${front[place].size}\n${front[place].heldOut}`, pick: pickModel, ringed: () => Number(byId("model").value) });
  draw("front", {
    x: { values: front.map((point) => point.nodes), label: "Size, in nodes" },
    y: { values: front.map((point) => point.score), label: scoreName },
    colours: front.map((point) => palette[point.isSaved ? 5 : 0]),
    shapes: front.map((point) => (point.isSaved ? 2 : 0)),
    size: 6,
  });
  byId("other-model").querySelector("button").addEventListener("click", () => pickModel(savedPlace));
  showModel();
}
