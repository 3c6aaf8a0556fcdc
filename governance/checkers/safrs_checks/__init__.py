"""Offline governance checks for a repository. `safrs-check --help` lists them."""
