"""Short ways to write a test's own small functions, and to call them in this process."""

import textwrap


def function(parameters, body):
    """The source of `f`. In the body, a semicolon and a space stand for a line break."""
    return f"def f({parameters}):\n" + textwrap.indent(body.replace("; ", "\n"), "    ") + "\n"


def loaded(source, name="f"):
    namespace = {}
    exec(source, namespace)
    return namespace[name]
