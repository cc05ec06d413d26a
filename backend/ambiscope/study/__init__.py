"""A study: libraries run from one sheet, their donors audited, and their cells clustered."""
