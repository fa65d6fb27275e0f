// Fills the figures from the page's data. Users' text is only ever set as text.
const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const MARKERS = [["circle", "●"], ["triangle", "▲"], ["square", "■"]];
const MISSING = "#cccccc";
const TIP_COLUMNS = 7;

for (const button of document.querySelectorAll("[data-export]")) {
  button.addEventListener("click", async () => {
    const name = button.dataset.export;
    try {
      await navigator.clipboard.writeText(data.exports[name]);
      byId("copied").textContent = `Copied as ${name}.`;
    } catch {
      window.prompt(`This browser does not let the page copy. Copy the ${name} from here:`, data.exports[name]);
    }
  });
}

await Promise.all(Object.entries(data.plots).map(([name, item]) => Bokeh.embed.embed_item(item, `plot-${name}`)));
const model = (name) => Bokeh.documents.map((own) => own.get_model_by_name(name)).find(Boolean);

const cell = (column, row) => (column.levels ? column.levels[column.values[row]] : column.values[row]) ?? "missing";
const tips = data.titles.map((title, row) =>
  [title, ...data.columns.slice(0, TIP_COLUMNS).map((column) => `${column.name}: ${cell(column, row)}`)].join("\n"));
// One feature gives a strip, in which height only spreads the points.
const heights = data.titles.map((_, row) => (row * 0.6180339887) % 1);

function offer(id, labels, chosen, redraw) {
  const select = byId(id);
  if (!select) return;
  select.append(...labels.map((label, place) => new Option(label, place)));
  select.value = chosen;
  select.addEventListener("change", redraw);
}

function span(text, style = {}) {
  const element = document.createElement("span");
  element.textContent = text;
  Object.assign(element.style, style);
  return element;
}

function colouring() {
  const column = data.columns[byId("colour").value - 1];
  const { palette, ramp } = data;
  const marker = (code) => MARKERS[Math.floor(Math.max(code, 0) / palette.length) % MARKERS.length];
  let colours = data.titles.map(() => palette[0]);
  let markers = data.titles.map(() => "circle");
  let keys = [];
  if (column?.levels) {
    colours = column.values.map((code) => (code < 0 ? MISSING : palette[code % palette.length]));
    markers = column.values.map((code) => marker(code)[0]);
    keys = column.levels.map((level, code) => {
      const key = span(` ${level}`);
      key.prepend(span(marker(code)[1], { color: palette[code % palette.length] }));
      return key;
    });
  } else if (column) {
    // The ends are cut, so that one outlier does not take the whole scale.
    const sorted = column.values.filter((value) => value !== null).sort((a, b) => a - b);
    const [low, high] = [0.01, 0.99].map((share) => sorted[Math.round(share * (sorted.length - 1))]);
    const place = (value) => Math.min(1, Math.max(0, (value - low) / (high - low || 1)));
    colours = column.values.map((value) => (value === null ? MISSING : ramp[Math.round(place(value) * (ramp.length - 1))]));
    const bar = span("", { background: `linear-gradient(to right, ${ramp.join()})` });
    bar.className = "ramp";
    keys = [span(low)];
    keys[0].append(bar, span(high));
  }
  byId("legend").replaceChildren(...keys);
  return { colour: colours, marker: markers };
}

function draw(name, [x, xLabel], [y, yLabel], style, hasDiagonal = false) {
  const plot = model(name);
  if (!plot) return;
  const numbers = (values) => values.map((value) => value ?? NaN);
  model(`${name}-rows`).data = { x: numbers(x), y: numbers(y ?? heights), tip: tips, ...style };
  const known = x.filter((value) => value !== null);
  const ends = hasDiagonal ? [Math.min(...known), Math.max(...known)] : [];
  model(`${name}-line`).data = { x: ends, y: ends };
  plot.below[0].axis_label = xLabel;
  plot.left[0].axis_label = yLabel;
  plot.left[0].visible = Boolean(y);
}

// A term cannot be broken across lines, so a long one is set smaller before it has to scroll.
function fitEquations() {
  for (const line of document.querySelectorAll(".equation")) {
    line.style.fontSize = "";
    const share = line.clientWidth / line.scrollWidth;
    if (share < 1) line.style.fontSize = `${Math.max(0.62, 0.97 * share)}em`;
  }
}
window.addEventListener("resize", fitEquations);

function redraw() {
  const style = colouring();
  const [across, up] = [Number(byId("across")?.value ?? 0), Number(byId("up")?.value ?? 1)];
  const pair = (values, prefix, axes) => axes.map((axis) => [values[axis], `${prefix}${axis + 1}`]);
  draw("ours", ...pair(data.features, "z", [across, up]), style);
  draw("pca", ...pair(data.components, "Component ", [across, up].map((axis) => Math.min(axis, Math.max(1, data.components.length - 1)))), style);
  draw("heldout", [data.actual, "Actual"], [data.predicted, "Predicted"], style, true);
  if (!model("front")) return;
  const point = data.front[byId("model").value];
  if (data.actual) draw("point", [data.actual, "Actual"], [point.values[0], "Predicted"], style, true);
  else draw("point", ...pair(point.values, "z", [0, 1]), style);
  // This markup was escaped when the page was written.
  byId("point-formulas").innerHTML = point.html;
  fitEquations();
  byId("point-option").textContent = point.option;
  model("front-points").selected.indices = [Number(byId("model").value)];
}

if (byId("colour")) {
  const axes = data.features.map((_, axis) => `z${axis + 1}`);
  offer("colour", ["nothing", ...data.columns.map((column) => column.name)], data.isLabelled ? 1 : 0, redraw);
  offer("across", axes, 0, redraw);
  offer("up", axes, 1, redraw);
  const sizes = data.front.map((point) => point.size + (point.isSaved ? " (saved)" : ""));
  offer("model", sizes, Math.max(0, data.front.findIndex((point) => point.isSaved)), redraw);
  const selection = model("front-points")?.selected;
  selection?.properties.indices.change.connect(() => {
    if (!selection.indices.length || selection.indices[0] === Number(byId("model").value)) return;
    byId("model").value = selection.indices[0];
    redraw();
  });
  redraw();
}
fitEquations();
document.body.dataset.ready = "yes";
