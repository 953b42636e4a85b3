"""Index each class's parameters and attributes, so that a search finds them first.

Without this, Sphinx ranks the class level with every page that mentions the name.
"""

from docutils import nodes
from sphinx import addnodes


def index_parameters(app, domain, objtype, content):
    if objtype != "class":
        return
    # Only the class's own lists: those of its methods lie deeper.
    lists = [child for child in content if isinstance(child, nodes.field_list)]
    seen = set()
    for term in (term for fields in lists for term in fields.findall(nodes.term)):
        # A search for alpha also finds alpha_, and should list the class once.
        names = [n for n in term[0].astext().split(", ") if n.rstrip("_") not in seen]
        seen.update(names)
        anchor = f"parameter-{app.env.new_serialno('parameter')}"
        term["ids"].append(anchor)
        entries = [("single", name, anchor, "main", None) for name in names]
        content.append(addnodes.index(entries=entries))


def setup(app):
    app.connect("object-description-transform", index_parameters)
