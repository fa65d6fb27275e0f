// What the other scripts share. Users' text is only ever set as text.
const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);

function element(tag, children = [], properties = {}) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function span(text, style = {}) {
  const made = element("span", [text]);
  Object.assign(made.style, style);
  return made;
}

function offer(id, labels, chosen, redraw) {
  const select = byId(id);
  if (!select) return;
  select.append(...labels.map((label, place) => new Option(label, place)));
  select.value = chosen;
  select.addEventListener("change", redraw);
}
