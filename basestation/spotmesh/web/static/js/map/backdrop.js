// What the settings may put under the sites: tiles, a floor plan and a GeoJSON layer.

import { get } from "../api.js";
import { toast } from "../dialog.js";
import { h } from "../dom.js";

export function addBackdrop(map, projection, { tiles, attribution, floor_plan, layer }) {
  if (tiles && projection.geographic) {
    // Leaflet takes HTML here. Public tile servers refuse requests that do not say where they come from.
    const options = { attribution: h("span", {}, attribution).innerHTML, referrerPolicy: "origin" };
    L.tileLayer(tiles, { ...options, maxNativeZoom: 19, maxZoom: map.getMaxZoom() }).addTo(map);
  }
  if (floor_plan) {
    L.imageOverlay("api/floor-plan", projection.plan, { alt: "Floor plan", className: "floor-plan" })
      .on("error", () => toast("The floor plan could not be read. Check console.floor_plan.", "warning"))
      .addTo(map);
  }
  if (layer) addLayer(map, projection).catch((error) => toast(`The map layer: ${error.message}`, "warning"));
}

async function addLayer(map, projection) {
  const features = await get("layer");
  if (!map.getContainer().isConnected) return;
  L.geoJSON(features, {
    interactive: false,
    style: { className: "backdrop", weight: 1.5 },
    coordsToLatLng: (coordinates) => projection.latLng(coordinates),
    pointToLayer: (_, place) => L.circleMarker(place, { radius: 3, interactive: false }),
  }).addTo(map);
}
