// Starts the page, once its figures are in place.
await Promise.all(Object.entries(data.plots).map(([name, item]) => Bokeh.embed.embed_item(item, `plot-${name}`)));
offerModels();
offerRows();
if (byId("colour")) {
  const axes = data.axes.slice(0, data.features.length);
  offer("colour", ["nothing", ...data.columns.map((column) => column.name)], data.nAsides ? 1 : 0, drawPictures);
  offer("across", axes, 0, drawPictures);
  offer("up", axes, 1, drawPictures);
  drawPictures();
}
document.body.dataset.ready = "yes";
