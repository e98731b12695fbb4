"""Writing a network of threshold neurons as synthesizable Verilog-2001."""
