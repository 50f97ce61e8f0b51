// Shows the view that the address names, and follows a run that is still being written.

const VIEWS = { flows: flowsView, flow: flowView, incident: incidentView, link: linkView, job: jobView };
const TYPING_MS = 400;
const RETRY_MS = 2000;
const [main, search, following] = [one("main"), one("#search"), one("#following")];
let shownAddress = null;

function title(view, text) {
  document.title = `hopscope: ${text}`;
  return add(view, "h2", { tabindex: -1 }, text);
}

function chosenRuns() {
  const given = here().getAll("run").slice(0, site.most_runs);
  return given.length || site.sweep ? given : [...folders.keys()];
}

// The ways back to the whole.
function navigation(view, runs) {
  const isPart = here().has("view"), hasWhole = runs.length && (isPart || here().has("run"));
  const links = [hasWhole && anchor("#", site.sweep ? "← The sweep" : folders.size > 1 ? "← All runs" : "← The whole run")];
  if (isPart && here().has("run")) links.push(anchor(viewAddress(null, runs), runs[1] ? "These runs" : `The whole of ${runs[0]}`));
  if (hasWhole) add(view, "nav", { "aria-label": "Back to the whole" }, links);
}

const offerToFollow = (contents) => (following.hidden = Boolean(held) || !contents.some(({ status }) => status === "running"));

async function draw(view, runs) {
  if (!runs.length) return sweepView(view);
  try {
    for (const run of runs) if (!folders.has(run)) refuse(`This page has no run ${run}.`);
    const contents = new Map(await Promise.all(runs.map(async (run) => [run, await ask(run, "contents")])));
    offerToFollow([...contents.values()]);
    if (view.isConnected) await (Object.hasOwn(VIEWS, here().get("view")) ? VIEWS[here().get("view")] : overview)(view, runs, contents);
  } catch (error) {
    if (error instanceof Refusal) add(view, "p", { class: "caveat" }, error.message);
    else if (error instanceof NotHeld) note(view, "This file holds only the first runs of its sweep. This command shows more:", runs.map((run) => make("code", { class: "command" }, command("serve", run))));
    else throw error;
  }
}

async function show() {
  const without = (...keys) => changed(Object.fromEntries(keys.map((key) => [key, null])));
  const address = without(...MAP_KEYS), subject = without(...MAP_KEYS, "sort", "x", "y"), before = shownAddress;
  if (address === before?.address) return paintMaps();
  shownAddress = { address, subject };
  const runs = chosenRuns(), view = make("div", { "aria-busy": "true" }), [scrolled, focused] = [scrollY, document.activeElement];
  const isSame = subject === before?.subject, place = all("select, th a", main).indexOf(focused);
  [panels, warned, paintMaps] = [[], new Map(), () => {}];
  main.style.minHeight = isSame ? `${main.offsetHeight}px` : "";
  dropCharts(main);
  main.replaceChildren(view);
  search.form.hidden = !runs.length;
  if (focused !== search || before === null || !isTyping) search.value = here().get("view") === "flows" ? (here().get("q") ?? "") : "";
  navigation(view, runs);
  scrollTo(0, isSame ? scrolled : 0);
  await draw(view, runs);
  while (view.isConnected && isSame && one('[aria-busy="true"]', view)) await pause(20);
  view.ariaBusy = "false";
  if (before && document.activeElement === document.body) ((isSame && all("select, th a", view)[place]) || one("h2", view))?.focus({ preventScroll: true });
}

// The keys of one search take one step of the history.
let [typed, isTyping] = [null, false];
function find() {
  clearTimeout(typed);
  const address = viewAddress("flows", here().getAll("run"), { q: search.value.trim() || null, sort: here().get("sort") });
  history[(isTyping && here().get("view") === "flows") || address === location.hash ? "replaceState" : "pushState"](null, "", address);
  isTyping = true;
  show();
}
search.oninput = () => (clearTimeout(typed), (typed = setTimeout(find, TYPING_MS)));
search.form.onsubmit = (event) => (event.preventDefault(), find(), (isTyping = false));
addEventListener("hashchange", () => (clearTimeout(typed), (isTyping = false), show()));

// The maps show each epoch at once. The other panels ask more, so they take turns, and then rest for
// as long as that took: the server may share its machine with the controller.
let [isBehind, isCatchingUp] = [false, false];
async function update() {
  ask.forget();
  await Promise.all(panels.filter((panel) => panel.isUrgent).map((panel) => panel.refresh()));
  const contents = await Promise.all(chosenRuns().map((run) => ask(run, "contents"))).catch(() => null);
  if (contents) offerToFollow(contents);
  if (contents && !panels.length) (shownAddress = null), show(); // The run could not be read before.
  isBehind = true;
  if (isCatchingUp) return;
  for (isCatchingUp = true; isBehind; ) {
    const started = performance.now();
    isBehind = false;
    for (const panel of panels.filter((own) => !own.isUrgent)) await panel.refresh();
    await pause(performance.now() - started);
  }
  isCatchingUp = false;
}

async function follow() {
  const contact = one("#contact");
  for (let seen = null; ; ) {
    const runs = chosenRuns();
    if (!runs.length || !one("input", following).checked) await pause(RETRY_MS);
    else {
      const now = await askServer(runs, "changes", { seen }).catch(() => pause(RETRY_MS));
      contact.hidden = Boolean(now);
      contact.textContent = now ? "" : "The server does not answer, so this page may be out of date.";
      const isWanted = one("input", following).checked;
      if (now && isWanted && seen !== null && now.seen !== seen) update();
      if (now && isWanted) ({ seen } = now);
    }
  }
}

show();
if (!held) follow();
