// Time charts, drawn by plotly. Its script is large, so it loads only after the text and the map.

import { Unreachable } from "../api.js";
import { h } from "../dom.js";
import { ms } from "../format.js";
import { oneAtATime, pause } from "../pace.js";
import { colour } from "../theme.js";

/** Pixels beside the plot. charts.css lines the alarm lanes and the slider up with them. */
const MARGIN = { l: 48, r: 12, t: 6, b: 36 };
const DRAGS = matchMedia("(pointer: fine)").matches; // on a touch screen a drag has to scroll the page
const NEARLY_IN_SIGHT = { rootMargin: "100px" };
const FIRST_SCREEN = 800; // how long a chart further down leaves the device to what is in sight
const CONFIG = { displayModeBar: false, responsive: true, showTips: false, doubleClick: false };

let loading;

function plotly() {
  loading ??= new Promise((onload, reject) => {
    const onerror = () => {
      loading = null;
      reject(new Unreachable());
    };
    document.head.append(h("script", { src: "vendor/plotly.js", onload, onerror }));
  });
  return loading;
}

/** plotly knows no time zones, so it is given the local clock's reading. */
export function local(time) {
  const moment = new Date(time);
  return new Date(moment - moment.getTimezoneOffset() * 60e3).toISOString().slice(0, 23);
}

const fromLocal = (text) =>
  ms(text.length > 10 ? text.replace(/ (\d+)$/, " $1:00").replace(" ", "T") : `${text}T00:00`);

/** plotly reads tags and entities in its labels. */
export const plain = (text) => h("span", {}, text).innerHTML;

export class Plot {
  element = h("div.plot", { role: "img" });

  /** `zoomed(from, to)` hears of a drag across the chart, and `clicked(time)` of a click on it. */
  constructor({ zoomed, clicked } = {}) {
    Object.assign(this, { zoomed, clicked });
    this.sighting = new IntersectionObserver((entries) => {
      this.inSight = entries.at(-1).isIntersecting;
      this.render();
    }, NEARLY_IN_SIGHT);
    this.sighting.observe(this.element);
  }

  /** Show a chart. While it is out of sight it is not kept up to date. */
  draw(chart) {
    this.element.setAttribute("aria-label", chart.label);
    this.waiting = chart;
    this.render();
  }

  render = oneAtATime(async () => {
    if (!this.waiting || (this.drawn && !this.inSight)) return;
    if (!this.inSight) await pause(FIRST_SCREEN);
    if (!this.element.isConnected) return;
    await plotly();
    if (!this.element.isConnected || this.element.matches(":active")) return; // a redraw would end the drag
    const { traces, shapes, annotations, range } = this.waiting;
    this.waiting = null;
    await Plotly.react(this.element, traces, { ...this.layout(range), shapes, annotations }, CONFIG);
    if (!this.drawn) this.listen();
    this.drawn = true;
  });

  layout(range) {
    const axis = { gridcolor: colour("grid"), zeroline: false, linecolor: colour("line"), automargin: false };
    return {
      margin: MARGIN,
      showlegend: false,
      hovermode: "x unified",
      dragmode: DRAGS && this.zoomed ? "zoom" : false,
      paper_bgcolor: colour("card"),
      plot_bgcolor: colour("card"),
      font: { family: colour("font"), size: 11, color: colour("text-2") },
      hoverlabel: { bgcolor: colour("card"), bordercolor: colour("line"), font: { color: colour("text") } },
      xaxis: {
        ...axis,
        type: "date",
        range: range.map(local),
        spikethickness: 1,
        spikecolor: colour("text-3"),
        tickangle: 0,
      },
      yaxis: { ...axis, fixedrange: true, nticks: 5, exponentformat: "SI" },
    };
  }

  listen() {
    this.element.on("plotly_click", ({ points }) => this.clicked?.(fromLocal(points[0].x)));
    this.element.on("plotly_relayout", ({ "xaxis.range[0]": from, "xaxis.range[1]": to }) => {
      if (from && to) this.zoomed?.(fromLocal(from), fromLocal(to));
    });
  }

  remove() {
    this.sighting.disconnect();
    if (this.drawn) Plotly.purge(this.element);
  }
}
