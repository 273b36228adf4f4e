"""Executes a notebook in the current folder, and prints its cells' outputs."""

import json
import sys

import nbformat
from nbclient import NotebookClient

notebook = nbformat.read(sys.argv[1], as_version=4)
NotebookClient(notebook, timeout=300).execute()
print(json.dumps([output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])]))
