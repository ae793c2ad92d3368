// Between the sites' own coordinates (lon, lat or x, y) and Leaflet's.

const CONTROLS = 24; // pixels that keep sites from under the buttons

export class Projection {
  constructor({ geographic, x, y, edges, backdrop: { floor_plan: plan } }) {
    this.geographic = geographic;
    this.crs = geographic ? L.CRS.EPSG3857 : L.CRS.Simple;
    const placed = x.filter((value) => value != null);
    // A network across the 180th meridian stays in one piece.
    this.wraps = geographic && placed.some((lon) => lon > 90) && placed.every((lon) => Math.abs(lon) > 60);
    this.plan = plan ? [plan.slice(0, 2), plan.slice(2)].map((corner) => this.latLng(corner)) : [];
    this.places = x.map((value, site) => (value == null ? null : this.latLng([value, y[site]])));
    /** Pixels at zoom 0. Those at any other zoom are a multiple, which keeps 10,000 sites quick. */
    this.points = this.places.map((place) => (place ? this.crs.latLngToPoint(place, 0) : L.point(0, 0)));
    this.spacing = this.usualLength(edges, 0.25);
  }

  latLng([x, y]) {
    return L.latLng(y, this.wraps && x < 0 ? x + 360 : x);
  }

  /** The length at zoom 0 that this share of the edges fall short of, or 0 if there are none. */
  usualLength(edges, share) {
    const placed = edges.filter(([a, b]) => this.places[a] && this.places[b]);
    const lengths = Float64Array.from(placed, ([a, b]) => this.points[a].distanceTo(this.points[b])).filter(
      Boolean,
    );
    return lengths.sort()[Math.floor(share * lengths.length)] ?? 0;
  }

  /** Arguments for fitBounds that show the sites at `rows`, or else all, and some other positions. */
  view(rows, positions) {
    const chosen = rows.map((row) => this.places[row]).filter(Boolean);
    const shown = chosen.length ? chosen : [...this.places.filter(Boolean), ...this.plan];
    if (!shown.length) return null;
    const bounds = L.latLngBounds([...shown, ...positions.map((position) => this.latLng(position))]);
    const margin = chosen.length ? 60 : 34;
    const options = {
      paddingTopLeft: [margin, margin],
      paddingBottomRight: [margin + CONTROLS, margin],
      animate: false,
    };
    // Never so close that a site's neighbours are out of sight.
    const maxZoom = this.spacing ? Math.log2(90 / this.spacing) : this.geographic ? 15 : 0;
    return { bounds, options: chosen.length || shown.length < 2 ? { ...options, maxZoom } : options };
  }

  /** Where everything falls in the map's present view. */
  frame(map) {
    const { x: width, y: height } = map.getSize();
    const scale = 2 ** map.getZoom();
    const corner = map.containerPointToLayerPoint([0, 0]).add(map.getPixelOrigin());
    const along = (axis) =>
      Float64Array.from(this.points, (point, site) =>
        this.places[site] ? point[axis] * scale - corner[axis] : NaN,
      );
    const [x, y] = [along("x"), along("y")];
    const visible = [...x.keys()].filter(
      (at) => x[at] > -20 && x[at] < width + 20 && y[at] > -20 && y[at] < height + 20,
    );
    const gap = this.spacing * scale || 60;
    const radius = Math.min(
      Math.max(gap / 4.5, visible.length < 600 ? 3.4 : visible.length < 3000 ? 2.5 : 1.8),
      6.5,
    );
    return { x, y, width, height, visible, gap, radius, scale };
  }

  /** Round values of each coordinate that are in view, as columns and rows of [pixel, label]. */
  grid(map) {
    const bounds = map.getBounds();
    const { x: width, y: height } = map.getSize();
    const [west, south] = [bounds.getWest(), bounds.getSouth()];
    const pixel = (lat, lng) => map.latLngToContainerPoint([lat, lng]);
    const label = (value, sides) => {
      if (!this.geographic) return value.toLocaleString("en");
      const degrees = +(value > 180 ? value - 360 : value).toFixed(6);
      return `${Math.abs(degrees)}°${sides[+(degrees < 0)]}`;
    };
    return [
      roundValues(west, bounds.getEast(), width / 110).map((lng) => [pixel(south, lng).x, label(lng, "EW")]),
      roundValues(south, bounds.getNorth(), height / 110).map((lat) => [
        pixel(lat, west).y,
        label(lat, "NS"),
      ]),
    ];
  }
}

function roundValues(low, high, most) {
  const least = (high - low) / most;
  const step = [1, 2, 5, 10]
    .map((digit) => digit * 10 ** Math.floor(Math.log10(least)))
    .find((size) => size >= least);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, index) => (first + index) * step);
}
