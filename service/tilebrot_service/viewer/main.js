import { Explorer } from "./explorer.js";
import { Gestures } from "./map/gestures.js";
import { Observable } from "./observable.js";
import { mountBenchmark } from "./panels/benchmark.js";
import { mountBookmarks } from "./panels/bookmarks.js";
import { mountCards } from "./panels/cards.js";
import { mountColoring } from "./panels/coloring.js";
import { mountDevices } from "./panels/devices.js";
import { mountFiles } from "./panels/files.js";
import { mountFormula } from "./panels/formula.js";
import { mountOrientation } from "./panels/orientation.js";
import { mountPalettes } from "./panels/palettes.js";
import { mountPosition } from "./panels/position.js";
import { mountSettingFields } from "./panels/setting-fields.js";
import { mountShare } from "./panels/share.js";
import { mountTabs } from "./panels/tabs.js";
import { GALLERY } from "./places/gallery.js";
import { followLink } from "./places/history.js";
import { mountCommands } from "./ui/commands.js";
import { find } from "./ui/dom.js";
import { keepFocusNear } from "./ui/focus.js";
import { mountInspector } from "./ui/inspector.js";
import { mountJuliaPreview } from "./ui/julia-preview.js";
import { mountKeyDialog } from "./ui/key-dialog.js";
import { mountLimitOffer } from "./ui/limit-offer.js";
import { mountMinimap } from "./ui/minimap.js";
import { mountReadouts } from "./ui/readouts.js";
import { mountStatus } from "./ui/status.js";
import { mountZoomSlider } from "./ui/zoom-slider.js";

const explorer = new Explorer(find("map", HTMLCanvasElement), find("afterimage", HTMLCanvasElement));
followLink(explorer);

const boxing = new Observable(false);
const previewing = new Observable(false);
const inspector = mountInspector(explorer);
const preview = mountJuliaPreview(explorer, previewing);
const gestures = new Gestures(explorer.map, explorer.camera, {
  box: find("box", HTMLElement),
  boxing,
  pointed: (offset) => previewing.value || inspector.open(offset),
  tapped: (offset) => previewing.value && preview.pick(offset),
  doubled: inspector.close,
});
mountCommands(explorer, { gestures, boxing, previewing, inspector });
mountZoomSlider(explorer.camera);
mountReadouts(explorer);
mountMinimap(explorer);
mountStatus(explorer);
mountLimitOffer(explorer);
mountKeyDialog();
keepFocusNear(explorer.map.canvas);

mountTabs();
const showCards = mountCards(explorer);
for (const [id, places] of Object.entries(GALLERY)) showCards(find(id, HTMLElement), places);
mountFiles(explorer, {
  showCards,
  addBookmarks: mountBookmarks(explorer, showCards),
  addPalettes: mountPalettes(explorer),
});
mountSettingFields(explorer);
mountPosition(explorer);
mountOrientation(explorer);
mountFormula(explorer);
mountColoring(explorer);
mountDevices(explorer);
mountBenchmark(explorer);
mountShare(explorer);
