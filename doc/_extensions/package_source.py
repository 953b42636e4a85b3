"""Quote the package's source in the manual, so that the two cannot drift apart.

``.. textbook:: ridge`` shows functions of ``sklearn_chapter4.textbook`` without their
docstrings and annotations. ``:source:`_model/losses.py``` links to a copy of that file
in the built manual. A name that no longer exists fails the build.
"""

import ast
import inspect
from pathlib import Path

from docutils import nodes
from sphinx.util.docutils import SphinxDirective, SphinxRole

import sklearn_chapter4
from sklearn_chapter4 import textbook

PACKAGE = Path(sklearn_chapter4.__file__).parent


def bare_source(function):
    source = inspect.getsource(function)
    (definition,) = ast.parse(source).body
    for argument in definition.args.args:
        argument.annotation = None
    body = source.splitlines()[definition.body[0].end_lineno :]
    return "\n".join([f"def {definition.name}({ast.unparse(definition.args)}):", *body])


class Textbook(SphinxDirective):
    required_arguments = 1
    final_argument_whitespace = True

    def run(self):
        self.env.note_dependency(textbook.__file__)
        functions = [getattr(textbook, name) for name in self.arguments[0].split()]
        code = "\n\n".join(map(bare_source, functions))
        return [nodes.literal_block(code, code, language="python")]


class Source(SphinxRole):
    def run(self):
        if not (PACKAGE / self.text).is_file():
            raise FileNotFoundError(f"{self.get_location()}: no file {self.text}")
        self.env.note_dependency(PACKAGE / self.text)
        linked_files(self.env).add((self.env.docname, self.text))
        address = "../" * self.env.docname.count("/") + f"source/{self.text}.html"
        label = nodes.literal(text=self.text)
        return [nodes.reference("", "", label, refuri=address, internal=True)], []


def linked_files(env):
    """Return the pairs of a page and a file that it links to."""
    return vars(env).setdefault("linked_files", set())


def forget_page(app, env, docname):
    env.linked_files = {pair for pair in linked_files(env) if pair[0] != docname}


def source_pages(app):
    for path in sorted({path for _, path in linked_files(app.env)}):
        code = (PACKAGE / path).read_text(encoding="utf-8")
        listing = app.builder.highlighter.highlight_block(code, "python")
        context = {"title": path, "body": f"<h1>{path}</h1>{listing}"}
        yield f"source/{path}", context, "page.html"


def setup(app):
    app.add_directive("textbook", Textbook)
    app.add_role("source", Source())
    app.connect("env-purge-doc", forget_page)
    app.connect("html-collect-pages", source_pages)
