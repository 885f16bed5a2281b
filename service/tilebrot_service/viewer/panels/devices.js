import { find } from "../ui/dom.js";
import { notify } from "../ui/notices.js";

/** @import { Explorer } from "../explorer.js" */

/** @param {Explorer} explorer */
export async function mountDevices(explorer) {
  const select = find("device", HTMLSelectElement);
  const listed = await explorer.devices;

  for (const { key, name, type } of listed.devices) select.add(new Option(`${type.toUpperCase()}: ${name}`, key));
  // A shape that suits one device may be illegal on the next.
  select.addEventListener("change", () => explorer.change({ device: select.value || undefined, localSize: undefined }));
  explorer.settings.watch(({ device }) => {
    const chosen = listed.devices.find(({ key }) => key === (device ?? listed.best));
    select.value = device ?? "";
    if (chosen) find("local-size", HTMLInputElement).placeholder = `Tuned: ${chosen.localSize.join("x")}`;
    else if (device) {
      notify(`This service has no device “${device}”, so its best one is used.`);
      explorer.change({ device: undefined, localSize: undefined });
    }
  });
}
