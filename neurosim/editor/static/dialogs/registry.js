// Every dialog, by the name that `openDialog` takes.

import { HandInDialog } from "neurosim/dialogs/hand_in.js";
import { ConventionsDialog, LicencesDialog, LinkDialog } from "neurosim/dialogs/information.js";
import { MenuDialog } from "neurosim/dialogs/menu.js";
import { OpenDialog } from "neurosim/dialogs/open.js";
import { PaletteDialog } from "neurosim/dialogs/palette.js";
import { StudentsDialog } from "neurosim/dialogs/students.js";
import { TablePreviewDialog } from "neurosim/dialogs/table_preview.js";

/** Each component gets `tab`, and the props that were given to `openDialog`.
 * @type {Record<string, { title: string, Component: (props: any) => Children }>} */
export const DIALOGS = {
  open: { title: "Open", Component: OpenDialog },
  palette: { title: "Place a component", Component: PaletteDialog },
  students: { title: "Who is working?", Component: StudentsDialog },
  table: { title: "Choose the columns", Component: TablePreviewDialog },
  handIn: { title: "Hand in", Component: HandInDialog },
  menu: { title: "More", Component: MenuDialog },
  conventions: { title: "Conventions", Component: ConventionsDialog },
  link: { title: "Copy this link", Component: LinkDialog },
  licences: { title: "Licences", Component: LicencesDialog },
};
