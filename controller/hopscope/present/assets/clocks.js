// The clocks' bound, over time and by depth.

function drawClocks(runs) {
  for (const box of all(".clock-charts")) {
    const { time, depth } = runs[box.dataset.run].clocks;
    const axis = timeAxis(time.stop_ns.at(-1));
    const lines = (x, columns, names, mode) =>
      Object.entries(names)
        .filter(([key]) => columns[key].some((value) => value !== null))
        .map(([key, name]) => ({ x, y: columns[key], name, mode }));
    const overTime = lines(time.stop_ns.map((ns) => ns / axis.ns), time, { most_ns: "Greatest", protected_most_ns: "Of protected nodes", median_ns: "Median" }, "lines");
    const byDepth = lines(depth.depth, depth, { most_ns: "Greatest", steady_ns: "Between failures" }, "lines+markers");
    const boxes = [add(box, "div"), depth.depth[0] === null ? null : add(box, "div")];
    const most = largest(time.most_ns), least = Math.min(...time.most_ns.filter(Boolean));
    const bound = { title: "Bound ε (ns)", type: most > 20 * least ? "log" : "linear" };
    chart(boxes[0], overTime, { title: axis.title }, bound);
    if (boxes[1]) chart(boxes[1], byDepth, { title: "Depth in the tree", dtick: 1 }, bound);
  }
}
