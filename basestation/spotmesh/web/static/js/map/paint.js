// Painting the network on a canvas. Everything here is in pixels: `x` and `y` hold a value per site.

import { colour } from "../theme.js";
import { LEVELS, NORMAL } from "./levels.js";

const FONT = "11px system-ui, sans-serif";
const TURN = 2 * Math.PI;

export function paintEdges(pen, { x, y }, edges, style) {
  pen.beginPath();
  for (const [a, b] of edges) {
    if (Number.isNaN(x[a] + x[b])) continue;
    pen.moveTo(x[a], y[a]);
    pen.lineTo(x[b], y[b]);
  }
  Object.assign(pen, { strokeStyle: colour(style), lineWidth: style === "route" ? 1.6 : 1 });
  pen.stroke();
}

/** Discs round the likely members, joined along their edges: the outline follows any shape, rings and plumes too. */
export function paintHotspot(pen, { x, y, scale }, { members, links, spacing, severity }) {
  const reach = Math.min(Math.max(0.53 * spacing * scale || 30, 8), 70);
  const body = new Path2D();
  for (const [a, b] of links) {
    body.moveTo(x[a], y[a]);
    body.lineTo(x[b] + 0.01, y[b]);
  }
  pen.save();
  Object.assign(pen, { lineCap: "round", strokeStyle: colour(severity), fillStyle: colour(severity) });
  const stroke = (width, mode, alpha) => {
    Object.assign(pen, { lineWidth: width, globalCompositeOperation: mode, globalAlpha: alpha });
    pen.stroke(body);
  };
  stroke(2 * reach + 4, "source-over", 1);
  stroke(2 * reach, "destination-out", 0.92);
  pen.globalCompositeOperation = "source-over";
  for (const [site, membership] of members) {
    pen.globalAlpha = 0.24 * membership;
    pen.beginPath();
    pen.arc(x[site], y[site], 0.75 * reach, 0, TURN);
    pen.fill();
  }
  pen.restore();
}

export function paintSites(pen, { x, y, radius, visible }, levels) {
  const paths = LEVELS.map(() => new Path2D());
  for (const site of visible) {
    const { shape, size } = LEVELS[levels[site]];
    SHAPES[shape](paths[levels[site]], x[site], y[site], size * (size > 1 ? Math.max(radius, 2.6) : radius));
  }
  LEVELS.forEach((level, index) => {
    const hollow = level.shape === "cross" || level.shape === "ring";
    pen.fillStyle = colour(hollow ? "map" : level.colour);
    pen.strokeStyle = colour(hollow ? level.colour : level.size > 1 ? "rim" : "map");
    pen.lineWidth = hollow ? Math.min(1.8, radius / 2) : 1;
    pen.globalAlpha = index === NORMAL && radius < 2 ? 0.5 : 1; // a crowd of normal sites stays in the background
    pen.fill(paths[index]);
    if (hollow || radius > 3) pen.stroke(paths[index]);
  });
}

function ring(path, x, y, radius) {
  path.moveTo(x + radius, y);
  path.arc(x, y, radius, 0, TURN);
}

const SHAPES = {
  ring,
  dot: ring,
  square: (path, x, y, radius) => path.rect(x - 0.85 * radius, y - 0.85 * radius, 1.7 * radius, 1.7 * radius),
  down(path, x, y, radius) {
    path.moveTo(x - radius, y - 0.7 * radius);
    path.lineTo(x + radius, y - 0.7 * radius);
    path.lineTo(x, y + 1.1 * radius);
    path.lineTo(x - radius, y - 0.7 * radius);
  },
  cross(path, x, y, radius) {
    for (const side of [-radius, radius]) {
      path.moveTo(x - side, y - radius);
      path.lineTo(x + side, y + radius);
    }
  },
};

export function paintSelection(pen, { x, y, radius }, site) {
  pen.beginPath();
  pen.arc(x[site], y[site], 1.5 * radius + 4, 0, TURN);
  Object.assign(pen, { strokeStyle: colour("accent"), lineWidth: 2.5 });
  pen.stroke();
}

/** Name each of `sites` in turn, below it or else above, where that covers no site and no earlier label. */
export function paintLabels(pen, { x, y, radius }, sites, nameOf) {
  Object.assign(pen, {
    font: FONT,
    textAlign: "center",
    textBaseline: "top",
    lineWidth: 3,
    lineJoin: "round",
  });
  Object.assign(pen, { fillStyle: colour("text-2"), strokeStyle: colour("map") });
  const taken = sites.map((site) => ({ x: x[site], y: y[site] - 6, half: 0, apart: 7 + radius }));
  const isFree = (box) =>
    taken.every(
      (other) => Math.abs(other.x - box.x) >= other.half + box.half || Math.abs(other.y - box.y) >= other.apart,
    );
  for (const site of sites) {
    const name = nameOf(site).replace(/^(.{21}).{2,}$/su, "$1…");
    const half = pen.measureText(name).width / 2 + 4;
    const box = [1.5 * radius + 2, -1.5 * radius - 14]
      .map((offset) => ({ x: x[site], y: y[site] + offset, half, apart: 16 }))
      .find((box) => site === sites[0] || isFree(box)); // the first matters most
    if (!box) continue;
    taken.push(box);
    pen.strokeText(name, box.x, box.y);
    pen.fillText(name, box.x, box.y);
  }
}

/** Lines of equal coordinate, which give bearings where there are no tiles. Each is [pixel, label]. */
export function paintGrid(pen, { width, height }, columns, rows) {
  Object.assign(pen, { font: "10px system-ui, sans-serif", textAlign: "left", textBaseline: "top" });
  pen.fillStyle = colour("grid");
  for (const [x] of columns) pen.fillRect(Math.round(x), 0, 1, height);
  for (const [y] of rows) pen.fillRect(0, Math.round(y), width, 1);
  pen.fillStyle = colour("text-3");
  for (const [x, label] of columns) if (x > 60) pen.fillText(label, x + 4, 4);
  for (const [y, label] of rows) if (y > 20 && y < height - 50) pen.fillText(label, 4, y + 4);
}

/** Where a hotspot's centre has been, ending in an arrowhead. */
export function paintTrack(pen, points) {
  const end = points.at(-1);
  const before = points.findLast((point) => Math.hypot(point.x - end.x, point.y - end.y) > 12);
  if (!before) return;
  const heading = Math.atan2(end.y - before.y, end.x - before.x);
  pen.beginPath();
  for (const point of points) pen.lineTo(point.x, point.y);
  for (const side of [-0.5, 0.5]) {
    pen.moveTo(end.x, end.y);
    pen.lineTo(end.x - 11 * Math.cos(heading + side), end.y - 11 * Math.sin(heading + side));
  }
  Object.assign(pen, { strokeStyle: colour("text"), lineWidth: 2, lineCap: "round", lineJoin: "round" });
  pen.stroke();
}
