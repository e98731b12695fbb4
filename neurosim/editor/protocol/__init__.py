"""The types of all that Python and the page exchange.

`requests` come from the page, and are validated. `replies` and the `records` in them go to the
page; they are TypedDicts, so they cost nothing at run time. An edit's type is the signature of its
function in `editor/edits/`. `editor/typescript.py` generates the page's declarations from them all.
"""
