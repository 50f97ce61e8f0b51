// Where the map's boxes go. present/fabric_shape.py gives the shape, the order and the folds.

const MARGIN = 22;
const TIER_HEIGHT = 90;
const LARGEST_RING = 680;
const LARGEST_CELL = 130;

// A node stands in the box of its first fold that is not open, unless it is `chosen`.
function boxesOf(fabric, open, chosen) {
  const foldOf = (node) => (chosen.has(node.name) ? undefined : node.folds.find((fold) => !open.has(fold)));
  const groups = grouped(fabric.nodes, (node) => JSON.stringify(foldOf(node) ? [foldOf(node), node.tier] : node.name));
  const boxes = [...groups.values()].map((nodes) => ({ ...nodes[0], nodes, fold: nodes[1] && foldOf(nodes[0]) }));
  return { boxes, boxOf: new Map(boxes.flatMap((box) => box.nodes.map((node) => [node.name, box]))) };
}

// Each of these gives every box its `x`, `y` and `room`, and returns the height and how a link bends.
// A bend is the step from the middle of the straight line to its curve's control point.

function inTiers(boxes, width) {
  const rows = [...grouped(boxes, (box) => box.tier)].sort((a, b) => b[0] - a[0]).map(([, row]) => row);
  const top = MARGIN + 20 * (rows[0].length > 1 && rows.length < 3);
  rows.forEach((row, level) => row.forEach((box, place) => Object.assign(box, { room: width / row.length, x: ((place + 0.5) * width) / row.length, y: top + level * TIER_HEIGHT })));
  return { height: top + MARGIN + (rows.length - 1) * TIER_HEIGHT, bend: (a, b) => [0, a.y === b.y ? -25 - (50 * Math.abs(a.x - b.x)) / width : 0] };
}

function inLine(boxes, width) {
  boxes.forEach((box, place) => Object.assign(box, { room: width / boxes.length, x: ((place + 0.5) * width) / boxes.length, y: 30 }));
  return { height: 76, bend: () => [0, 0] };
}

// Hosts stand beside their switch, fanned out around the `angle` that it gives them.
function besideSwitches(boxes, boxOf, reach) {
  for (const [at, hosts] of grouped(boxes.filter((box) => box.at), (box) => boxOf.get(box.at))) {
    hosts.forEach((box, place) => {
      const angle = at.angle + (place - (hosts.length - 1) / 2) * Math.min(0.5, 1.8 / hosts.length);
      Object.assign(box, { x: at.x + reach * Math.cos(angle), y: at.y + reach * Math.sin(angle), room: hosts[1] ? 12 : Math.min(at.room, reach) });
    });
  }
}

function inGrid(boxes, width, boxOf) {
  const switches = boxes.filter((box) => !box.at), [columns, rows] = [0, 1].map((axis) => 1 + largest(switches.map((box) => box.cell[axis])));
  const cell = Math.min(width / columns, LARGEST_CELL), tall = Math.min(cell, Math.max(LARGEST_RING / rows, 44)), left = (width - cell * columns) / 2;
  for (const box of switches) Object.assign(box, { x: left + (box.cell[0] + 0.4) * cell, y: (box.cell[1] + 0.6) * tall, room: 0.7 * cell, angle: Math.PI / 4 });
  besideSwitches(boxes, boxOf, 0.48 * tall);
  const bend = (a, b) => {
    const cells = a.at || b.at ? 0 : Math.hypot(a.cell[0] - b.cell[0], a.cell[1] - b.cell[1]), far = cells > 1.1 ? -tall * Math.min(0.25 + 0.13 * cells, 1.1) : 0;
    return a.y === b.y ? [0, far] : [far * 0.8, 0];
  };
  return { height: (rows + 0.2) * tall, bend };
}

// The switches of one group stand together, with a gap before the next group.
function onRing(boxes, width, boxOf) {
  const switches = boxes.filter((box) => !box.at), side = Math.min(width, LARGEST_RING, 260 + 14 * switches.length);
  const reach = Math.min(38, side / 11), radius = side / 2 - reach - 14, centre = [width / 2, side / 2];
  const steps = switches.map((box, place) => (box.row !== switches.at(place - 1).row && !box.fold ? 1.8 : 1));
  let turned = 0;
  switches.forEach((box, place) => {
    const angle = (2 * Math.PI * (turned += steps[place])) / sum(steps);
    Object.assign(box, { angle, x: centre[0] + radius * Math.cos(angle), y: centre[1] + radius * Math.sin(angle), room: (2 * Math.PI * radius) / sum(steps) });
  });
  besideSwitches(boxes, boxOf, reach);
  const inward = (a, b) => [centre[0] - (a.x + b.x) / 2, centre[1] - (a.y + b.y) / 2].map((step) => (step * 0.5 * Math.hypot(a.x - b.x, a.y - b.y)) / radius);
  return { height: side, bend: (a, b) => (a.at || b.at ? [0, 0] : inward(a, b)) };
}

const PLACERS = { tiers: inTiers, path: inLine, grid: inGrid, ring: onRing };

// The half of a link that leaves `a`, and a point on it for a mark. Links within a fold make a loop.
function halfLink(a, b, bend, isWhole) {
  if (a === b) return { d: `M${a.x - 6},${a.y}c-14,-32 26,-32 12,0`, mark: [a.x, a.y - 30] };
  if (isWhole) return { d: `M${a.x},${a.y}L${b.x},${b.y}`, mark: [(a.x + b.x) / 2, a.y - 14] };
  const [dx, dy] = bend(a, b), [midX, midY] = [(a.x + b.x + dx) / 2, (a.y + b.y + dy) / 2];
  const [pullX, pullY] = [(3 * a.x + b.x) / 4 + dx / 2, (3 * a.y + b.y) / 4 + dy / 2];
  return { d: `M${a.x},${a.y}Q${pullX},${pullY} ${midX},${midY}`, mark: [(pullX + midX) / 2, (pullY + midY) / 2] };
}
