// The map of sites: Leaflet for moving about, and one canvas for everything on it.

import { h, show } from "../dom.js";
import { icon } from "../icons.js";
import { siteName, station } from "../station.js";
import { addBackdrop } from "./backdrop.js";
import { NORMAL } from "./levels.js";
import * as paint from "./paint.js";
import { Projection } from "./projection.js";

const MOST_LABELS = 150;

export class SiteMap {
  element = h("div.map", {
    role: "application",
    "aria-label": "Map of sites. Arrow keys pan, plus and minus zoom.",
  });
  canvas = h("canvas");
  tip = h("div.tip");

  /** `describe(row)` fills a site's tooltip. `picked(site or null)` and `moved(view)` hear from the person. */
  constructor({ describe, picked, moved = () => {}, view }) {
    Object.assign(this, { describe, picked, moved, view });
  }

  /**
   * Show a scene: `levels` (one per site) and, if wanted, `hotspots`, `selected`, `routes` in place of the
   * network's edges, a `track`, `pins`, and the sites to `focus` on at first.
   */
  draw(scene) {
    this.scene = scene;
    if (this.network !== station.network) this.adopt(station.network);
    this.hotspots = (scene.hotspots ?? []).map((hotspot) => this.outline(hotspot));
    this.pins.clearLayers();
    for (const pin of scene.pins ?? []) marker(this.projection, pin).addTo(this.pins);
    if (!this.steered) this.fit(scene);
    this.paint();
  }

  adopt(network) {
    if (this.network?.geographic !== network.geographic) this.remove();
    Object.assign(this, { network, projection: new Projection(network) });
    if (!this.map) this.create();
  }

  create() {
    const { crs, geographic } = this.projection;
    const zooms = geographic ? { minZoom: 1, maxZoom: 22 } : { minZoom: -20, maxZoom: 14 };
    const map = L.map(this.element, {
      crs,
      ...zooms,
      zoomSnap: 0,
      zoomAnimation: false,
      zoomControl: false,
      trackResize: false,
    });
    const [x, y, zoom] = (this.view ?? "").split(",").map(Number);
    this.steered = [x, y, zoom].every(Number.isFinite);
    this.map = map.setView(this.steered ? [y, x] : [0, 0], this.steered ? zoom : 1);
    this.pins = L.layerGroup().addTo(map);
    map.attributionControl.setPrefix(false);
    map.createPane("sites").append(this.canvas);
    this.element.append(this.tip);
    this.addControls();
    addBackdrop(map, this.projection, this.network.backdrop);
    map.on("movestart", () => (this.steered ||= !this.fitting));
    map.on("move", () => this.fitting || this.paintSoon());
    map.on("moveend", () => this.fitting || this.steer());
    map.on("mousemove mouseout", (event) => this.hover(event));
    map.on("click", (event) => this.picked(this.network.sites[this.nearest(event.containerPoint)] ?? null));
    this.resizing = new ResizeObserver(() => this.resize());
    this.resizing.observe(this.element);
  }

  addControls() {
    L.control.zoom({ position: "topright" }).addTo(this.map);
    L.control.scale({ imperial: false }).addTo(this.map);
    const onclick = (event) => {
      event.stopPropagation();
      Object.assign(this, { steered: false, fitted: null });
      this.moved(null);
      this.draw(this.scene);
    };
    const button = h(
      "button.fit",
      { onclick, title: "Reset the view", "aria-label": "Reset the view" },
      icon("fit"),
    );
    Object.assign(L.control({ position: "topright" }), { onAdd: () => button }).addTo(this.map);
  }

  /** Move the map on our own account, which does not count as the person steering it. */
  quietly(move) {
    this.fitting = true;
    move();
    this.fitting = false;
  }

  fit({ focus = [], track = [], pins = [] }) {
    const chosen = focus.map((site) => this.network.index.get(site));
    const view = this.projection.view(chosen, [...track, ...pins.map(({ position }) => position)]);
    // Fitting loads every tile again, so it is done only when there is something new to fit.
    const wanted = JSON.stringify([view, this.map.getSize()]);
    if (view && wanted !== this.fitted) this.quietly(() => this.map.fitBounds(view.bounds, view.options));
    this.fitted = wanted;
  }

  steer() {
    const { lng, lat } = this.map.getCenter();
    this.moved(`${+lng.toFixed(5)},${+lat.toFixed(5)},${+this.map.getZoom().toFixed(2)}`);
  }

  /** Bring a site into view, if it is not already. */
  reveal(site) {
    const place = this.projection.places[this.network.index.get(site)];
    if (place && !this.map.getBounds().contains(place)) this.map.panTo(place);
  }

  resize() {
    if (this.frame.width === this.element.clientWidth && this.frame.height === this.element.clientHeight)
      return;
    this.quietly(() => this.map.invalidateSize());
    this.draw(this.scene);
  }

  outline({ membership, severity }) {
    const rows = Object.entries(membership).map(([site, share]) => [this.network.index.get(site), share]);
    const members = new Map(rows.filter(([row]) => this.projection.places[row]));
    const likely = (row) => members.get(row) >= 0.5;
    const alone = [...members.keys()].filter(likely).map((row) => [row, row]);
    const links = this.network.edges.filter((edge) => edge.every(likely));
    // Sites scattered over an area are outlined widely enough to close the gaps. A pipe is only followed.
    const across = this.network.derived_edges && links.length > 2 && this.projection.usualLength(links, 0.5);
    return {
      severity,
      members: [...members],
      links: [...alone, ...links],
      spacing: across || this.projection.spacing,
    };
  }

  paintSoon() {
    cancelAnimationFrame(this.pending);
    this.pending = requestAnimationFrame(() => this.paint());
  }

  paint() {
    const { map, canvas, scene, network } = this;
    const frame = (this.frame = this.projection.frame(map));
    Object.assign(canvas, { width: frame.width * devicePixelRatio, height: frame.height * devicePixelRatio });
    Object.assign(canvas.style, { width: `${frame.width}px`, height: `${frame.height}px` });
    L.DomUtil.setPosition(canvas, map.containerPointToLayerPoint([0, 0]));
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    for (const hotspot of this.hotspots.toReversed()) paint.paintHotspot(pen, frame, hotspot);
    pen.globalCompositeOperation = "destination-over";
    // Edges that the user gave are pipes or rivers. Those derived from positions are only a hint.
    if (scene.routes || !network.derived_edges)
      paint.paintEdges(pen, frame, scene.routes ?? network.edges, "route");
    else if (frame.gap > 9) paint.paintEdges(pen, frame, network.edges, "edge");
    if (frame.visible.length || this.steered) paint.paintGrid(pen, frame, ...this.projection.grid(map));
    pen.globalCompositeOperation = "source-over";
    paint.paintSites(pen, frame, scene.levels);
    const selected = network.index.get(scene.selected);
    if (selected != null) paint.paintSelection(pen, frame, selected);
    paint.paintLabels(pen, frame, this.labelled(selected), (row) => siteName(network.sites[row]));
    const track = (scene.track ?? []).map((at) => map.latLngToContainerPoint(this.projection.latLng(at)));
    paint.paintTrack(pen, track);
  }

  /** The sites worth naming at this zoom, the most important first. */
  labelled(selected) {
    const { visible, gap } = this.frame;
    const roomy = gap > 55 || visible.length < 45;
    const inAlarm = new Set(this.hotspots.flatMap(({ members }) => members.map(([row]) => row)));
    const weight = (row) =>
      100 * (row === selected) + 10 * inAlarm.has(row) + Math.max(this.scene.levels[row], NORMAL);
    const shown = visible.filter((row) => roomy || row === selected || (gap > 24 && inAlarm.has(row)));
    return shown.sort((a, b) => weight(b) - weight(a)).slice(0, MOST_LABELS);
  }

  nearest(point) {
    const { x, y, visible } = this.frame;
    let [best, least] = [null, 20];
    for (const row of visible) {
      const distance = Math.hypot(x[row] - point.x, y[row] - point.y);
      if (distance < least) [best, least] = [row, distance];
    }
    return best;
  }

  hover({ type, containerPoint }) {
    const row = type === "mouseout" ? null : this.nearest(containerPoint);
    this.element.classList.toggle("pointing", row != null);
    if (row == null) return show(this.tip);
    const { x, y, width } = this.frame;
    show(this.tip, h("strong", {}, siteName(this.network.sites[row])), this.describe(row));
    const left = Math.min(Math.max(x[row] - this.tip.offsetWidth / 2, 4), width - this.tip.offsetWidth - 4);
    const above = y[row] - this.tip.offsetHeight - 14;
    this.tip.style.translate = `${left}px ${above > 0 ? above : y[row] + 14}px`;
  }

  remove() {
    cancelAnimationFrame(this.pending);
    this.resizing?.disconnect();
    this.map?.remove();
    this.map = this.fitted = null;
  }
}

function marker(projection, { position, label, title, tone }) {
  const look = {
    className: `pin ${tone}`,
    html: h("span", {}, label),
    iconSize: [22, 22],
    iconAnchor: [11, 28],
  };
  return L.marker(projection.latLng(position), { icon: L.divIcon(look), title, keyboard: false });
}
