"""Self-contained HTML pages of tables, for the report."""

from html import escape

import pandas as pd

STYLE = """
body { font: 15px/1.4 sans-serif; margin: 2em auto; max-width: 75em; padding: 0 1em; }
table { border-collapse: collapse; }
th, td { border-bottom: 1px solid #ccc; padding: 0.3em 0.8em; text-align: left; }
"""


def page(title: str, sections: dict[str, pd.DataFrame]) -> str:
    """Return a page with one table under each heading. All text is escaped."""
    body = "".join(
        f"<h2>{escape(heading)}</h2>{table.to_html(index=False, border=0)}"
        for heading, table in sections.items()
    )
    head = f'<meta charset="utf-8"><title>{escape(title)}</title><style>{STYLE}</style>'
    body = f"<h1>{escape(title)}</h1>{body}"
    return f'<!doctype html><html lang="en"><head>{head}</head><body>{body}</body></html>'
