// A time chart on the page: it follows its size, reads out the values under the pointer, and takes a drag.

import { h, show, svg } from "../dom.js";
import { dateTime, number } from "../format.js";
import { swatch } from "../widgets.js";
import { figure, MARGIN, scales, stretch } from "./figure.js";

const LEAST_DRAG = 8;

export class Plot {
  drawing = svg("g");
  marks = svg("g");
  picture = svg("svg", { role: "img" }, this.drawing, this.marks);
  note = h("div.plot-note");
  tip = h("div.tip");
  element = h("div.plot", {}, this.picture, this.note, this.tip);
  /** The pixels at which the pointer is, and at which it was pressed. */
  pointer = null;
  pressed = null;

  /** `zoomed(from, to)` hears of a drag across the chart, and `clicked(time)` of a click on it. */
  constructor({ zoomed, clicked } = {}) {
    Object.assign(this, { zoomed, clicked });
    Object.assign(this.picture, {
      onpointerdown: (event) => this.press(event),
      onpointermove: (event) => this.point(event),
      onpointerup: (event) => this.release(event),
      // A finger leaves as it lifts, and what it tapped should stay to be read.
      onpointerleave: ({ pointerType }) => pointerType === "touch" || this.leave(),
      onpointercancel: () => this.leave(),
    });
    this.sizing = new ResizeObserver(() => this.render());
    this.sizing.observe(this.element);
  }

  /** `chart` is as readings.js describes one. */
  draw(chart) {
    this.latest = chart;
    this.render();
  }

  render() {
    const { clientWidth: width, clientHeight: height } = this.element;
    // A drag keeps the scale that it began on.
    if (!this.latest || width <= MARGIN.left + MARGIN.right || this.pressed != null) return;
    this.chart = this.latest;
    this.scale = scales(this.chart, width, height);
    this.picture.setAttribute("aria-label", this.chart.label);
    show(this.drawing, figure(this.chart, this.scale));
    show(this.note, this.chart.note);
    this.mark();
  }

  press(event) {
    if (!this.chart || event.button) return;
    this.picture.setPointerCapture(event.pointerId);
    this.point(event);
    this.pressed = this.pointer;
  }

  point({ clientX }) {
    this.pointer = clientX - this.element.getBoundingClientRect().left;
    if (this.chart) this.mark();
  }

  release(event) {
    if (this.pressed == null) return;
    this.point(event);
    const [from, to] = [this.pressed, this.pointer].map(this.scale.time).sort((a, b) => a - b);
    const dragged = this.dragging;
    this.pressed = null;
    if (!dragged) this.clicked?.(this.nearest()?.time ?? to);
    else if (from < to) this.zoomed(from, to);
    this.render();
  }

  leave() {
    this.pointer = this.pressed = null;
    this.render();
  }

  get dragging() {
    return this.zoomed && this.pressed != null && Math.abs(this.pointer - this.pressed) >= LEAST_DRAG;
  }

  /** The row and time of the reading that is closest to the pointer. A chart's lines share their times. */
  nearest() {
    const [{ times, values }] = this.chart.lines;
    const wanted = this.scale.time(this.pointer);
    const gap = (row) => (values[row] == null ? Infinity : Math.abs(times[row] - wanted));
    const row = times.reduce((best, _, other) => (gap(other) < gap(best) ? other : best), 0);
    return values[row] == null ? null : { row, time: times[row] };
  }

  mark() {
    const { box, x, y, time } = this.scale;
    const near = this.pointer != null && !this.dragging && this.nearest();
    const lines = near ? this.chart.lines.filter(({ values }) => values[near.row] != null) : [];
    show(
      this.marks,
      this.dragging && stretch("shade accent", box, x(time(this.pressed)), x(time(this.pointer))),
      near && svg("path", { class: "hair", d: `M${x(near.time)} ${box.y}v${box.height}` }),
      lines.map(({ values, tone }) =>
        svg("circle", { cx: x(near.time), cy: y(values[near.row]), r: 3.5, style: { fill: `var(--${tone})` } }),
      ),
    );
    show(
      this.tip,
      near && h("div.muted", {}, dateTime(near.time)),
      lines.map(({ name, values, tone }) =>
        h("div", {}, swatch("line", tone), `${name} `, h("b", {}, number(values[near.row], this.chart.unit))),
      ),
    );
    if (!near) return;
    const { clientWidth: width } = this.element;
    const left = x(near.time) + (x(near.time) > width / 2 ? -10 - this.tip.offsetWidth : 10);
    this.tip.style.left = `${Math.max(Math.min(left, width - this.tip.offsetWidth), 0)}px`;
  }

  remove() {
    this.sizing.disconnect();
  }
}
