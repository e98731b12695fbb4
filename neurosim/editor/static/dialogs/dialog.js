// The modal element around the open dialog.

import { closeDialog } from "neurosim/actions/view.js";
import { DIALOGS } from "neurosim/dialogs/registry.js";
import { IconButton } from "neurosim/ui/buttons.js";
import { useApp } from "neurosim/ui/hooks.js";
import { h } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

export function Dialog() {
  const { dialog } = useApp().state;
  return dialog && h(ModalDialog, { key: dialog.name, name: dialog.name, props: dialog.props });
}

/** @param {{ name: string, props?: Values }} props */
function ModalDialog({ name, props }) {
  const app = useApp();
  const { tab, message, student } = app.state;
  const ref = useRef(/** @type {HTMLDialogElement | null} */ (null));
  useLayoutEffect(() => {
    const element = ref.current;
    element?.showModal();
    return () => element?.close(); // which returns the focus to where it was
  }, []);
  const { title, Component } = DIALOGS[name];
  const isRequired = student === null; // edits cannot be stored until a student is selected
  const onClose = () => {
    if (!ref.current) return; // it is unmounted
    if (isRequired) ref.current.showModal();
    else closeDialog(app);
  };
  // `close` comes a frame after Esc, and by then a quick key may have opened the dialog again.
  const onCancel = () => isRequired || closeDialog(app);
  const onClick = (/** @type {Event} */ event) => {
    const isOnBackdrop = event.target === event.currentTarget;
    if (isOnBackdrop && !isRequired) closeDialog(app);
  };
  return h(
    "dialog",
    { ref, "aria-label": title, onCancel, onClose, onClick },
    h(
      "div",
      {},
      h(
        "div",
        { class: "heading" },
        h("h2", {}, title),
        !isRequired &&
          h(IconButton, {
            icon: "close",
            title: "Close",
            class: "square muted",
            onClick: () => closeDialog(app),
          }),
      ),
      h(Component, { tab, ...props }),
      message ? h("p", { class: "problem" }, message) : null,
    ),
  );
}
