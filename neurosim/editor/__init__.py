"""The web editor and stepper. Python computes and words everything, and the page only renders it.

`session` passes the page's requests to `actions`: `draft` runs the text, `edits` changes it, and
`records` serializes the results. `protocol` has the types of the requests and the replies.
`page_html` builds the HTML from `static/`. The transports are `server` on this computer and `site`
inside a browser; `replay_page` is a read-only page that needs none.
"""
