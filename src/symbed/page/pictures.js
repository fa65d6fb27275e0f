// What the plots of rows show: their axes, colours and legend.
const ROW_PLOTS = ["ours", "pca", "heldout", "point"];
const SYMBOLS = "●▲■";
const MISSING = "#cccccc";
// One feature gives a strip, in which height only spreads the points.
const STRIP = { label: "", values: data.titles.map((_, row) => (row * 0.6180339887) % 1) };
const rowsOf = (column, code) => [...column.values.keys()].filter((row) => column.values[row] === code);

function colouring() {
  const column = data.columns[byId("colour").value - 1];
  const { palette, ramp } = data;
  // An input of a few numbers, such as answers from 1 to 6, has an order. A label need not.
  const isScale = column?.numbers?.length > 2 && byId("colour").value > data.nAsides;
  const colour = (code) => (isScale ? ramp[Math.round((code / (column.levels.length - 1)) * (ramp.length - 1))] : palette[code % palette.length]);
  const shape = (code) => (isScale ? 0 : Math.floor(Math.max(code, 0) / palette.length) % SYMBOLS.length);
  let colours = data.titles.map(() => palette[0]);
  let shapes = [];
  let keys = [];
  if (column?.levels) {
    colours = column.values.map((code) => (code < 0 ? MISSING : colour(code)));
    shapes = column.values.map(shape);
    keys = column.levels.map((level, code) => {
      const onclick = () => selectRows(rowsOf(column, code), `${column.name} is ${level}`, column);
      return element("button", [span(SYMBOLS[shape(code)], { color: colour(code) }), ` ${level}`], { type: "button", onclick });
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
  return { colours, shapes };
}

// The rows of a feature with few values would hide each other, so they are spread out.
function featureAxis(axis, stride) {
  const { features, axes } = pickedModel().rows;
  const values = features[axis];
  if (!values) return STRIP;
  const steps = [...new Set(values)].sort((a, b) => a - b);
  if (steps.length > 12 || steps.length < 2 || steps.includes(null)) return { values, ...axes[axis] };
  const gap = Math.min(...steps.slice(1).map((step, place) => step - steps[place]));
  return { values: values.map((value, row) => value + 0.5 * gap * (((row * stride) % 1) - 0.5)), ...axes[axis] };
}

function drawPictures() {
  if (!byId("colour")) return;
  const style = colouring();
  const count = pickedModel().rows.features.length;
  const chosen = ["across", "up"].map((id, usual) => (byId(id) && byId(id).value < count ? Number(byId(id).value) : usual));
  // The first column is then the rows' clusters.
  const notes = data.notes.map((text, code) => ({ text, rows: rowsOf(data.columns[0], code) })).filter(({ rows }) => rows.length);
  const ours = { x: featureAxis(chosen[0], 0.7548776662), y: featureAxis(chosen[1], 0.569840291), notes, ...style };
  const [x, y] = chosen.map((axis) => Math.min(axis, Math.max(1, data.components.length - 1)))
    .map((axis) => (data.components[axis] ? { values: data.components[axis], label: `Component ${axis + 1}` } : STRIP));
  const against = (values) => ({ x: { values: data.actual, label: "Actual" }, y: { values, label: "Predicted" }, hasDiagonal: true, ...style });
  const predicted = pickedModel().rows.facts.find(([name]) => name === "Predicted");
  draw("ours", ours);
  draw("pca", { x, y, ...style });
  draw("heldout", against(data.predicted));
  draw("point", data.actual && predicted ? against(predicted[1]) : ours);
}

function offerAxes() {
  const axes = pickedModel().rows.axes.map(({ label, high }) => [label, high].filter(Boolean).join(": "));
  ["across", "up"].forEach((id, usual) => {
    byId(id)?.replaceChildren(...axes.map((label, place) => new Option(label, place, false, place === usual)));
  });
}

function offerPictures() {
  if (!byId("colour")) return;
  for (const name of ROW_PLOTS) {
    const select = name === "point" ? undefined : (rows) => {
      selectRows(rows, "you drew around");
      byId("contrast").scrollIntoView({ block: "nearest" });
    };
    offerPlot(name, { tip: rowTip, pick: pickRow, select, ringed: () => pickedRow, isLit: (row) => !selected.size || selected.has(row) });
    byId(`plot-${name}`)?.addEventListener("keydown", (event) => stepRow(name, event));
  }
  offer("colour", ["nothing", ...data.columns.map((column) => column.name)], data.nAsides ? 1 : 0, drawPictures);
  // In a sorted list, typing the start of a name finds it.
  const [menu, collator] = [byId("colour"), new Intl.Collator(undefined, { numeric: true })];
  const chosen = menu.value;
  menu.append(...[...menu.options].slice(1 + data.nAsides).sort((a, b) => collator.compare(a.text, b.text)));
  menu.value = chosen;
  for (const id of ["across", "up"]) byId(id)?.addEventListener("change", drawPictures);
  offerAxes();
  addEventListener("keydown", (event) => event.key === "Escape" && selectRows([]));
  byId("contrast").querySelector("button").addEventListener("click", () => selectRows([]));
  drawPictures();
}
