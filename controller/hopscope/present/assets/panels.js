// A panel asks one question, and shows its answer with the warnings and the command that gives its rows.

const FIRST_ROWS = 100;
let panels = []; // of this view
let warned = new Map(); // A warning stands only in the first panel that has it.

// Gives the place for its panels.
function section(view, title, layout = "wide") {
  return add(add(view, "section", { "data-title": title }, make("h3", {}, title)), "div", { class: `beside ${layout}` });
}

// The keyboard's focus and the tables' scrolling stay where they are.
function redraw(box, draw) {
  const focusable = () => all("a, button, select, .scroll", box);
  const place = focusable().indexOf(document.activeElement), href = document.activeElement.href;
  const scrolled = all(".scroll", box).map((table) => [table.scrollLeft, table.scrollTop]);
  box.style.minHeight = `${box.offsetHeight}px`;
  dropCharts(box);
  box.replaceChildren();
  draw();
  box.style.minHeight = "";
  all(".scroll", box).forEach((table, number) => table.scrollTo(...(scrolled[number] ?? [0, 0])));
  if (place >= 0) (focusable().find((item) => href && item.href === href) ?? focusable()[place] ?? focusable().at(-1))?.focus({ preventScroll: true });
}

class Panel {
  // `load` takes a number of rows. `noun` is what the answer counts, and `none` stands for no rows.
  constructor(parent, description) {
    Object.assign(this, { limit: FIRST_ROWS }, description);
    const cell = add(parent, "div", { class: "panel" }, this.heading ? make("h4", {}, this.heading) : null);
    this.box = add(cell, "div");
    panels.push(this);
    this.refresh();
  }

  async refresh() {
    this.isStale = true;
    if (this.box.ariaBusy === "true") return;
    this.box.ariaBusy = "true";
    while (this.isStale && this.box.isConnected) {
      this.isStale = false;
      const answer = await this.load(this.limit).catch((error) => error);
      const text = answer instanceof Error ? String(answer) : JSON.stringify(answer);
      try {
        if (text !== this.shown && this.box.isConnected) redraw(this.box, () => this.show(answer));
      } catch (error) {
        add(this.box, "p", { class: "caveat" }, `The page could not show this answer: ${error.message}`);
        reportError(error);
      }
      this.shown = text;
    }
    this.box.ariaBusy = "false";
  }

  show(answer) {
    const { box } = this;
    if (answer instanceof NotHeld) note(box, "This file does not hold that answer. ", make("code", {}, "hopscope serve"), " shows it", this.command ? ", and so does this command:" : ".");
    else if (answer instanceof Refusal) add(box, "p", { class: "caveat", role: "status" }, answer.message);
    else if (answer instanceof Error) throw answer;
    else {
      if (answer.count !== 0) this.draw(box, answer);
      if (this.noun) this.count(answer);
      if (this.isOptional) box.closest("section").hidden = answer.count === 0;
      for (const text of answer.warnings ?? []) {
        const key = `${this.run} ${text}`;
        if ((warned.get(key) ?? this) === this) warned.set(key, this), add(box, "p", { class: "caveat" }, text);
      }
    }
    if (this.command) add(box, "code", { class: "command" }, this.command);
  }

  count({ count, rows = { length: count }, among, warnings = [], sees_all = true }) {
    const isCut = rows.length < count, none = warnings.length || !sees_all ? `No ${this.noun} is listed, and the run has gaps that may hide some.` : `There is no ${this.noun}.`;
    const line = note(this.box, count ? `${isCut ? `Showing the first ${whole(rows.length)} of ` : ""}${counted(count, this.noun)}. ` : (this.none ?? none));
    Object.assign(line, { role: "status" }).dataset.count = count;
    if (among) add(this.box, "p", { class: "caveat" }, `This file holds only ${whole(among[0])} of the run's ${whole(among[1])} ${among[2]}, so more may match. The command has all.`);
    if (isCut && rows.length === this.limit && this.limit < MOST_ROWS) add(line, "button", {}, "Show more").onclick = () => ((this.limit *= 10), this.refresh());
  }
}

// A panel whose question is one of `ask`'s.
const asking = (parent, run, name, parameters, description) => new Panel(parent, { run, load: (limit) => ask(run, name, { ...parameters, limit }), ...description });

// A column is a heading, how a row gives its cell, and the key by which the address sorts on it. A
// heading that starts with > aligns right, and one with ~ wraps. A column without a value is left out.
function table(parent, name, columns, rows, order) {
  const cells = rows.map((row) => columns.map((column) => column[1](row) ?? "–"));
  const kept = columns.map((_, place) => cells.some((row) => row[place] !== "–" && row[place].length !== 0));
  const style = (heading) => ({ class: { ">": "number", "~": "prose" }[heading[0]] ?? "" });
  const headings = columns.map(([heading, , sort]) => {
    const text = heading.replace(/^[>~]/, ""), isSorted = sort && sort === order;
    return make("th", { ...style(heading), scope: "col", ...(isSorted && { "aria-sort": "descending" }) }, sort ? anchor(changed({ sort }), text) : text);
  });
  const line = (items) => make("tr", {}, items.filter((_, place) => kept[place]));
  const body = cells.map((row) => line(row.map((cell, place) => make("td", style(columns[place][0]), cell))));
  add(parent, "div", { class: "scroll", tabindex: 0, role: "group", "aria-label": name }, make("table", {}, make("thead", {}, line(headings)), make("tbody", {}, body)));
}
const sortOrder = (usual = "bytes") => (Object.hasOwn(SORTS, here().get("sort")) ? here().get("sort") : usual);

// Its value goes into the address.
function choice(parent, label, options, chosen, act) {
  const select = make("select", {}, options.map(([value, text]) => make("option", { value }, text)));
  select.value = chosen;
  select.onchange = () => act(select.value);
  add(parent, "label", {}, `${label} `, select);
}
