// The module that site_builder.py writes for each site.

/** An archive with no `url` is inside the page. */
export const ARCHIVES: { name: string; size: number; url: string | null }[];

/** The text of worker.js. */
export const WORKER: string;
