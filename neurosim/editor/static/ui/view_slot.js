// A position in the layout that shows one of several panels, with a drop-down list to switch.

import { TabSlice } from "neurosim/app/tab.js";
import { SelectField } from "neurosim/ui/fields.js";
import { useApp } from "neurosim/ui/hooks.js";
import { h } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

/** The props that a view passes on to its `Panel`.
 * @typedef {{ name: string, flex: number, viewSelect?: Children }} Slot */
/**
 * @template Props
 * @typedef {object} View
 * @property {(props: Props) => string | false} getTitle false where the view is not available
 * @property {(props: Props & { slot: Slot }) => Children} Component
 */

/** The title of the selected view, by the slot's name. */
const selectedViews = new TabSlice(/** @type {Record<string, string>} */ ({}));

/** The first available view is the default.
 * @param {{ name: string, flex: number, views: View<any>[], viewProps: { tab: Tab } }} props */
export function ViewSlot({ name, flex, views, viewProps }) {
  const app = useApp();
  const { tab } = viewProps;
  const availableViews = views.filter((view) => view.getTitle(viewProps));
  const titles = availableViews.map((view) => String(view.getTitle(viewProps)));
  const index = Math.max(titles.indexOf(selectedViews.get(tab)[name]), 0);
  // Another view has a new drop-down list, which must take over the keyboard focus.
  const hadFocus = useRef(false);
  useLayoutEffect(() => {
    /** @type {HTMLElement | null} */
    const select = app.root.querySelector(`.panel.${name} .view-select select`);
    if (hadFocus.current) select?.focus();
    hadFocus.current = false;
  }, [index]);
  if (!availableViews.length) return null;
  const viewSelect =
    titles.length > 1 &&
    h(SelectField, {
      label: "",
      name: "View",
      variant: "view-select",
      value: titles[index],
      options: titles.map((title) => [title, title]),
      onCommit(title) {
        hadFocus.current = document.activeElement instanceof HTMLSelectElement;
        selectedViews.update(app, tab, { [name]: title });
      },
    });
  return h(availableViews[index].Component, { ...viewProps, slot: { name, flex, viewSelect } });
}
