import re
import sys
from pathlib import Path

import sklearn_chapter4

sys.path.append(str(Path(__file__).parent / "_extensions"))

project = "sklearn_chapter4"
release = sklearn_chapter4.__version__

extensions = [
    "matplotlib.sphinxext.plot_directive",
    "numpydoc",
    "package_source",
    "parameter_index",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.viewcode",
    "sphinx_gallery.gen_gallery",
    "sphinx-mathjax-offline",  # so that formulas are typeset without a network
]
exclude_patterns = ["_build", "_templates"]
templates_path = ["_templates"]
default_role = "literal"

autodoc_typehints = "none"  # the docstrings give the types in words
numpydoc_show_class_members = False
toc_object_entries_show_parents = "hide"

plot_formats = [("png", 100)]
plot_html_show_formats = plot_html_show_source_link = False

html_theme = "pydata_sphinx_theme"
html_title = project
html_static_path = ["_static"]
html_css_files = ["output.css"]
html_show_copyright = False
html_show_sourcelink = False
html_theme_options = {
    "header_links_before_dropdown": 6,
    # The pages are short, and their code and tables need the width.
    "secondary_sidebar_items": [],
}
html_sidebars = {"quickstart": [], "architecture": [], "source/**": []}

sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "auto_examples",
    "filename_pattern": r"[\\/](plot|compare)_",
    "within_subsection_order": "FileNameSortKey",
    # For the comparison with scikit-learn, which prints a table and draws nothing.
    "default_thumb_file": str(Path(__file__).parent / "_static" / "comparison.png"),
    "download_all_examples": False,
    "write_computation_times": False,
    "capture_repr": (),  # show what a script prints, as a terminal would
    "matplotlib_animations": True,
    "abort_on_example_error": True,
}


def drop_remote_icons(app, docname, source):
    """matplotlib's animation player fetches icons that the theme already has."""
    source[0] = re.sub(r"<link\s[^>]*font-awesome[^>]*>", "", source[0])


def setup(app):
    app.connect("source-read", drop_remote_icons)
