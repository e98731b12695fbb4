// Copies Preact from the package that package.json pins into the editor's static files.
// With --check it copies nothing, and fails if a copy differs from the package.

import { readFileSync, writeFileSync } from "node:fs";

const PACKAGE_PATHS = {
  "preact.js": "preact/dist/preact.mjs",
  "preact_hooks.js": "preact/hooks/dist/hooks.mjs",
  "preact_licence.txt": "preact/LICENSE",
};

for (const [name, packagePath] of Object.entries(PACKAGE_PATHS)) {
  const expected = readFileSync(new URL(`node_modules/${packagePath}`, import.meta.url));
  const copy = new URL(`../neurosim/editor/static/vendor/${name}`, import.meta.url);
  if (!process.argv.includes("--check")) {
    writeFileSync(copy, expected);
  } else if (!expected.equals(readFileSync(copy))) {
    console.error(`vendor/${name} differs from ${packagePath}; run "npm run vendor" in .ci`);
    process.exitCode = 1;
  }
}
