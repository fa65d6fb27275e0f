// Draws points on a canvas, which prints as it stands, and finds those under a finger or a lasso.
const plots = {};
// In pixels. A finger is far wider than a point.
const REACH = 24;
const HEIGHT = 340;
const FRAME = { left: 62, right: 12, top: 8, bottom: 46 };

function scale(values, start, end) {
  const known = values.filter(Number.isFinite);
  const [low, high] = known.length ? [Math.min(...known), Math.max(...known)] : [0, 1];
  const range = high - low || Math.abs(high) || 1;
  const power = 10 ** Math.floor(Math.log10(range / 5));
  const step = power * [1, 2, 5, 10].find((n) => n * power >= range / 5.5);
  const first = Math.ceil(low / step);
  const ticks = Array.from({ length: Math.min(12, Math.floor(high / step) - first + 1) }, (_, n) => Number(((first + n) * step).toPrecision(12)));
  return { low, high, ticks, toPixel: (value) => (value === null ? NaN : start + (end - start) * (0.04 + (0.92 * (value - low)) / range)) };
}

function ellipsize(pen, text, room) {
  while (text.length > 2 && pen.measureText(text).width > room) text = `${text.slice(0, -2)}…`;
  return text;
}

// An axis has a title, and may name its `low` and `high` ends.
function title(pen, { label, low, high }, length) {
  pen.textAlign = "center";
  pen.fillText(ellipsize(pen, label, length), 0, 0);
  const room = (length - pen.measureText(label).width) / 2 - 24;
  if (!high || room < 20) return;
  pen.textAlign = "left";
  pen.fillText(`← ${ellipsize(pen, low, room)}`, -length / 2, 0);
  pen.textAlign = "right";
  pen.fillText(`${ellipsize(pen, high, room)} →`, length / 2, 0);
}

function paintAxes(pen, plot, across, up, width) {
  const [right, bottom] = [width - FRAME.right, HEIGHT - FRAME.bottom];
  const text = (value) => (Math.abs(value) >= 1e7 ? value.toExponential() : String(value));
  Object.assign(pen, { font: "12px system-ui, sans-serif", textAlign: "center", textBaseline: "middle" });
  for (const tick of across.ticks) {
    Object.assign(pen, { fillStyle: "#eef0f2" }).fillRect(across.toPixel(tick), FRAME.top, 1, bottom - FRAME.top);
    Object.assign(pen, { fillStyle: "#59636e" }).fillText(text(tick), across.toPixel(tick), bottom + 12);
  }
  pen.textAlign = "right";
  for (const tick of plot.y.label ? up.ticks : []) {
    Object.assign(pen, { fillStyle: "#eef0f2" }).fillRect(FRAME.left, up.toPixel(tick), right - FRAME.left, 1);
    Object.assign(pen, { fillStyle: "#59636e" }).fillText(text(tick), FRAME.left - 5, up.toPixel(tick), 40);
  }
  Object.assign(pen, { strokeStyle: "#d8d8d8", fillStyle: "#1d2329" }).strokeRect(FRAME.left, FRAME.top, right - FRAME.left, bottom - FRAME.top);
  pen.save();
  pen.translate((FRAME.left + right) / 2, HEIGHT - 12);
  title(pen, plot.x, right - FRAME.left);
  pen.restore();
  pen.save();
  pen.translate(9, (FRAME.top + bottom) / 2);
  pen.rotate(-Math.PI / 2);
  title(pen, plot.y, bottom - FRAME.top);
  pen.restore();
}

function mark(pen, x, y, size, shape) {
  pen.beginPath();
  if (shape === 1) [[0, -1.3], [1.2, 0.9], [-1.2, 0.9]].forEach(([a, b]) => pen.lineTo(x + a * size, y + b * size));
  else if (shape === 2) pen.rect(x - 0.9 * size, y - 0.9 * size, 1.8 * size, 1.8 * size);
  else pen.arc(x, y, size, 0, 2 * Math.PI);
}

// A note stands above its rows, so as not to hide them. If it has no room there, it goes below.
function paintNotes(pen, plot, width) {
  const taken = [];
  Object.assign(pen, { font: "600 11px system-ui, sans-serif", textAlign: "center", strokeStyle: "#fff", lineWidth: 3, lineJoin: "round" });
  for (const { text, rows } of plot.notes ?? []) {
    // Whole markers are dropped before any is cut.
    const markers = text.split(", ");
    while (markers.length > 1 && pen.measureText(markers.join(", ")).width > 170) markers.pop();
    const note = ellipsize(pen, markers.join(", "), 220);
    const half = pen.measureText(note).width / 2;
    const x = Math.min(width - FRAME.right - half, Math.max(FRAME.left + half, median(rows.map((row) => plot.across[row]))));
    const heights = rows.map((row) => plot.up[row]).sort((a, b) => a - b);
    const stray = Math.floor(rows.length / 20);
    const [above, below] = [heights[stray] - 10, heights.at(-1 - stray) + 12];
    const places = [above, below, above - 13, below + 13, median(heights)].filter((y) => y > FRAME.top + 5 && y < HEIGHT - FRAME.bottom - 5);
    const y = places.find((y) => taken.every((other) => Math.abs(other.y - y) > 12 || Math.abs(other.x - x) > other.half + half));
    if (y === undefined) continue;
    taken.push({ x, y, half });
    pen.strokeText(note, x, y);
    Object.assign(pen, { fillStyle: "#1d2329" }).fillText(note, x, y);
  }
}

function paint(name) {
  const plot = plots[name];
  if (!plot?.x) return;
  // A folded plot has no width, but may yet be printed.
  const width = plot.canvas.clientWidth || 480;
  const pen = Object.assign(plot.canvas, { width: 2 * width, height: 2 * HEIGHT }).getContext("2d");
  pen.scale(2, 2);
  const across = scale(plot.x.values, FRAME.left, width - FRAME.right);
  const up = scale(plot.y.values, HEIGHT - FRAME.bottom, FRAME.top);
  Object.assign(plot, { across: plot.x.values.map(across.toPixel), up: plot.y.values.map(up.toPixel) });
  paintAxes(pen, plot, across, up, width);
  if (plot.hasDiagonal) {
    pen.beginPath();
    for (const end of [Math.max(across.low, up.low), Math.min(across.high, up.high)]) pen.lineTo(across.toPixel(end), up.toPixel(end));
    Object.assign(pen, { strokeStyle: "#88929c" }).stroke();
  }
  plot.across.forEach((x, row) => {
    Object.assign(pen, { globalAlpha: plot.isLit?.(row) ?? true ? 0.75 : 0.12, fillStyle: plot.colours[row] });
    mark(pen, x, plot.up[row], plot.size ?? 3, plot.shapes[row]);
    pen.fill();
  });
  pen.globalAlpha = 1;
  paintNotes(pen, plot, width);
  mark(pen, plot.across[plot.ringed()], plot.up[plot.ringed()], (plot.size ?? 3) + 5);
  Object.assign(pen, { strokeStyle: "#000", lineWidth: 2 }).stroke();
}

function draw(name, points) {
  if (plots[name]) Object.assign(plots[name], points);
  paint(name);
}

function nearest(plot, { offsetX, offsetY }) {
  const distances = plot.across.map((x, row) => Math.hypot(x - offsetX, plot.up[row] - offsetY));
  return distances.indexOf(Math.min(...distances.filter((distance) => distance <= REACH)));
}

// A drag that goes straight across is a box, and one that goes around is a lasso.
function outline(trail) {
  const [first, last, path] = [trail[0], trail.at(-1), new Path2D()];
  const length = trail.slice(1).reduce((sum, [x, y], step) => sum + Math.hypot(x - trail[step][0], y - trail[step][1]), 0);
  if (length < 1.25 * Math.hypot(last[0] - first[0], last[1] - first[1])) path.rect(...first, last[0] - first[0], last[1] - first[1]);
  else trail.forEach((point) => path.lineTo(...point));
  return path;
}

// `tip`, `pick` and `ringed` are of a point's place. `select`, if any, takes those of a drag.
function offerPlot(name, handlers) {
  const box = byId(`plot-${name}`);
  if (!box) return;
  const canvas = box.appendChild(element("canvas"));
  const plot = (plots[name] = { canvas, ...handlers });
  const tip = byId("tip");
  let trail = [];
  const isDrag = () => plot.select && trail.some(([x, y]) => Math.hypot(x - trail[0][0], y - trail[0][1]) > 8);
  new ResizeObserver(() => paint(name)).observe(box);
  canvas.addEventListener("pointerdown", (event) => {
    trail = [[event.offsetX, event.offsetY]];
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (trail.length) trail.push([event.offsetX, event.offsetY]);
    const place = trail.length ? -1 : nearest(plot, event);
    Object.assign(tip, { hidden: place < 0, textContent: place < 0 ? "" : plot.tip(place) });
    Object.assign(tip.style, { left: `${Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20)}px`, top: `${Math.min(event.clientY + 14, innerHeight - tip.offsetHeight)}px` });
    if (!isDrag()) return;
    paint(name);
    Object.assign(canvas.getContext("2d"), { lineWidth: 1 }).stroke(outline(trail));
  });
  for (const type of ["pointercancel", "pointerleave"]) canvas.addEventListener(type, () => ([trail, tip.hidden] = [[], true]));
  canvas.addEventListener("pointerup", (event) => {
    const [pen, place] = [element("canvas").getContext("2d"), nearest(plot, event)];
    const path = isDrag() && outline(trail);
    trail = [];
    if (path) plot.select([...plot.across.keys()].filter((row) => pen.isPointInPath(path, plot.across[row], plot.up[row])));
    else if (place >= 0) plot.pick(place, box);
  });
}
