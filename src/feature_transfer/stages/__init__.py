"""One module for each rule of the workflow: read its files, call the library, write its files."""
