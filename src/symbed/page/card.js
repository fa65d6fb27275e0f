// Adds up the points of the conditions that are ticked.
function addPoints() {
  const total = [...document.querySelectorAll(".card input:checked")].reduce((sum, box) => sum + Number(box.value), 0);
  for (const cell of document.querySelectorAll("[data-total]")) {
    const isTotal = Number(cell.dataset.total) === total;
    cell.classList.toggle("reached", isTotal);
    if (isTotal) byId("card-total").textContent = `Total ${cell.firstChild.textContent}: a probability of ${cell.lastChild.textContent}`;
  }
}
byId("card")?.addEventListener("change", ({ target }) => {
  const boxes = document.querySelectorAll(".card input");
  if (target.checked) for (const place of JSON.parse(target.dataset.excludes)) boxes[place].checked = false;
  addPoints();
});
