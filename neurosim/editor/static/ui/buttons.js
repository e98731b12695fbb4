// Buttons and their icons. Props that are not named here become attributes of the button.

import { h } from "preact";

const ICON_PATHS = {
  first: "M3 3v10M12 3 7 8l5 5",
  last: "M13 3v10M4 3l5 5-5 5",
  back: "M10.5 3l-5 5 5 5",
  forward: "M5.5 3l5 5-5 5",
  play: "M4.5 2.5l9 5.5-9 5.5z",
  pause: "M5 3v10M11 3v10",
  undo: "M5.5 2.5 2.5 5.5l3 3M2.5 5.5h7a4 4 0 0 1 0 8H6",
  redo: "M10.5 2.5l3 3-3 3M13.5 5.5h-7a4 4 0 0 0 0 8H10",
  enlarge: "M9.5 2.5h4v4M6.5 13.5h-4v-4M13.5 2.5 9.5 6.5M2.5 13.5l4-4",
  shrink: "M13.5 6.5h-4v-4M2.5 9.5h4v4M14 2 9.5 6.5M2 14l4.5-4.5",
  fit: "M2 6V2h4M10 2h4v4M14 10v4h-4M6 14H2v-4",
  plus: "M8 3v10M3 8h10",
  minus: "M3 8h10",
  close: "M4 4l8 8M12 4l-8 8",
  menu: "M2.5 4h11M2.5 8h11M2.5 12h11",
  input:
    "M4.5 2.5h7a2 2 0 0 1 2 2v7a2 2 0 0 1-2 2h-7a2 2 0 0 1-2-2v-7a2 2 0 0 1 2-2M8 5.5v5M5.5 8h5",
  neuron: "M8 1.5a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13M8 5.5v5M5.5 8h5",
  component: "M4 2.5h8v11H4zM1 5.5h3M1 10.5h3M12 8h3",
  multiSelect: "M2 5V2h3M7 2h2M11 2h3v3M14 7v2M14 11v3h-3M9 14H7M5 14H2v-3M2 9V7",
  duplicate: "M6 6h8v8H6zM3.5 10H2V2h8v1.5",
  delete: "M2.5 4h11M6 4V2h4v2M4 4l.7 10h6.6L12 4",
};

/** @typedef {keyof typeof ICON_PATHS} IconName */

/** @param {{ name: IconName }} props */
export const Icon = ({ name }) =>
  h(
    "svg",
    { class: "icon", viewBox: "0 0 16 16", "aria-hidden": true },
    h("path", { d: ICON_PATHS[name] }),
  );

/** @param {{ onClick: (event: MouseEvent) => unknown } & Values} props */
export const Button = (props) => h("button", { type: "button", ...props });

/** @param {{ icon: IconName, title: string, onClick: (event: MouseEvent) => unknown } & Values} props */
export const IconButton = ({ icon, ...props }) =>
  h(Button, { class: "square", "aria-label": props.title, ...props }, h(Icon, { name: icon }));
