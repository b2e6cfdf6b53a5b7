// The start of the file that `wake replay -o html` writes, which holds its own data.

import { byId } from "./dom.js";
import { rolloutReport } from "./report.js";
import { showTips } from "./tip.js";

const { replay, conditions } = JSON.parse(byId("data").textContent ?? "");
byId("view").replaceChildren(rolloutReport(replay, conditions ?? []));
showTips();
