// Picks a row by pointer, key or identifier, and says what the model makes of it.
const TELLING_COLUMNS = 4;
let pickedRow = -1;

const cell = (column, row) => (column.levels ? column.levels[column.values[row]] : column.values[row]) ?? "missing";

// How far each row's value is from the usual, roughly in standard deviations.
function surprises({ values, levels }) {
  if (levels) {
    const counts = new Map();
    for (const code of values) counts.set(code, (counts.get(code) ?? 0) + 1);
    return values.map((code) => Math.sqrt(Math.log(values.length / counts.get(code))));
  }
  const known = values.filter((value) => value !== null);
  const mean = known.reduce((sum, value) => sum + value, 0) / known.length;
  const spread = Math.hypot(...known.map((value) => value - mean)) / Math.sqrt(known.length) || 1;
  return values.map((value) => (value === null ? 1 : Math.abs(value - mean) / spread));
}
const usedColumns = data.columns.slice(data.nAsides, data.nAsides + data.nUsed).map((column) => ({ column, surprise: surprises(column) }));

// The median or the commonest level, of one cluster or else of all the rows.
const typical = ({ values, levels, numbers }, cluster) => {
  const isInside = (row) => cluster === undefined || data.columns[0].values[row] === cluster;
  const known = values.filter((value, row) => isInside(row) && value !== null && (!levels || value >= 0));
  if (!known.length) return "missing";
  if (numbers) return numbers[median(known)];
  const counts = levels?.map((_, code) => known.filter((value) => value === code).length);
  return levels ? levels[counts.indexOf(Math.max(...counts))] : median(known);
};

function tellingColumns(row, count) {
  // The columns of a row's reasons come first.
  const { reads, reasons, amounts } = pickedModel().rows;
  const named = new Set(reasons[row].flatMap((place, rank) => (amounts[row][rank] ? reads[place] : [])));
  const ranked = [...usedColumns].sort((a, b) => named.has(b.column.name) - named.has(a.column.name) || b.surprise[row] - a.surprise[row]);
  return ranked.slice(0, count).map(({ column }) => column);
}
const position = (row) => pickedModel().rows.features.map((values, axis) => [`z${axis + 1}`, values[row] ?? "undefined"]);

function outcome(row, { facts, probabilities } = pickedModel().rows) {
  if (facts.length) return facts.map(([name, values]) => [name, values[row] ?? "not held out"]);
  const asides = data.columns.slice(0, data.nAsides).map((column) => [column.name, cell(column, row)]);
  // The first of these is then the row's cluster.
  if (probabilities.length) asides.splice(1, 0, ["Its probability", probabilities[row]]);
  return [...asides, ...position(row)];
}

function rowTip(row) {
  const values = tellingColumns(row, TELLING_COLUMNS).map((column) => [column.name, cell(column, row)]);
  return [data.titles[row], ...[...outcome(row).slice(0, 4), ...values].map((pair) => pair.join(": "))].join("\n");
}

// A marker can speak for a cluster by being low.
function withSide(term, row) {
  const column = data.notes.length && data.columns.find(({ name }) => name === term);
  const values = column?.numbers ? column.values.map((code) => column.numbers[code] ?? null) : column?.values;
  if (!values || (column.levels && !column.numbers) || values[row] === null) return term;
  return `${values[row] < mean(values.filter((value) => value !== null)) ? "low" : "high"} ${term}`;
}

// What a row is set against: its own cluster and the next likeliest, or else all the rows.
function comparisons(row) {
  const { rivals } = pickedModel().rows;
  if (!rivals.length) return [["Typical", undefined]];
  const { values, levels } = data.columns[0];
  const others = data.hasRules ? [] : [[`Next likeliest, ${levels[rivals[row]]}`, rivals[row]]];
  return [["Typical of its cluster", values[row]], ...others];
}

function reasonBars(row) {
  const { terms, reasons, amounts, isFactor } = pickedModel().rows;
  return amounts[row].flatMap((amount, rank) => {
    if (!amount) return [];
    const term = withSide(terms[reasons[row][rank]], row);
    const text = isFactor ? `×${Number(Math.exp(amount).toPrecision(3))}` : `${amount > 0 ? "+" : "−"}${Math.abs(amount)}`;
    const share = amount / Math.max(...amounts[row].map(Math.abs));
    return element("div", [element("span", [term], { title: term }), signedBar(share), span(text)], { className: "bar" });
  });
}

// The panel lies over the foot of the screen, and the `plot` that was used is moved clear of it.
function pickRow(row, plot) {
  const panel = byId("row");
  const line = (cells) => element("tr", cells.map((content, place) => element(place ? "td" : "th", [content])));
  const blamed = data.blamed[row] ? [["Unusual in", data.blamed[row]]] : [];
  pickedRow = row;
  panel.hidden = false;
  panel.querySelector("h3").textContent = data.titles[row];
  byId("row-facts").replaceChildren(...[...outcome(row), ...blamed].map(line));
  const groups = comparisons(row);
  byId("row-groups").replaceChildren(...["", "This row", ...groups.map(([title]) => title)].map((title) => element("th", [title])));
  byId("row-values").replaceChildren(...tellingColumns(row, 2 * TELLING_COLUMNS).map((column) =>
    line([column.name, cell(column, row), ...groups.map(([, cluster]) => typical(column, cluster))])));
  byId("row-reasons").replaceChildren(...reasonBars(row));
  byId("found").textContent = "";
  ROW_PLOTS.forEach(paint);
  const { top, bottom } = plot?.getBoundingClientRect() ?? {};
  if (plot) scrollBy(0, Math.min(top, Math.max(0, bottom - panel.getBoundingClientRect().top)));
}

function closeRow() {
  [pickedRow, byId("row").hidden] = [-1, true];
  ROW_PLOTS.forEach(paint);
}

function findRow(event) {
  event.preventDefault();
  const wanted = byId("find").querySelector("input").value.trim().toLowerCase();
  if (!wanted) return;
  const titles = data.titles.map((title) => title.toLowerCase());
  const exact = titles.findIndex((title) => title === wanted || title === `row ${wanted}`);
  // Row 12 must not be answered with row 120.
  const partial = /\d$/.test(wanted) ? [] : titles.flatMap((title, row) => (title.includes(wanted) ? row : []));
  if (exact >= 0 || partial.length === 1) return pickRow(exact >= 0 ? exact : partial[0]);
  closeRow();
  const absent = data.nRows > titles.length
    ? `That is not in this page's sample, which has ${titles.length} of the ${data.nRows} rows.`
    : `None of the ${titles.length} rows in this page is called that.`;
  byId("found").textContent = partial.length
    ? `${partial.length} rows match. Type more of the identifier.`
    : `${absent} symbed transform --reasons 5 explains any row.`;
}

// Goes to the nearest row in the key's direction. A step sideways counts double.
function stepRow(name, event) {
  const [right, down] = { ArrowRight: [1, 0], ArrowLeft: [-1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key] ?? [];
  if (right === undefined) return;
  event.preventDefault();
  const { across, up } = plots[name];
  const rows = [...data.titles.keys()].filter((row) => !Number.isNaN(across[row] + up[row]));
  const along = (row) => right * across[row] + down * up[row];
  const aside = (row) => down * across[row] + right * up[row];
  const from = rows.includes(pickedRow) ? pickedRow : undefined;
  // Rows in one place come in their order, so that each can be reached.
  const isAhead = (row) => (along(row) - along(from) || (right + down) * (row - from)) > 0;
  const distance = from === undefined ? along : (row) => along(row) - along(from) + 2 * Math.abs(aside(row) - aside(from));
  const [next] = (from === undefined ? rows : rows.filter(isAhead)).sort((a, b) => distance(a) - distance(b) || (right + down) * (a - b));
  if (next !== undefined) pickRow(next, event.currentTarget);
}

function offerRows() {
  if (!byId("find")) return;
  byId("find").addEventListener("submit", findRow);
  byId("titles").append(...data.titles.map((title) => new Option(title)));
  byId("row").querySelector("button").addEventListener("click", closeRow);
  addEventListener("keydown", (event) => event.key === "Escape" && closeRow());
  const line = (tag, cells) => element("tr", cells.map((content) => element(tag, [content])));
  const button = (row) => element("button", [data.titles[row]], { type: "button", onclick: () => pickRow(row) });
  byId("notable")?.append(
    line("th", ["", ...outcome(0).map(([name]) => name)]),
    ...data.notable.map((row) => line("td", [button(row), ...outcome(row).map(([, value]) => value)])));
  byId("unusual")?.append(line("th", ["", "Columns most to blame"]), ...data.unusual.map((row) => line("td", [button(row), data.blamed[row]])));
}
