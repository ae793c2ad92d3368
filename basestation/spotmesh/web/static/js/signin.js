// A notification's link names its alarm after the #, which the station never sees. Carry it through.

import "./theme.js";

const next = document.querySelector("[name=next]");
if (!next.value.includes("#")) next.value += location.hash;
