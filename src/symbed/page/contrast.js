// Says what sets some rows apart from the others.
const MOST_CONTRASTS = 10;
let selected = new Set();

const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;
const amount = (value) => String(Number(value.toPrecision(Math.max(3, Math.min(9, Math.floor(Math.log10(Math.abs(value))) + 1)))));

// How far apart the two sets are, from -1 to 1: twice the AUC, less 1.
function separation(inside, outside) {
  const [ours, theirs] = [inside, outside].map((values) => Float64Array.from(values).sort());
  let [below, upTo, total] = [0, 0, 0];
  for (const value of ours) {
    while (theirs[below] < value) below++;
    while (theirs[upTo] <= value) upTo++;
    total += below + upTo;
  }
  return total / ours.length / theirs.length - 1;
}

// A category is told by the level that differs most.
function contrastOf(column) {
  const sides = (values) => [true, false].map((side) => values.filter((value, row) => value !== null && selected.has(row) === side));
  if (column.levels && !column.numbers) {
    const contrasts = column.levels.map((level, code) => {
      const shares = sides(column.values.map((value) => Number(value === code))).map(mean);
      return { name: `${column.name} is ${level}`, lead: shares[0] - shares[1], texts: shares.map(percent) };
    });
    return contrasts.reduce((best, next) => (Math.abs(next.lead) + 1e-9 * next.lead > Math.abs(best.lead) ? next : best), { lead: 0 });
  }
  const parts = sides(column.levels ? column.values.map((code) => column.numbers[code] ?? null) : column.values);
  return parts.every((part) => part.length) ? { name: column.name, lead: separation(...parts), texts: parts.map(mean).map(amount) } : { lead: 0 };
}

function selectRows(rows, what, by) {
  selected = new Set(rows);
  ROW_PLOTS.forEach(paint);
  const box = byId("contrast");
  box.hidden = !rows.length;
  if (!rows.length) return;
  const others = data.titles.length - rows.length;
  const contrasts = others ? data.columns.slice(data.nAsides).filter((column) => column !== by).map(contrastOf).filter(({ lead }) => lead) : [];
  contrasts.sort((a, b) => Math.abs(b.lead) - Math.abs(a.lead));
  box.querySelector("h3").textContent = `The ${rows.length} rows ${by ? "where " : ""}${what}, against the other ${others}`;
  box.querySelector("tbody").replaceChildren(...contrasts.slice(0, MOST_CONTRASTS).map(({ name, lead, texts }) =>
    element("tr", [element("th", [name]), ...[...texts, signedBar(lead)].map((content) => element("td", [content]))])));
}
