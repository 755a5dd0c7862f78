"""Sphinx's settings for the manual. `make docs` builds it."""

import sys
from pathlib import Path

import labelwise

sys.path.insert(0, str(Path(__file__).parent / "_site"))

project = "labelwise"
release = labelwise.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "generated"]

myst_heading_anchors = 3
smartquotes = False  # It would turn the two hyphens of an option into a dash.

default_role = "literal"  # Docstrings put code between single backticks.
autodoc_typehints = "none"
autodoc_member_order = "groupwise"
napoleon_google_docstring = False
napoleon_use_param = False  # It would repeat a description for each of the parameters that share it.
napoleon_custom_sections = [
    "Returns",  # It holds a sentence, which would otherwise be set as a type.
    ("Attributes", "params_style"),  # Otherwise a name loses its last underscore, and words in a type become links.
]
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = "labelwise"
html_show_copyright = False
html_copy_source = False
html_static_path = ["_site/manual.css"]
html_css_files = ["manual.css"]
