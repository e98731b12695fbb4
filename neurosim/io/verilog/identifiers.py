"""Turning arbitrary names into distinct Verilog identifiers, and text into comments."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

_MAX_IDENTIFIER_LENGTH = 200  # the standard guarantees 1,024
_MAX_COMMENT_LENGTH = 200

# Many tools read a .v file as SystemVerilog, so its keywords and built-in names are avoided too.
_VERILOG_KEYWORDS = """
always and assign automatic begin buf bufif0 bufif1 case casex casez cell cmos config deassign
default defparam design disable edge else end endcase endconfig endfunction endgenerate endmodule
endprimitive endspecify endtable endtask event for force forever fork function generate genvar
highz0 highz1 if ifnone incdir include initial inout input instance integer join large liblist
library localparam macromodule medium module nand negedge nmos nor noshowcancelled not notif0
notif1 or output parameter pmos posedge primitive pull0 pull1 pulldown pullup pulsestyle_ondetect
pulsestyle_onevent rcmos real realtime reg release repeat rnmos rpmos rtran rtranif0 rtranif1
scalared showcancelled signed small specify specparam strong0 strong1 supply0 supply1 table task
time tran tranif0 tranif1 tri tri0 tri1 triand trior trireg unsigned use uwire vectored wait wand
weak0 weak1 while wire wor xnor xor
"""
_SYSTEM_VERILOG_KEYWORDS = """
accept_on alias always_comb always_ff always_latch assert assume before bind bins binsof bit break
byte chandle checker class clocking const constraint context continue cover covergroup coverpoint
cross dist do endchecker endclass endclocking endgroup endinterface endpackage endprogram
endproperty endsequence enum eventually expect export extends extern final first_match foreach
forkjoin global iff ignore_bins illegal_bins implements implies import inside int interconnect
interface intersect join_any join_none let local logic longint mailbox matches modport nettype new
nexttime null package packed priority process program property protected pure rand randc randcase
randsequence ref reject_on restrict return s_always s_eventually s_nexttime s_until s_until_with
semaphore sequence shortint shortreal soft solve static std string strong struct super
sync_accept_on sync_reject_on tagged this throughout timeprecision timeunit type typedef union
unique unique0 until until_with untyped var virtual void wait_order weak wildcard with within
"""
_ICARUS_KEYWORDS = "bool wone wreal"
_KEYWORDS = frozenset(f"{_VERILOG_KEYWORDS} {_SYSTEM_VERILOG_KEYWORDS} {_ICARUS_KEYWORDS}".split())


class IdentifierScope:
    """The identifiers of one module, or the module names of one file."""

    def __init__(self) -> None:
        self._used_identifiers: set[str] = set()
        self._counts_by_stem: Counter[str] = Counter()

    def reserve_identifier(self, name: str) -> str:
        """Return an unused identifier that resembles `name`."""
        stem = _convert_name_to_identifier(name)
        identifier = stem
        while identifier in self._used_identifiers:
            self._counts_by_stem[stem] += 1
            identifier = f"{stem.rstrip('_')}_{self._counts_by_stem[stem] + 1}"
        self._used_identifiers.add(identifier)
        return identifier

    def reserve_identifiers(self, names: Iterable[str]) -> dict[str, str]:
        """Return an identifier for each of `names`. Valid ones go first, so they stay unchanged."""
        ordered_names = sorted(names, key=lambda name: _convert_name_to_identifier(name) != name)
        return {name: self.reserve_identifier(name) for name in ordered_names}


def _convert_name_to_identifier(name: str) -> str:
    """Drop accents, write other non-ASCII characters by number, and replace punctuation."""
    decomposed = unicodedata.normalize("NFKD", name)
    text = "".join(char for char in decomposed if not unicodedata.combining(char))
    text = re.sub(r"[^\x00-\x7f]", lambda match: f"u{ord(match[0]):04x}", text)
    text = re.sub(r"\W", "_", text)[:_MAX_IDENTIFIER_LENGTH]
    if not re.match(r"[A-Za-z_]", text):
        text = f"n{text}"
    return f"{text}_" if text in _KEYWORDS else text


def quote_comment_text(text: str) -> str:
    """Return `text` in quotes and in ASCII, so that it cannot end a comment or start a pragma."""
    return json.dumps(text[:_MAX_COMMENT_LENGTH]).replace("/", r"\u002f")
