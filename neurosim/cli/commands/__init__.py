"""One module for each subcommand, named after it, with its click command in `command`."""
