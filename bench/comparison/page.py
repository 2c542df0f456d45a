"""The tables of docs/performance.md. Each stands between `<!-- table NAME -->` and `<!-- end -->`.

All that is outside those markers is written by hand, and is never changed here.
"""

import re

# Only rows and empty lines match, so a marker that is lost or misplaced costs no prose.
MARKED = re.compile(r"^(<!-- table (\S+) -->\n)((?:\|.*\n|\n)*)(<!-- end -->)$", re.MULTILINE)


def read(text):
    """Each table's cells by its name: the header, and then the rows."""
    return {
        name: [line[2:-2].split(" | ") for line in body.splitlines() if line and not line.startswith("| ---")]
        for _, name, body, _ in MARKED.findall(text)
    }


def rewrite(text, tables):
    """`text` with each of `tables` in place of its namesake. Raises LookupError if one has no place."""
    bodies = {table.name: f"\n{table.markdown(details=False)}\n\n" for table in tables}
    if missing := bodies.keys() - read(text).keys():
        raise LookupError(f"it needs `<!-- table {min(missing)} -->` and `<!-- end -->`, with only a table between")
    return MARKED.sub(lambda found: found[1] + bodies.get(found[2], found[3]) + found[4], text)
