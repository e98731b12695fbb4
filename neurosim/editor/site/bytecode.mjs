// For Node.js: starts the Pyodide in the directory that is named, and runs bytecode.py in it.

import { join } from "node:path";
import { pathToFileURL } from "node:url";

const directory = process.argv[2];
const { loadPyodide } = await import(pathToFileURL(join(directory, "pyodide", "pyodide.mjs")).href);
try {
  const python = await loadPyodide({
    indexURL: join(directory, "pyodide"),
  });
  python.mountNodeFS("/site", directory);
  python.runPython("import sys; sys.path.append('/site/packages')");
  python.pyimport("neurosim.editor.site.bytecode").write_bytecode("/site/bytecode");
} catch (error) {
  console.error(error.message);
  process.exit(1);
}
