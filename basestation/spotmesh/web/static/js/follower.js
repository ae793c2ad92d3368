// Following the station: hearing its news, noticing its silence, and finding it again.

import { ms } from "./format.js";
import { outOfDate, station } from "./station.js";

const WORRY_AFTER = 3e3;
const QUIET_REFRESH = 10e3;

export class Follower {
  /** `changed` is called when the station has news, and `ticked` every second. */
  constructor(changed, ticked) {
    Object.assign(this, { changed, ticked });
  }

  start() {
    document.addEventListener("visibilitychange", () => this.wake());
    setInterval(() => this.tick(), 1000);
    this.refresh();
    this.wake();
  }

  wake() {
    this.woken = Date.now();
    this.listen();
    this.tick();
  }

  refresh() {
    this.asked = Date.now();
    this.changed();
  }

  /** A browser allows six connections to one host, so a hidden tab gives up its stream and polls. */
  listen() {
    this.stream?.close();
    if (document.hidden) return;
    this.stream = new EventSource("api/events");
    this.stream.onmessage = ({ data }) => this.hear(JSON.parse(data));
    this.stream.onerror = () => this.refresh();
  }

  hear({ now, revision }) {
    if (!station.status) return;
    if (outOfDate() || revision !== station.status.revision) this.refresh();
    if (!outOfDate()) Object.assign(station, { now: ms(now), heard: Date.now() });
  }

  tick() {
    const since = (time) => Date.now() - time;
    if (!document.hidden && outOfDate() && since(this.woken) > WORRY_AFTER) station.lost = true;
    if (!document.hidden && Math.min(since(station.heard), since(this.asked)) > WORRY_AFTER) {
      this.listen();
      this.refresh();
    } else if (since(this.asked) > QUIET_REFRESH && !station.status?.replay) {
      this.refresh(); // time alone can make a site stale
    }
    this.ticked();
  }
}
