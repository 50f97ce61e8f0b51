// Ties the page's controls to its parts.

const PLAY_MS = 400;
const runs = JSON.parse(one("#data").textContent);
const [slider, search] = [one("#time"), one("#search")];
let measure = runs.some((run) => run.lost) ? "loss" : "load";
let playing = null;

const maps = all(".map").map((box, number) =>
  new FabricMap(box, runs[number].fabric, (way) => drawHistory(runs, way), (name) => {
    search.value = name;
    search.oninput();
    maps[number].focus([name]);
  }));

// The slider's first place is the whole run.
function paint() {
  const step = slider.valueAsNumber - 1;
  const [most, share] = [false, true].map((shares) => largest(maps.map((map) => map.most(measure, step, shares))));
  const fullest = Math.min(Math.ceil(10 * share) / 10, 1);
  for (const map of maps) map.paint(measure, step, most, fullest);
  for (const button of all("#measures button")) button.setAttribute("aria-pressed", button.value === measure);
  const [low, bar, high] = one("#legend").children;
  low.textContent = "0";
  bar.style.background = `linear-gradient(to right, ${PALETTE.map((colour) => `rgb(${colour})`)})`;
  high.textContent = { load: fullest ? `${Math.round(100 * fullest)}%` : rate(most), queue: size(most), loss: `${whole(most)} packets` }[measure];
}

function showOnFabric(number, row, nodes) {
  for (const other of all("tr.chosen")) other.classList.remove("chosen");
  row.classList.add("chosen");
  maps[number].focus(nodes);
  one("#fabric").scrollIntoView();
}

function togglePlay() {
  clearInterval(playing);
  playing = playing ? null : setInterval(() => {
    slider.value = (slider.valueAsNumber % slider.max) + 1;
    paint();
  }, PLAY_MS);
  one("#play").textContent = playing ? "Pause" : "Play";
}

const tables = all(".flows").flatMap((box, number) =>
  runs[number].flows ? [new FlowTable(box, runs[number].flows.rows, (row, nodes) => showOnFabric(number, row, nodes))] : []);
all(".incidents").forEach((box, number) =>
  all("tr[tabindex]", box).forEach((row, place) =>
    onChoice(row, () => {
      [measure, slider.value] = ["loss", 0];
      paint();
      showOnFabric(number, row, runs[number].incidents[place].nodes);
    })));
for (const button of all("#measures button")) button.onclick = () => ((measure = button.value), paint());
search.oninput = () => tables.forEach((table) => table.search(search.value));
slider.max = largest(runs.map((run) => run.fabric.steps.length));
slider.oninput = paint;
one("#play").onclick = togglePlay;

paint();
drawSlowdowns(runs);
drawSeries(runs);
drawClocks(runs);
document.body.dataset.ready = "";
