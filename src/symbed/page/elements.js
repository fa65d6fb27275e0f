// What the other scripts share. Users' text is only ever set as text.
const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);

function element(tag, children = [], properties = {}) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function span(text, style = {}) {
  const node = element("span", [text]);
  Object.assign(node.style, style);
  return node;
}

function offer(id, labels, chosen, redraw) {
  const select = byId(id);
  if (!select) return;
  select.append(...labels.map((label, place) => new Option(label, place)));
  select.value = chosen;
  select.addEventListener("change", redraw);
}

// From the middle: -1 fills the left half, and 1 the right.
function signedBar(share) {
  const fill = element("b");
  fill.style.width = `${50 * Math.abs(share)}%`;
  return element("i", [fill], { className: `signed ${share > 0 ? "up" : "down"}` });
}

const percent = (share) => (Number.isFinite(share) ? `${Math.round(100 * share)}%` : "none");
const median = (values) => [...values].sort((a, b) => a - b)[values.length >> 1];
