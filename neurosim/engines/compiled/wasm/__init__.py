"""WebAssembly as a target of the compiled engine, because numba does not run in a browser.

While a site is built, `compiler` turns numba's LLVM code for each kernel into a module. In the
browser, `loader` calls those modules. `calling_convention` is what the two have in common.
"""
